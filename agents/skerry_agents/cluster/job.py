"""The life of one job: it searches, then closes with an outcome, then ends with a result."""

import math
from dataclasses import dataclass, field
from typing import Self

from pydantic import ConfigDict

from skerry_agents.cluster.configuring import reconfigure
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.evolution.population import NOBODY, Population
from skerry_shared.evolution.survival import fittest
from skerry_shared.limits import MAX_WORKERS
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.messages.commands import Ending, Progress, Spec
from skerry_shared.protocol.messages.turns import CONCLUSION, Checkpoint, Report, TurnId
from skerry_shared.protocol.results import Highlight, Improvement, Outcome, Summary, thinned
from skerry_shared.record import Record

SHORTEST_TURN = 0.5
LONGEST_TURN = 2.0
SPENT = 0.02  # seconds too few to be worth a turn
HURRIED_CONCLUSION = 0.15
MAX_STRIKES = 8
MAX_HISTORIES = 256  # islands that a result describes; it must fit in a message


class JobState(Record):
    """What is stored of an open job, besides its spec and its islands."""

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
    parts_ended: int = 0


class Archipelago(Record):
    turn: int  # the number of its next turn
    checkpoint: Checkpoint


class UnreadableJob(Job):
    """Stands in for a job that another release stored, so that it can fail alone."""

    def prepared(self, table: Table) -> Self:
        return self


