"""Data and findings, which can outgrow a message, travel in chunks under their hash."""

import hashlib
from typing import Self

from pydantic import Field, model_validator

from skerry_shared.limits import CHUNK_BYTES, MAX_BLOB_BYTES
from skerry_shared.protocol.messages.envelope import Message
from skerry_shared.record import Record


class Blob(Record):
    digest: str = Field(pattern=r"^[0-9a-f]{64}$")
    size: int = Field(ge=1, le=MAX_BLOB_BYTES)

    @classmethod
    def of(cls, content: bytes | bytearray) -> Self:
        return cls(digest=hashlib.sha256(content).hexdigest(), size=len(content))

    @property
    def chunks(self) -> int:
        return -(-self.size // CHUNK_BYTES)

    def span(self, index: int) -> slice:
        return slice(index * CHUNK_BYTES, min((index + 1) * CHUNK_BYTES, self.size))


class GetChunk(Message):
    blob: Blob
    index: int = Field(ge=0, le=MAX_BLOB_BYTES // CHUNK_BYTES)


class Chunk(Message):
    """Its body is its content. Base64 would take most of the time that a large table needs to travel."""

    content: bytes = Field(repr=False)

    def body(self) -> bytes:
        return self.content

    @classmethod
    def from_body(cls, body: bytes) -> Self:
        return cls(content=body)


class PutChunk(Message):
    """Its body is a line of JSON, and then its content."""

    blob: Blob
    index: int = Field(ge=0)
    content: bytes = Field(repr=False)

    def body(self) -> bytes:
        return GetChunk(blob=self.blob, index=self.index).body() + b"\n" + self.content

    @classmethod
    def from_body(cls, body: bytes) -> Self:
        line, _, content = body.partition(b"\n")
        place = GetChunk.from_body(line)
        return cls(blob=place.blob, index=place.index, content=content)

    @model_validator(mode="after")
    def _fills_its_span(self) -> Self:
        span = self.blob.span(self.index)
        if not 0 < len(self.content) == span.stop - span.start:
            raise ValueError("the chunk does not fit its place")
        return self
