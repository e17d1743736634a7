"""What islands and the migration agent say. Nothing is repeated: a lost exchange costs little."""

from typing import Annotated

from pydantic import Field

from skerry_shared.evolution.island_settings import Cooperation
from skerry_shared.evolution.population import DESCRIPTOR_LENGTH
from skerry_shared.limits import MAX_ISLANDS_PER_TURN, MAX_WORKERS
from skerry_shared.protocol.messages.commands import JobId
from skerry_shared.protocol.messages.envelope import Message
from skerry_shared.record import Record

IslandNumber = Annotated[int, Field(ge=0, lt=MAX_WORKERS * MAX_ISLANDS_PER_TURN)]


class GenePool(Record):
    """The state of an island, from which its immigrants are chosen."""

    epoch: int
    recruiting: bool  # it has just regenerated
    staleness: float  # as a share of its patience
    diversity: float  # as a share of what it was early in the epoch
    centre: list[float] = Field(min_length=DESCRIPTOR_LENGTH, max_length=DESCRIPTOR_LENGTH)


class Exchange(Message):
    job: JobId
    island: IslandNumber
    cooperation: Cooperation
    seed: int = Field(ge=0)
    pool: GenePool
    emigrants: bytes = Field(repr=False)
    wanted: int = Field(ge=0, le=256)
    credit: dict[IslandNumber, Annotated[float, Field(ge=0, le=1e9)]] = {}  # what others' emigrants did here


class Immigrants(Message):
    job: str
    island: int
    epoch: int
    population: bytes = Field(repr=False)
    authority: float


class News(Message):
    """A new best of the job, sent unasked to each thread that works on it."""

    job: str
    population: bytes = Field(repr=False)


class PeerState(Record):
    pool: GenePool
    offer: bytes = Field(repr=False)
    has: list[int]


class MigrationState(Record):
    """A bank and its records, as the checkpoint of a repeatable job holds them."""

    bank: bytes = Field(default=b"", repr=False)
    peers: dict[int, PeerState] = {}
    placed: dict[int, float] = {}
    credit: dict[int, float] = {}