@dataclass
class OpenJob:
    spec: Spec
    parts: list[Spec]
    state: JobState
    archipelagos: dict[int, Archipelago] = field(default_factory=dict)  # longest idle first
    # The cluster agent's clock restarts with it, so these are not stored.
    counted_until: float = -math.inf
    closed_at: float = -math.inf
    struck_at: float = -math.inf
    served_at: float = -math.inf

    def __post_init__(self) -> None:
        try:
            self.job: Job = self.spec.load()
        except InputError as error:
            self.job = UnreadableJob()
            self.fail(f"this release cannot read the job ({error}); submit it again", -math.inf)

    @property
    def id(self) -> str:
        return self.state.id

    @property
    def search_seconds_left(self) -> float:
        return self.job.seconds * (1 - self.job.closing_share) - self.state.seconds

    @property
    def turn_seconds(self) -> float:
        """Short at first, so that progress shows early; longer later, so that checkpoints cost little."""
        return min(max(self.state.seconds / 2, SHORTEST_TURN), LONGEST_TURN, self.search_seconds_left)

    @property
    def conclusion_seconds(self) -> float:
        if self.state.outcome in ("cancelled", "failed"):
            return HURRIED_CONCLUSION
        return max(self.job.seconds - self.state.seconds, self.job.seconds * self.job.closing_share)

    @property
    def suspect(self) -> bool:
        """Whether it may be what kills workers. It then runs one turn at a time, alone on its worker."""
        return self.state.strikes > 1

    @property
    def conclusion(self) -> TurnId:
        return TurnId(self.id, CONCLUSION, self.state.conclusions)

    def expects(self, turn: TurnId) -> bool:
        """Whether a report of `turn` would count. Late and repeated reports do not."""
        if turn.archipelago == CONCLUSION:
            return self.state.outcome is not None and turn == self.conclusion
        archipelago = self.archipelagos.get(turn.archipelago)
        return archipelago is not None and archipelago.turn == turn.number and not self.state.concluding

    def next_search(self, busy: set[int]) -> TurnId | None:
        """The turn of the longest idle archipelago, or else of one that is yet to be founded."""
        for number, archipelago in self.archipelagos.items():
            if number not in busy and not self._exhausted(archipelago):
                return TurnId(self.id, number, archipelago.turn)
        if len(self.archipelagos) >= MAX_WORKERS or any(map(self._exhausted, self.archipelagos.values())):
            return None
        return TurnId(self.id, len(self.archipelagos), 0)

    def found(self, number: int) -> None:
        self.archipelagos[number] = Archipelago(turn=0, checkpoint=Checkpoint())

    def absorb(self, report: Report, checkpoint: Checkpoint, now: float) -> None:
        """Take in the report of a search turn, and close the job if that was the last."""
        state, number = self.state, report.turn.archipelago
        try:
            champions = fittest(Population.unpack(state.champions) + Population.unpack(report.champions))
        except ValueError:  # to refuse it would have the worker repeat it for ever
            self.fail("a worker reported damaged champions; run one release on all workers", now)
            return
        state.champions = champions.pack() if len(champions) else b""
        evaluations_before = state.evaluations
        self.count(report, now)
        for found in report.improvements:
            if not state.improvements or found.cost < state.improvements[-1].cost:
                last = state.improvements[-1].seconds if state.improvements else 0.0
                seconds = max(state.seconds - report.seconds + found.seconds, last)
                when = {"seconds": seconds, "evaluations": evaluations_before + found.evaluations}
                state.improvements = thinned([*state.improvements, found.model_copy(update=when)])
        del self.archipelagos[number]
        self.archipelagos[number] = Archipelago(turn=report.turn.number + 1, checkpoint=checkpoint)
        peers = [island for other in self.archipelagos.values() for island in other.checkpoint.islands]
        if self.job.cooperation.variety:
            reconfigure(checkpoint.islands, peers)
        if report.solved:
            self.close("solved", now)
        elif self.search_seconds_left < SPENT or all(map(self._exhausted, self.archipelagos.values())):
            self.close("finished", now)

    def count(self, report: Report, now: float) -> None:
        """Add the report's work. Seconds in which several workers searched count once."""
        self.state.seconds += min(report.seconds, now - self.counted_until)
        self.counted_until = now
        self.state.evaluations += report.evaluations
        self.state.strikes = 0

    def close(self, outcome: Outcome, now: float) -> None:
        """End the search. The first outcome stands."""
        if self.state.outcome is None:
            self.state.outcome, self.closed_at = outcome, now

    def cancel(self, now: float) -> None:
        """A cancel always holds. A conclusion at leisure gives way to a hurried one."""
        if self.state.outcome in ("solved", "finished"):
            self.state.conclusions += 1
        self.close("cancelled", now)
        self.state.outcome = "cancelled"

    def fail(self, reason: str, now: float) -> None:
        self.close("failed", now)
        if self.state.outcome != "cancelled":
            self.state.outcome = "failed"
        self.state.failure = self.state.failure or reason

    def strike(self, leased_at: float, now: float) -> None:
        """Note a worker lost. Workers lost together, as when their host fails, are one strike."""
        if leased_at >= self.struck_at:
            self.state.strikes += 1
            self.struck_at = now
        if self.state.strikes >= MAX_STRIKES:
            self.fail(
                f"{MAX_STRIKES} workers in a row died on this job; give them more memory or less data", now
            )

    def add_part(self, part: JobState) -> None:
        self.state.parts_ended += 1
        self.state.seconds += part.seconds
        self.state.evaluations += part.evaluations
        self.state.workers |= part.workers

    def progress(self, *, ended: bool = False, compiling: bool = False) -> Progress:
        state = self.state
        best = state.improvements[-1] if state.improvements else None
        shown = state.outcome if ended or state.outcome == "cancelled" else None
        return Progress(
            id=self.id,
            kind=self.spec.kind,
            status=shown or ("running" if state.workers else "queued"),
            ended=ended,
            submitted=state.submitted,
            seconds=state.seconds,
            time_limit=self.job.seconds if math.isfinite(self.job.seconds) else None,
            evaluations=state.evaluations,
            workers=len(state.workers),
            compiling=compiling,
            best=best and Highlight(text=best.text, error=best.error),
            failure=state.failure,
        )

    def ending(self, report: Report | None) -> Ending:
        state = self.state
        islands = [one.history for each in self.archipelagos.values() for one in each.checkpoint.islands]
        winner = state.improvements[-1].island if state.improvements else NOBODY
        islands.sort(key=lambda one: (one.number != winner, -one.evaluations))
        described = [one for one in islands[:MAX_HISTORIES] if one.evaluations]
        summary = Summary(
            id=self.id,
            kind=self.spec.kind,
            status=state.outcome or "failed",
            seconds=state.seconds,
            evaluations=state.evaluations,
            workers=len(state.workers),
            failure=state.failure,
            bad_input=state.bad_input,
            notes=self.spec.notes,
            job=self.spec.job,
            improvements=state.improvements,
            winner=None if winner == NOBODY else winner,
            islands=sorted(described, key=lambda one: one.number),
        )
        return Ending(summary=summary, findings=report and report.findings, data=self.spec.data)

    def _exhausted(self, archipelago: Archipelago) -> bool:
        done = min((island.history.generations for island in archipelago.checkpoint.islands), default=0)
        return done >= (self.job.generations or math.inf)
