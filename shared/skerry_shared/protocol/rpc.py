"""Request and reply over a mailbox, for a thread that can afford to wait."""

import time
import uuid
from collections.abc import Callable
from typing import TypeVar

from skerry_shared.errors import InputError, SkerryError, UnreachableError
from skerry_shared.protocol.bus import Mailbox
from skerry_shared.protocol.messages.blobs import Blob, Chunk, GetChunk, PutChunk
from skerry_shared.protocol.messages.commands import Ending
from skerry_shared.protocol.messages.envelope import Done, MalformedError, Message, Post, Refused, decode
from skerry_shared.protocol.results import Result

Reply = TypeVar("Reply", bound=Message)

FIRST_RETRY = 1.0
LONGEST_RETRY = 4.0
SLOWEST_TRIP = 20.0
GLANCE = 0.1  # how often a wait looks up to see whether it should give up


class RpcClient:
    """Talks to the agent at `address`. `give_up` is told how long the current request has gone unanswered."""

    def __init__(self, mailbox: Mailbox, address: str, give_up: Callable[[float], bool]) -> None:
        self._mailbox = mailbox
        self._address = address
        self._give_up = give_up
        self._round_trip = 0.0
        self.answered = False

    def request(self, message: Message, *expected: type[Reply]) -> Reply:
        post = Post(self._address, message, uuid.uuid4().hex)
        start = due = time.monotonic()
        # On a slow line, copies of a chunk that is still under way would queue ahead of the next.
        pause = min(max(FIRST_RETRY, 2 * self._round_trip), SLOWEST_TRIP)
        while not self._give_up((now := time.monotonic()) - start):
            if now >= due:
                self._mailbox.send(post.address, post.encode(self._mailbox.address))
                due, pause = now + pause, max(pause, min(1.5 * pause, LONGEST_RETRY))
            reply = self._reply_to(post.id)
            self.answered |= reply is not None
            if isinstance(reply, expected):
                self._round_trip = time.monotonic() - start
                return reply
            if isinstance(reply, Refused):
                raise (InputError if reply.bad_input else SkerryError)(reply.reason)
        raise UnreachableError(
            "the cluster does not answer; check that its broker and its user and cluster agents are running"
        )

    def upload(self, blob: Blob, content: bytes | bytearray) -> None:
        for index in range(blob.chunks):
            self.request(PutChunk(blob=blob, index=index, content=bytes(content[blob.span(index)])), Done)

    def download(self, blob: Blob) -> bytearray:
        content = bytearray(blob.size)
        for index in range(blob.chunks):
            content[blob.span(index)] = self.request(GetChunk(blob=blob, index=index), Chunk).content
        if Blob.of(content) != blob:
            raise SkerryError("the cluster's copy of the data is damaged; delete the job and submit it again")
        return content

    def result(self, ending: Ending) -> Result:
        return Result.of(ending.summary, self.download(ending.findings) if ending.findings else None)

    def _reply_to(self, request: str) -> Message | None:
        raw = self._mailbox.receive(GLANCE)
        try:
            envelope = decode(raw) if raw else None
        except MalformedError as error:
            if error.header and error.header.id == request:
                raise SkerryError(str(error)) from None
            return None
        return envelope.message if envelope and envelope.id == request else None
