"""The life of one job: it searches or runs its parts, closes with an outcome, and ends with a result."""

import math
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import Self

from skerry_agents.cluster.configuring import reconfigure
from skerry_agents.cluster.job_state import Archipelago, JobState
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import fittest
from skerry_shared.limits import MAX_WORKERS
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.commands import JobSpec
from skerry_shared.protocol.messages.turns import (
    CONCLUSION,
    INTERIM,
    USUAL_TURN,
    Checkpoint,
    IslandState,
    Report,
    TurnId,
)
from skerry_shared.protocol.results import Outcome, thinned

SHORTEST_TURN = 0.5
SPENT = 0.02  # seconds too few to be worth a turn
HURRIED_CONCLUSION = 0.15
MAX_STRIKES = 8
INTERIM_SHARE = 0.1  # of a job's time, at most, goes to writing up its best so far


class UnreadableJob(Job):
    """Stands in for a job that another release stored, so that it can fail alone."""

    def prepared(self, table: Table) -> Self:
        return self


@dataclass
class Interim:
    """The best so far, written up for a client. It is not stored: the client asks again."""

    wanted: bool = False
    count: int = 0
    not_before: float = 0.0  # on the job's clock
    champions: bytes = b""  # from which it was written
    findings: Blob | None = None


@dataclass(eq=False)
class OpenJob:
    spec: JobSpec
    state: JobState
    parent: "OpenJob | None" = None
    parts: dict[str, "OpenJob"] = field(default_factory=dict)  # those that have started and not ended
    archipelagos: dict[int, Archipelago] = field(default_factory=dict)  # longest idle first
    interim: Interim = field(default_factory=Interim)
    unsaved: set[int] = field(default_factory=set)  # archipelagos that have changed
    under_way: dict[int, int] = field(default_factory=dict)  # evaluations of which only bulletins have told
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
    def root(self) -> "OpenJob":
        return self.parent or self

    @property
    def evaluations(self) -> int:
        return self.state.evaluations + sum(
            sum(one.under_way.values()) for one in (self, *self.parts.values())
        )

    @property
    def seconds_left(self) -> float:
        own = self.job.seconds - self.state.seconds
        return min(own, self.parent.stage_seconds_left) if self.parent else own

    @property
    def stage_seconds_left(self) -> float:
        return self.state.stages.deadline - self.state.seconds

    @property
    def closing_seconds(self) -> float:
        return self.job.seconds * self.job.closing_share if math.isfinite(self.job.seconds) else 0.0

    @property
    def search_seconds_left(self) -> float:
        return self.seconds_left - self.closing_seconds

    @property
    def turn_seconds(self) -> float:
        """Short at first, so that progress shows early; longer later, so that checkpoints cost little."""
        return min(max(self.state.seconds / 2, SHORTEST_TURN), USUAL_TURN)

    @property
    def conclusion_seconds(self) -> float:
        return HURRIED_CONCLUSION if self.aborted else max(self.seconds_left, self.closing_seconds)

    @property
    def aborted(self) -> bool:
        return self.state.outcome in ("cancelled", "failed")

    @property
    def searching(self) -> bool:
        return self.job.has_islands and self.state.outcome is None

    @property
    def awaits_conclusion(self) -> bool:
        if self.parts:
            return False
        return self.state.outcome is not None or not (self.job.has_islands or self.state.stages.waiting)

    @property
    def has_a_model(self) -> bool:
        """Whether there is anything to conclude from."""
        return bool(self.state.champions or self.state.stages.found or self.state.migrated_with_a_model)

    @property
    def awaits_interim(self) -> bool:
        """A parent's interim findings follow those of its parts."""
        if not self.interim.wanted or self.state.outcome or self.state.seconds < self.interim.not_before:
            return False
        if any(part.awaits_interim for part in self.parts.values()):
            return False
        if self.job.has_islands:
            return self.state.champions != self.interim.champions
        return self.has_a_model or any(part.interim.findings for part in self.parts.values())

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
            return self.awaits_conclusion and turn == self.conclusion
        if turn.archipelago == INTERIM:
            return self.state.outcome is None and self.interim.wanted and turn.number == self.interim.count
        archipelago = self.archipelagos.get(turn.archipelago)
        return archipelago is not None and archipelago.turn == turn.number and not self.state.concluding

    def next_search(self, busy: Container[int], threads: int = 1) -> TurnId | None:
        """The turn of the longest idle archipelago, or of a new one.

        Work is divided among as many as the job can expect `threads`, so all those are founded first.
        """
        founding = TurnId(self.id, len(self.archipelagos), 0)
        if founding.archipelago < self.archipelagos_on(threads):
            return founding
        for number, archipelago in self.archipelagos.items():
            if number not in busy and not archipelago.report and not self._exhausted(archipelago):
                return TurnId(self.id, number, archipelago.turn)
        return founding if founding.archipelago < self.archipelagos_on(MAX_WORKERS) else None

    def archipelagos_on(self, threads: int) -> int:
        if self.job.generations:
            return self.job.cooperation.archipelagos or 1
        return min(threads, self.job.cooperation.archipelagos or threads)

    def found(self, number: int) -> None:
        self.archipelagos[number] = Archipelago(turn=0, checkpoint=Checkpoint())
        self.unsaved.add(number)

    def absorb(self, report: Report, checkpoint: Checkpoint, now: float) -> None:
        """Take in the report of a search turn.

        Under a budget of generations the archipelagos take their turns in rounds, and learn of each other
        only between those. The result then depends neither on the number of workers nor on their speed.
        """
        number, in_rounds = report.turn.archipelago, self.job.generations and self.searching
        if in_rounds and report.interrupted and not report.out_of_time:
            return  # where its worker was stopped is chance, so the turn is taken again
        self.count(report, now)
        if report.out_of_time and self.searching:
            self.state.seconds += max(self.search_seconds_left, 0)  # an outage may have hidden some
        self.under_way.pop(number, None)
        del self.archipelagos[number]
        self.archipelagos[number] = Archipelago(
            turn=report.turn.number + 1,
            checkpoint=checkpoint,
            report=report.model_copy(update={"checkpoint": None}),
        )
        self.unsaved.add(number)
        out_of_time = report.out_of_time or self.search_seconds_left < SPENT
        if in_rounds and self.next_search(()) and not out_of_time:
            return
        reports = self._end_round(now)
        solved = any(one.solved for one in reports)
        if solved or out_of_time or all(map(self._exhausted, self.archipelagos.values())):
            self.close("solved" if solved else "finished", now)
        elif self.searching and self.job.cooperation.variety:
            self._reconfigure([one.turn.archipelago for one in reports], len(checkpoint.islands))

    def note(self, bulletin: Report, now: float) -> bool:
        """Take in how a long turn stands, and say whether it has a new best. Nothing else of it is stored."""
        number, improvements = bulletin.turn.archipelago, self.state.improvements
        self.under_way[number] = max(self.under_way.get(number, 0), bulletin.evaluations)
        self._count_seconds(bulletin.seconds, now)
        record = improvements[-1].cost if improvements else math.inf
        is_news = any(found.cost < record for found in bulletin.improvements)
        if is_news:
            self._merge(bulletin, self.evaluations - bulletin.evaluations, now)
        return is_news

    def _end_round(self, now: float) -> list[Report]:
        """Merge the reports that wait, in the order of their archipelagos, and return them."""
        waiting = sorted((number, one.report) for number, one in self.archipelagos.items() if one.report)
        evaluations = self.evaluations - sum(report.evaluations for _, report in waiting)
        for number, report in waiting:
            self.archipelagos[number].report = None
            self.unsaved.add(number)
            self._merge(report, evaluations, now)
            evaluations += report.evaluations
        return [report for _, report in waiting]

    def _merge(self, report: Report, evaluations_before: int, now: float) -> None:
        state = self.state
        try:
            champions = fittest(Population.unpack(state.champions) + Population.unpack(report.champions))
        except ValueError:  # to refuse it would have the worker repeat it for ever
            self.fail("a worker reported damaged champions; run one release on all workers", now)
            return
        state.champions = champions.pack() if len(champions) else b""
        for found in report.improvements:
            last = state.improvements[-1] if state.improvements else None
            if not last or found.cost < last.cost:
                when = {
                    "seconds": max(
                        state.seconds - report.seconds + found.seconds, last.seconds if last else 0.0
                    ),
                    "evaluations": max(
                        evaluations_before + found.evaluations, last.evaluations if last else 0
                    ),
                }
                state.improvements = thinned([*state.improvements, found.model_copy(update=when)])

    def _reconfigure(self, reported: list[int], islands_in_each: int) -> None:
        """The settings on offer are the usual ones, of the first archipelago, and those that found a best."""
        finders = {found.island // max(islands_in_each, 1) for found in self.state.improvements}
        peers = sorted({0, *finders, *reported} & self.archipelagos.keys())
        reconfigure(self.islands(reported), self.islands(peers))

    def islands(self, archipelagos: Iterable[int]) -> list[IslandState]:
        return [island for number in archipelagos for island in self.archipelagos[number].checkpoint.islands]

    def count(self, report: Report, now: float) -> None:
        self._count_seconds(report.seconds, now)
        for job in {self, self.root}:
            job.state.evaluations += report.evaluations
            job.state.strikes = 0
        if self.parent:
            self.parent.state.workers |= self.state.workers

    def _count_seconds(self, seconds: float, now: float) -> None:
        """Seconds in which several workers searched count once."""
        for job in {self, self.root}:
            if job.state.seconds and job.counted_until == -math.inf:
                job.counted_until = (
                    now - USUAL_TURN
                )  # after a restart: most of a long turn is counted already
            job.state.seconds += min(seconds, now - job.counted_until)
            job.counted_until = now

    def close(self, outcome: Outcome, now: float) -> None:
        """End the search. The first outcome stands."""
        if self.state.outcome is None:
            self.state.outcome, self.closed_at = outcome, now
            self._end_round(now)

    def cancel(self, now: float) -> None:
        """A cancel always holds. A conclusion at leisure gives way to a hurried one."""
        if self.awaits_conclusion and not self.aborted:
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
            reason = f"{MAX_STRIKES} workers in a row died on this job; give them more memory or less data"
            self.fail(reason, now)
            self.root.fail(reason, now)  # or else each of its other parts might kill as many

    def _exhausted(self, archipelago: Archipelago) -> bool:
        done = min((island.history.generations for island in archipelago.checkpoint.islands), default=0)
        return done >= (self.job.generations or math.inf)
