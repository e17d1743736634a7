"""What is stored of an open job."""

from pydantic import ConfigDict, Field

from skerry_agents.cluster.stages import Stages
from skerry_shared.protocol.messages.turns import Checkpoint, Report
from skerry_shared.protocol.results import Improvement, Outcome
from skerry_shared.record import Record


class JobState(Record):
    """All but its spec and its islands."""

    model_config = ConfigDict(frozen=False)

    id: str
    submitted: float
    outcome: Outcome | None = None  # set when the search is over
    failure: str | None = None
    bad_input: bool = False
    seconds: float = 0.0
    evaluations: int = 0
    workers: set[str] = set()
    strikes: int = 0  # workers lost in a row while they held its turns
    concluding: bool = False  # the champions have gone to a worker, so later ones would miss the findings
    conclusions: int = 0  # attempts so far
    champions: bytes = b""
    improvements: list[Improvement] = []
    hangs: int = 0
    migrated_with_a_model: bool = False  # its initial solutions stand in for the champions that it had
    stages: Stages = Field(default_factory=Stages)


class Archipelago(Record):
    model_config = ConfigDict(frozen=False)

    turn: int  # the number of its next turn
    checkpoint: Checkpoint
    report: Report | None = None  # of its last turn, while it waits for the others to end the round
