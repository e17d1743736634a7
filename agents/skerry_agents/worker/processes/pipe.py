"""What a worker and its child process say, over the child's standard input and output."""

import struct
import threading
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum, auto
from typing import IO, NamedTuple

READY = b"skerry is ready\n"  # the child's first words; a site's start-up code may print before them

_HEADER = struct.Struct("<BQHQ")  # the tag, the channel, and the lengths of the name and the body


class Tag(IntEnum):
    # To the child:
    TABLE = auto()  # the name is its blob
    TURN = auto()  # opens a channel; the name is the address of the turn's mailbox
    ADDRESS = auto()  # the mailbox has a new one
    STOP = auto()
    # Either way:
    MESSAGE = auto()  # of the bus; from the child, the name is where it goes
    # From the child, the first three as heartbeats:
    WORKING = auto()
    COMPILING = auto()
    HUNG = auto()
    REPORT = auto()  # closes the channel


class Frame(NamedTuple):
    tag: Tag
    channel: int  # the turn that it concerns
    name: str
    body: bytearray


class Pipe:
    """Any thread may send, and one reads."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._sending = threading.Lock()

    def send(self, tag: Tag, channel: int, name: str = "", body: bytes | bytearray = b"") -> None:
        """A frame to a process that has ended is dropped. The reader is the one to notice."""
        encoded = name.encode()
        with self._sending, suppress(OSError, ValueError):
            self._outgoing.write(_HEADER.pack(tag, channel, len(encoded), len(body)) + encoded)
            self._outgoing.write(body)
            self._outgoing.flush()

    def __iter__(self) -> Iterator[Frame]:
        """The frames that arrive, until the other process ends."""
        with suppress(EOFError):
            while True:
                tag, channel, name, body = _HEADER.unpack(self._read(_HEADER.size))
                yield Frame(Tag(tag), channel, self._read(name).decode(), self._read(body))

    def _read(self, size: int) -> bytearray:
        content = bytearray(size)
        if self._incoming.readinto(content) < size:  # type: ignore[attr-defined]
            raise EOFError
        return content
