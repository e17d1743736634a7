"""One interface to the two ways that messages travel: within a process, and through RabbitMQ.

The bus promises little: a message may be lost, late or doubled. Senders repeat until they are answered.
"""

from typing import Protocol


class Mailbox(Protocol):
    """One party's connection to the bus. Any thread may `send` and `wake`; one thread receives."""

    @property
    def address(self) -> str:
        """Where messages for this mailbox go. A private address may change when it reconnects."""

    @property
    def connections(self) -> int:
        """How often it has connected, or 0 while it is cut off. Silence before a change says nothing."""

    def send(self, address: str, body: bytes) -> None:
        """Hand over a message without waiting. It is dropped if it cannot be delivered."""

    def receive(self, timeout: float) -> bytes | None:
        """The next message, or None after `timeout` seconds or a `wake`."""

    def wake(self) -> None:
        """Make the current or the next `receive` return None at once."""

    def close(self) -> None:
        """Deliver what was sent, if that is possible at once, and leave no queue or thread behind."""


class Bus(Protocol):
    def open(self, name: str | None = None, *, patient: bool = False) -> Mailbox:
        """The mailbox of the agent `name`, or a private one.

        It reconnects for ever after losing the broker. If the first connection fails, a `patient` one
        goes on trying in the same way, and any other raises UnreachableError within seconds.
        """


def connect(url: str) -> Bus:
    """The bus of the broker at `url`. A malformed URL raises InputError."""
    from skerry_shared.protocol.bus.rabbit import (
        RabbitBus,  # pika is slow to load, and a laptop never needs it
    )

    return RabbitBus(url)
