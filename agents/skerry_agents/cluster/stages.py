"""List scheduling of a job's parts: they start in order as threads come free, and share the stage's time."""

from pydantic import ConfigDict

from skerry_shared.record import Record

SHORTEST_PART = 0.05  # seconds that a part gets even when its stage has none left


class Stages(Record):
    """How far a job has come with its parts, which are numbered through all its stages."""

    model_config = ConfigDict(frozen=False)

    count: int = 0
    deadline: float = 0.0  # of the latest stage, on the job's clock
    waiting_weight: float = 0.0
    planned: int = 0
    started: int = 0
    found: int = 0  # parts that ended with findings
    solved: int = 0

    @property
    def waiting(self) -> int:
        return self.planned - self.started

    def add(self, weights: list[float], deadline: float) -> None:
        self.count += 1
        self.planned += len(weights)
        self.waiting_weight, self.deadline = sum(weights), deadline

    def start(self, weight: float, seconds_left: float, threads: int, promised: float) -> float:
        """The next part's seconds: its share of the threads' time, less what running parts were `promised`.

        What a part leaves unspent so goes to those after it.
        """
        share = weight / max(self.waiting_weight, weight)
        self.started += 1
        self.waiting_weight -= weight
        return max(min(share * (threads * seconds_left - promised), seconds_left), SHORTEST_PART)
