"""The bus within one process. It carries encoded bytes too, so both back ends meet the same faults."""

import uuid
from queue import Empty, SimpleQueue

from skerry_shared.limits import MAX_MESSAGE_BYTES


class LocalBus:
    def __init__(self) -> None:
        self._queues: dict[str, SimpleQueue[bytes | None]] = {}

    def open(self, name: str | None = None, *, patient: bool = False) -> "LocalMailbox":
        return LocalMailbox(self._queues, name or uuid.uuid4().hex)


class LocalMailbox:
    connections = 1

    def __init__(self, queues: dict[str, SimpleQueue[bytes | None]], address: str) -> None:
        self.address = address
        self._queues = queues
        self._inbox = queues.setdefault(address, SimpleQueue())

    def send(self, address: str, body: bytes) -> None:
        if len(body) <= MAX_MESSAGE_BYTES and (queue := self._queues.get(address)):
            queue.put(body)

    def receive(self, timeout: float) -> bytes | None:
        try:
            return self._inbox.get(timeout=max(timeout, 0))
        except Empty:
            return None

    def wake(self) -> None:
        self._inbox.put(None)

    def close(self) -> None:
        self._queues.pop(self.address, None)
