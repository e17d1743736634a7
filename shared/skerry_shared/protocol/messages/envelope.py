"""How a message is addressed and written: a line of JSON that every version can read, then its body."""

from typing import Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, Field, ValidationError

from skerry_shared.errors import first_fault
from skerry_shared.limits import MAX_MESSAGE_BYTES
from skerry_shared.record import Record

VERSION = 3

# These change only with the queues' arguments, so that another release is refused in words, not by silence.
USER = "skerry.v1.user"
CLUSTER = "skerry.v1.cluster"
MIGRATION = "skerry.v1.migration"


class Message(Record):
    types: ClassVar[dict[str, type["Message"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        Message.types[cls.__name__] = cls

    def body(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self)

    @classmethod
    def from_body(cls, body: bytes) -> Self:
        return cls.model_validate_json(body)


class Done(Message):
    pass


class Refused(Message):
    """The answer to a request that cannot be met. It is itself never answered."""

    reason: str
    bad_input: bool = True


class Header(BaseModel):
    version: int
    type: str = Field(default="", max_length=64)
    id: str = Field(default="", max_length=64)
    reply_to: str = Field(default="", max_length=255, pattern=r"^[ -~]*$")


class Post(NamedTuple):
    """A message to send. Replies come back to the sender unless it names another `reply_to`."""

    address: str
    message: Message
    id: str = ""
    reply_to: str = ""

    def encode(self, sender: str) -> bytes:
        name = type(self.message).__name__
        header = Header(version=VERSION, type=name, id=self.id, reply_to=self.reply_to or sender)
        return header.model_dump_json().encode() + b"\n" + self.message.body()


class Envelope(NamedTuple):
    """A message that has arrived."""

    message: Message
    id: str = ""
    reply_to: str = ""

    def reply(self, message: Message) -> Post:
        return Post(self.reply_to, message, self.id)


class MalformedError(ValueError):
    """Bytes that are no message of this version. `header` says whom to tell, if that much could be read."""

    def __init__(self, reason: str, header: Header | None = None) -> None:
        super().__init__(reason)
        self.header = header


def decode(raw: bytes) -> Envelope:
    line, _, body = raw.partition(b"\n")
    try:
        header = Header.model_validate_json(line[:1024])
    except ValidationError as error:
        raise MalformedError(f"a message has no valid header ({first_fault(error)})") from None
    if header.version != VERSION:
        reason = f"a message has protocol version {header.version}, not {VERSION}; use one release throughout"
        raise MalformedError(reason, header)
    if len(raw) > MAX_MESSAGE_BYTES:
        raise MalformedError(f"a message is over the limit of {MAX_MESSAGE_BYTES:,} bytes", header)
    if header.type not in Message.types:
        raise MalformedError(f"a message has the unknown type {header.type!r}", header)
    try:
        return Envelope(Message.types[header.type].from_body(body), header.id, header.reply_to)
    except ValidationError as error:
        raise MalformedError(f"a {header.type} message is invalid ({first_fault(error)})", header) from None
