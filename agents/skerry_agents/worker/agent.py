"""The worker agent takes orders from the cluster agent, and repeats each report until it is settled."""

import math
from typing import Protocol

from skerry_agents.runner import Agent, unexpected
from skerry_shared.limits import MAX_REPORT_BYTES
from skerry_shared.protocol.messages.envelope import CLUSTER, Envelope, Post
from skerry_shared.protocol.messages.turns import (
    CONCLUSION,
    Checkpoint,
    IslandState,
    Orders,
    Report,
    Sync,
    Turn,
    TurnId,
)

REPEAT_SECONDS = 3.0  # reports are large: to repeat them sooner would bury a cluster agent that lags


class TurnExecutor(Protocol):
    """What runs the turns: threads in a real worker, and something quicker in a simulation."""

    @property
    def size(self) -> int: ...

    @property
    def compiling(self) -> bool: ...

    def start(self, turn: Turn) -> None: ...

    def stop(self, turn: TurnId) -> None: ...

    def collect(self) -> list[Report]: ...


class WorkerAgent(Agent):
    def __init__(self, name: str, executor: TurnExecutor) -> None:
        self._name = name
        self._executor = executor
        self._running: set[TurnId] = set()
        self._stopped_for_good: set[TurnId] = set()
        self._unsettled: dict[TurnId, Report] = {}
        self._sync_at = self._report_at = -math.inf
        self._heartbeat = 1
        self._compiling = self._leaving = self._dismissed = False

    def handle(self, envelope: Envelope, now: float) -> list[Post]:
        orders = envelope.message
        if not isinstance(orders, Orders):
            raise unexpected(envelope)
        self._dismissed |= self._leaving and orders.dismissed
        self._heartbeat = orders.heartbeat or self._heartbeat
        for turn in self._running.intersection(orders.stop):
            self._executor.stop(turn)
            if orders.for_good:
                self._stopped_for_good.add(turn)
        if orders.settled and self._unsettled.pop(orders.settled, None):
            self._report_at = now
        if orders.start and self._has_room_for(orders.start.id):
            self._running.add(orders.start.id)
            self._executor.start(orders.start)
            self._sync_at = now
        return []

    def tick(self, now: float) -> list[Post]:
        for report in self._executor.collect():
            is_last = report.solved or report.out_of_time or report.turn in self._stopped_for_good
            self._running.remove(report.turn)
            self._stopped_for_good.discard(report.turn)
            self._unsettled[report.turn] = _sendable(_without_populations(report) if is_last else report)
        # One report at a time keeps the message small. One that ends its job goes first.
        reports = self._unsettled.values() if now >= self._report_at else []
        due = max(reports, key=lambda report: report.solved or report.findings is not None, default=None)
        was_compiling, self._compiling = self._compiling, self._executor.compiling
        if self._dismissed or not (due or now >= self._sync_at or self._compiling != was_compiling):
            return []
        self._sync_at = now + self._heartbeat
        if due:
            self._report_at = now + REPEAT_SECONDS
        sync = Sync(
            worker=self._name,
            threads=0 if self._leaving else self._executor.size,
            held=sorted({*self._running, *self._unsettled}),
            report=due,
            compiling=self._compiling,
            heartbeat=self._heartbeat,
        )
        return [Post(CLUSTER, sync)]

    def wind_down(self) -> bool:
        """Cut the searches short and hand them back. A conclusion is brief, and is allowed to finish."""
        if not self._leaving:
            self._leaving, self._sync_at = True, -math.inf
            for turn in self._running:
                if turn.archipelago != CONCLUSION:
                    self._executor.stop(turn)
        return self._dismissed

    def _has_room_for(self, turn: TurnId) -> bool:
        known = turn in self._running or turn in self._unsettled
        return not known and not self._leaving and len(self._running) < self._executor.size


def _without_populations(report: Report) -> Report:
    """When a search ends, all its threads report at once, and only the islands' histories are still read."""
    if report.checkpoint is None:
        return report
    islands = [IslandState(history=island.history) for island in report.checkpoint.islands]
    return report.model_copy(update={"checkpoint": Checkpoint(islands=islands)})


def _sendable(report: Report) -> Report:
    """A report too large to send would silence its worker for good, so it fails its job instead."""
    islands = report.checkpoint.islands if report.checkpoint else []
    packed = [content for island in islands for content in (island.population, *island.searcher.values())]
    if report.checkpoint and report.checkpoint.migration:
        packed.append(report.checkpoint.migration.bank)
    planned = len(report.stage.model_dump_json()) if report.stage else 0
    if len(report.champions) + sum(map(len, packed)) + planned <= MAX_REPORT_BYTES:
        return report
    return Report(turn=report.turn, failure="the job's models are too large to send; ask for smaller ones")
