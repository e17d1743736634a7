"""What workers and the cluster agent say: work is leased in turns, and each ends in a stored checkpoint."""

import math
from typing import NamedTuple

from pydantic import ConfigDict, Field

from skerry_shared.evolution.island_settings import Setting
from skerry_shared.limits import MAX_ISLANDS_PER_TURN, MAX_WORKERS
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.commands import JobSpec
from skerry_shared.protocol.messages.envelope import Message
from skerry_shared.protocol.messages.migration import MigrationState
from skerry_shared.protocol.parts import MAX_STAGE_PARTS
from skerry_shared.protocol.results import Improvement, IslandHistory
from skerry_shared.record import Record

# In place of the number of an archipelago:
CONCLUSION = -1  # the turn that writes the findings, or plans the next stage of parts
INTERIM = -2  # one that writes up the best so far, while the search goes on

USUAL_TURN = 2.0  # seconds; only a large cluster has longer ones


class TurnId(NamedTuple):
    job: str
    archipelago: int  # the islands that share a core
    number: int


class IslandState(Record):
    model_config = ConfigDict(frozen=False)

    history: IslandHistory
    next_settings: dict[str, Setting] | None = None  # it takes a variation of these when it regenerates
    population: bytes = Field(default=b"", repr=False)
    searcher: dict[str, bytes] = Field(default={}, max_length=64, repr=False)  # a packed SearcherState
    elite: bytes = Field(default=b"", repr=False)  # what this epoch's view is built on
    next_elite: bytes = Field(default=b"", repr=False)
    steps: int = Field(default=0, ge=0)
    stale: int = 0  # generations since the last progress
    mark: float = math.inf  # the best cost at that progress
    opening_cost: float = math.inf  # the best cost, and the diversity, early in the epoch
    opening_diversity: float = 0.0
    recruiting: bool = False
    fruitless: int = 0  # epochs since it last gave the job a new best
    payoff: int = 0  # new bests that it gave the job with this configuration


class Checkpoint(Record):
    islands: list[IslandState] = Field(
        default=[], max_length=MAX_ISLANDS_PER_TURN
    )  # none before its first turn
    quiet: int = 0  # generations since the champions last made progress
    migration: MigrationState | None = None  # of a job with a budget of generations


class Turn(Record):
    id: TurnId
    spec: JobSpec
    champions: bytes = Field(repr=False)
    seconds: float  # end at the first pause after this
    remaining: float  # of the job's budget: interrupt the kernels after this
    checkpoint: Checkpoint | None = None
    archipelagos: int = Field(default=1, ge=1)  # that divide the job's work, this one included
    cluster_threads: int = Field(default=1, ge=1)  # the more there are, the less often each may send
    parent: JobSpec | None = None
    parts: int = 0  # how many of its parts have started
    stage: int | None = None  # the one to plan, unless the job must conclude from what it has


class StageSpec(Record):
    parts: list[JobSpec] = Field(max_length=MAX_STAGE_PARTS)
    share: float = Field(gt=0, le=1)


class Report(Record):
    turn: TurnId
    seconds: float = Field(default=0, ge=0, allow_inf_nan=False)
    evaluations: int = Field(default=0, ge=0, lt=2**53)
    checkpoint: Checkpoint | None = None
    champions: bytes = Field(default=b"", repr=False)
    improvements: list[Improvement] = []  # their seconds and evaluations count from the start of the turn
    solved: bool = False
    interrupted: bool = False  # it was told to stop
    out_of_time: bool = False  # it searched for all the time that its job had left
    hung: bool = False  # its thread no longer answers, and was given up
    stage: StageSpec | None = None
    findings: Blob | None = None
    holds: bool = True  # what the findings say of themselves
    failure: str | None = Field(default=None, max_length=2_000)
    bad_input: bool = False  # the failure is one that the user can put right


class Bulletin(Message):
    """How a long turn stands, from its start until now. It is not answered: the next says it all again."""

    report: Report  # with no checkpoint


class Sync(Message):
    """A worker's heartbeat, its registration and its way of reporting. Answered if there are `Orders`."""

    worker: str = Field(pattern=r"^[\w.-]{1,100}$")
    threads: int = Field(ge=0, le=MAX_WORKERS)  # none, when the worker is leaving
    held: list[TurnId] = Field(default=[], max_length=2 * MAX_WORKERS)  # running, or not yet settled
    report: Report | None = None
    compiling: bool = False
    heartbeat: int = Field(default=1, ge=1, le=60)  # seconds until its next, at most


class Orders(Message):
    """Each order stays true or is harmless when late, so they may arrive twice and in any order."""

    start: Turn | None = None
    stop: list[TurnId] = []
    for_good: bool = False  # nobody will go on from the stopped turns, so their populations need not travel
    settled: TurnId | None = None
    dismissed: bool = False
    heartbeat: int | None = Field(default=None, ge=1, le=60)
