"""How an island is set up, and how islands work together."""

from typing import Literal, TypeAlias

from pydantic import Field

from skerry_shared.limits import MAX_POPULATION, MAX_WORKERS
from skerry_shared.record import Record

Setting: TypeAlias = bool | int | float | str


class IslandConfig(Record):
    """The settings of the island loop. A kind adds those of its searcher in a subclass."""

    capacity: int = Field(default=200, ge=1, le=MAX_POPULATION)  # survivors of a generation
    founders: int = Field(default=32, ge=1, le=MAX_POPULATION)  # newcomers at the start of an epoch
    brood: int = Field(default=128, ge=1, le=MAX_POPULATION)  # parents chosen in a generation
    stride: int = Field(default=4, ge=1, le=10_000)  # generations before the next island has the core
    tournament: int = Field(default=4, ge=1, le=64)
    parsimony: float = Field(default=0.0, ge=0, le=1e6)  # the mean extra price of size in a tournament
    generational: bool = False  # every member is a parent, and the children replace them all, as in a beam
    lifespan: int = Field(default=200, ge=1)  # generations that a chromosome off the front may stay
    patience: int = Field(default=30, ge=1)  # generations without progress that make an island stale
    progress: float = Field(default=0.01, ge=0)  # the fall in cost that counts as progress
    carried_over: int = Field(default=0, ge=0, le=256)  # of its own best, when it regenerates
    restart_immigrants: int = Field(default=0, ge=0, le=256)  # asked for when it regenerates
    immigrants: int = Field(default=0, ge=0, le=256)  # immigrants asked for after any other step
    elite_candidates: int = Field(default=0, ge=0, le=256)  # one of them is its next elite
    emigrants: int = Field(default=8, ge=1, le=256)  # the most that leave after a step


Migration: TypeAlias = Literal["bank", "ring", "free", "none"]
Strategy: TypeAlias = Literal["adaptive", "best", "distant", "random"]


class Cooperation(Record):
    """How the islands of a job work together. The defaults need no attention; docs/islands.md has more.

    Attributes:
        migration: Where an island's immigrants come from: a shared "bank", the island before it in a "ring",
            any other ("free"), or "none".
        strategy: Which it receives: the "best", "distant" ones that are least like its own, "random" ones, or
            whichever suits its state ("adaptive").
        bank_size: The candidates that the bank holds.
        archipelagos: The sets of islands, which is the most threads that the search can use.
        authority: Favour the islands whose emigrants have been of use.
        ageing: Retire old candidates.
        regeneration: Restart an island that is stuck.
        variety: Give the islands different settings.
        narrowing: Let mutations reach less far as an island improves.
    """

    migration: Migration = "bank"
    strategy: Strategy = "adaptive"
    bank_size: int = Field(default=128, ge=1, le=1024)
    # Sets of islands, one of each role. By default: one for each thread, or just one under `generations`.
    archipelagos: int | None = Field(default=None, ge=1, le=MAX_WORKERS)
    authority: bool = True
    ageing: bool = True
    regeneration: bool = True
    variety: bool = True
    narrowing: bool = True
