"""The bus through RabbitMQ.

The broker holds nothing that matters. Each mailbox is an exclusive queue, which lives as long as its
connection and keeps a second agent of the same name waiting. Messages are transient and unacknowledged.
"""

import logging
import random
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import pika

from skerry_shared.errors import NoBrokerError
from skerry_shared.limits import MAX_MESSAGE_BYTES, MIB
from skerry_shared.protocol.bus import broker

STALE_MILLISECONDS = 10_000  # by then the sender has repeated itself
MAX_BACKLOG_BYTES = 128 * MIB
BYTES_PER_MESSAGE = 4096  # charged on top of each body, so that a flood of tiny ones is bounded too
RETRY_SECONDS = 1.0
CLOSE_SECONDS = 1.0

log = logging.getLogger(__name__)
logging.getLogger("pika").setLevel(logging.CRITICAL)  # it logs a traceback for each attempt; we log a line


class RabbitBus:
    def __init__(self, url: str) -> None:
        self._settings = broker.parameters(url)

    def open(self, name: str | None = None, *, patient: bool = False) -> "RabbitMailbox":
        return RabbitMailbox(self._settings, name, patient)


class Backlog:
    """Messages on their way between two threads. Past a bound it drops them, as the bus may."""

    def __init__(self) -> None:
        self._messages: SimpleQueue[tuple[str, bytes] | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._bytes = 0

    def put(self, queue: str, body: bytes) -> None:
        with self._lock:
            if self._bytes < MAX_BACKLOG_BYTES:
                self._bytes += len(body) + BYTES_PER_MESSAGE
                self._messages.put((queue, body))

    def wake(self) -> None:
        self._messages.put(None)  # it takes no lock, so a signal handler may call it

    def get(self, timeout: float) -> tuple[str, bytes] | None:
        try:
            message = self._messages.get(timeout=max(timeout, 0))
        except Empty:
            return None
        if message:
            with self._lock:
                self._bytes -= len(message[1]) + BYTES_PER_MESSAGE
        return message


class BrokerConnection:
    """One connection, with its queue and consumer. pika never mends one, so a broken one is replaced."""

    def __init__(self, settings: pika.URLParameters, queue: str, inbox: Backlog) -> None:
        self._cancelled = threading.Event()
        self._connection = pika.Connection(settings, timeout=broker.CONNECT_SECONDS + 1)
        try:
            self._connection.add_on_connection_blocked_callback(_log_alarm)
            self._channel = self._connection.channel()
            arguments = {"x-message-ttl": STALE_MILLISECONDS}
            self.queue: str = self._channel.queue_declare(
                queue, exclusive=True, arguments=arguments
            ).method.queue
            self._channel.add_on_cancel_callback(lambda _frame: self._cancelled.set())
            self._channel.basic_consume(self.queue, lambda *parts: inbox.put(queue, parts[-1]), auto_ack=True)
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        return self._connection.is_open and self._channel.is_open and not self._cancelled.is_set()

    def publish(self, queue: str, body: bytes) -> None:
        """It waits while the broker does not read, until the heartbeat or `close` ends the connection."""
        with suppress(Exception):  # an impossible address, or whatever closed the connection
            self._channel.basic_publish("", queue, body)

    def close(self) -> None:
        self._connection.abort(timeout=CLOSE_SECONDS)


def _log_alarm(_connection: object, frame: Any) -> None:
    log.warning("the broker takes no messages (%s); give it more memory or disk", frame.method.reason)


class RabbitMailbox:
    """A thread of its own publishes and reconnects, so that no caller ever waits for the network."""

    def __init__(self, settings: pika.URLParameters, name: str | None, patient: bool) -> None:
        self.address = name or ""
        self._settings = settings
        self._name = name
        self._inbox = Backlog()
        self._outbox = Backlog()
        self._closing = threading.Event()
        self._connection: BrokerConnection | None = None
        self._connections_made = 0
        # Agents log their troubles; a client's are its caller's to tell.
        self._level = logging.WARNING if patient else logging.DEBUG
        self._trouble = ""
        if (trouble := self._connect()) and not patient:
            raise NoBrokerError(trouble)
        self._keeper = threading.Thread(target=self._keep, name="skerry-bus", daemon=True)
        self._keeper.start()

    @property
    def connections(self) -> int:
        connection = self._connection
        return self._connections_made if connection and connection.is_open else 0

    def send(self, address: str, body: bytes) -> None:
        if len(body) <= MAX_MESSAGE_BYTES and self.connections:
            self._outbox.put(address, body)

    def receive(self, timeout: float) -> bytes | None:
        message = self._inbox.get(timeout)
        return message[1] if message else None

    def wake(self) -> None:
        self._inbox.wake()

    def close(self) -> None:
        self._closing.set()
        self._outbox.wake()
        self._keeper.join(2 * CLOSE_SECONDS)
        if connection := self._connection:  # the keeper is held up by a broker that does not read
            connection.close()

    def _keep(self) -> None:
        while not self._closing.is_set() or self._connection:
            if connection := self._connection:
                self._publish_through(connection)
                self._connection = None
                connection.close()
                if not self._closing.is_set():
                    self._tell(f"lost the broker at {broker.location(self._settings)}; reconnecting")
            # The random share keeps many workers from coming back all at once.
            elif not self._closing.wait(RETRY_SECONDS * random.uniform(0.5, 1)):
                self._connect()

    def _publish_through(self, connection: BrokerConnection) -> None:
        """Publish until the connection breaks, or until the mailbox is closed and nothing is left."""
        while connection.is_open:
            closing = self._closing.is_set()
            if message := self._outbox.get(0 if closing else RETRY_SECONDS / 2):
                connection.publish(*message)
            elif closing:
                return

    def _connect(self) -> str | None:
        """Try once. On failure, return the reason."""
        try:
            connection = BrokerConnection(self._settings, self._name or "", self._inbox)
        except Exception as error:  # pika raises socket, TLS, timeout and bare exceptions beside its own
            return self._tell(broker.explanation(error, self._settings))
        self.address = self._name or connection.queue
        self._connections_made += 1
        self._connection = connection
        if self._trouble:
            log.log(
                min(self._level, logging.INFO),
                "connected to the broker at %s",
                broker.location(self._settings),
            )
            self._trouble = ""
        return None

    def _tell(self, trouble: str) -> str:
        if trouble != self._trouble:
            log.log(self._level, trouble)
        self._trouble = trouble
        return trouble
