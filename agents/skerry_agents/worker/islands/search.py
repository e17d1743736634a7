"""A search turn: the islands of one archipelago take steps in rotation, and the champions are kept."""

import math
from collections.abc import Callable

from skerry_agents.problems.contract import Flag
from skerry_agents.worker.islands.bulletins import Bulletins
from skerry_agents.worker.islands.island import Island, new_archipelago
from skerry_agents.worker.islands.migration_client import (
    AsynchronousMigration,
    MigrationClient,
    SynchronousMigration,
)
from skerry_agents.worker.job_cache import LoadedJob
from skerry_shared.evolution.population import NOBODY, Population
from skerry_shared.evolution.roles import roles_run
from skerry_shared.evolution.share import Share
from skerry_shared.evolution.survival import PROGRESS, fittest
from skerry_shared.limits import MIB
from skerry_shared.protocol.bus import Mailbox
from skerry_shared.protocol.messages.turns import Checkpoint, Report, Turn
from skerry_shared.protocol.results import Improvement, thinned

COUNTED_ROUNDS = 12  # the length of a turn when no clock may decide it
CHECKPOINT_BYTES = 5 * MIB  # of populations; the rest of a report is left to the searchers' states


class Search:
    def __init__(
        self,
        turn: Turn,
        checkpoint: Checkpoint,
        loaded: LoadedJob,
        mailbox: Mailbox,
        stop: Flag,
        clock: Callable[[], float],
    ) -> None:
        self._turn = turn
        self._loaded = loaded
        self._stop = stop
        self._clock = clock
        states = checkpoint.islands or new_archipelago(loaded, turn.id.archipelago)
        share = Share(turn.id.archipelago, turn.archipelagos)
        self._islands = [Island(state, loaded, stop, share) for state in states]
        self._running = self._islands if loaded.job.generations else self._resumed(share)
        self._quiet = checkpoint.quiet
        self._evaluations_before = self.evaluations
        self._improvements: list[Improvement] = []
        self.champions = loaded.validated(turn.champions)
        if not len(self.champions):
            self._update_champions(loaded.initial_solutions, None)
        self._steps, self._solved = 0, False
        self._migration: MigrationClient = (
            SynchronousMigration(turn.id.job, loaded, self._islands, checkpoint.migration)
            if loaded.job.generations
            else AsynchronousMigration(turn, loaded, self._islands, self.champions, mailbox, clock)
        )
        self._bulletins = Bulletins(turn, mailbox)
        # The bank may have been lost, or may not have the other archipelagos' best.
        self._refill = self.champions if loaded.job.cooperation.migration == "bank" else Population.empty()

    def _resumed(self, share: Share) -> list[Island]:
        """The islands that run in this turn. One that sat out the last has no steps to catch up on."""
        places = roles_run(self._loaded.roles, share)
        running = [island for place, island in enumerate(self._islands) if place in places]
        most = max(island.state.steps for island in running)
        for island in running:
            island.state.steps = max(island.state.steps, most - 1)
        return running

    def run(self) -> Report:
        while self.step() and not self.over:
            pass
        return self.report()

    @property
    def over(self) -> bool:
        if self._loaded.job.generations:
            return self._steps >= COUNTED_ROUNDS * len(self._islands)
        return self._clock() >= self._turn.seconds

    @property
    def generations(self) -> int:
        return max(island.history.generations for island in self._islands)

    @property
    def evaluations(self) -> int:
        return sum(island.history.evaluations for island in self._islands)

    def step(self) -> bool:
        """Give the island that has waited longest its step. Return whether the turn can go on."""
        waiting = [island for island in self._running if island.generations_left > 0]
        if not waiting or self._interrupted():
            return False
        self._steps += 1
        if len(news := self._migration.receive()):
            for island in self._running:
                island.hear(news, gain=self.champions.cost[0] - news.cost[0])
            self.champions, self._quiet = fittest(self.champions + news), 0
        island = min(waiting, key=lambda island: island.state.steps)
        generations = island.history.generations
        emigrants = island.step(self._interrupted)
        self._quiet += island.history.generations - generations
        self._update_champions(emigrants, island)
        self._solved = self._loaded.search.solved(self.champions, self._quiet)
        if not self._solved:
            self._migration.exchange(island, emigrants + self._refill)
            self._refill = Population.empty()
            best_found = self._improvements[-1].cost if self._improvements else math.inf
            self._bulletins.offer(self._clock(), best_found, self._progress)
        return not self._solved

    def _interrupted(self) -> bool:
        return bool(self._stop[0]) or self._clock() >= self._turn.remaining

    def _update_champions(self, emigrants: Population, island: Island | None) -> None:
        if not len(emigrants):
            return
        record = self.champions.cost[0] if len(self.champions) else math.inf
        self.champions = fittest(self.champions + emigrants)
        cost = float(emigrants.cost[0])
        if island and (not (past := island.history.convergence) or cost < past[-1][1] - PROGRESS):
            island.history.convergence = thinned([*past, (island.history.generations, cost)])
        if cost < record - PROGRESS:
            self._quiet = 0
            if island:
                island.state.fruitless = 0
                island.state.payoff += 1
            best = self._loaded.search.highlight(self.champions)
            improvement = Improvement(
                text=best.text,
                error=best.error,
                cost=cost,
                seconds=self._clock(),
                evaluations=self.evaluations - self._evaluations_before,
                island=island.history.number if island else NOBODY,
            )
            self._improvements = thinned([*self._improvements, improvement])

    def report(self) -> Report:
        states = [island.checkpoint(CHECKPOINT_BYTES // len(self._islands)) for island in self._islands]
        checkpoint = Checkpoint(islands=states, quiet=self._quiet, migration=self._migration.state())
        return self._progress(checkpoint)

    def _progress(self, checkpoint: Checkpoint | None = None) -> Report:
        seconds = self._clock()
        return Report(
            turn=self._turn.id,
            evaluations=self.evaluations - self._evaluations_before,
            checkpoint=checkpoint,
            champions=self.champions.pack() if checkpoint or self._improvements else b"",
            improvements=self._improvements,
            solved=self._solved,
            interrupted=bool(self._stop[0]),
            out_of_time=seconds >= self._turn.remaining,
            seconds=seconds,
        )
