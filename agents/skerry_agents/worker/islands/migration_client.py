"""How the islands of a turn exchange migrants: with the migration agent, or with a bank of their own."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

from skerry_agents.migration_policy.job_migration import JobMigration
from skerry_agents.worker.islands.island import Island
from skerry_agents.worker.islands.pacing import TokenBucket
from skerry_agents.worker.job_cache import LoadedJob
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import CHAMPIONS, PROGRESS, fittest
from skerry_shared.protocol.bus import Mailbox
from skerry_shared.protocol.messages.envelope import MIGRATION, Post, decode
from skerry_shared.protocol.messages.migration import Exchange, Immigrants, MigrationState, News
from skerry_shared.protocol.messages.turns import Turn

# Exchanges a second from the whole cluster, apart from those with a new best.
RECRUITING_PER_SECOND = 300  # those that ask for an elite, or for immigrants to found an epoch
ROUTINE_PER_SECOND = 150
MOST_UNANSWERED = 4
HELD_BACK = 16  # emigrants that are sure to wait for the next exchange
GIVEN_UP_AFTER = 2.0  # seconds until unanswered exchanges no longer hold back the next


class MigrationClient(ABC):
    def __init__(self, job_id: str, loaded: LoadedJob, islands: list[Island], bank: JobMigration) -> None:
        self._job_id = job_id
        self._loaded = loaded
        self._cooperation = loaded.job.cooperation
        self._islands = {island.history.number: island for island in islands}
        self._own_bank = bank

    @abstractmethod
    def exchange(self, island: Island, emigrants: Population) -> None:
        """Send out `emigrants`, and ask for the immigrants that `island` wants."""

    def receive(self) -> Population:
        """Let in the immigrants that have arrived for any island, and return any new best of the job."""
        return Population.empty()

    def state(self) -> MigrationState | None:
        """What belongs in the checkpoint."""
        return None

    def _has_business(self, island: Island, emigrants: Population) -> bool:
        return self._cooperation.migration != "none" and bool(len(emigrants) or island.wanted)

    def _request(self, island: Island, emigrants: bytes = b"") -> Exchange:
        credit = dict(island.credit)
        island.credit.clear()
        return Exchange(
            job=self._job_id,
            island=island.history.number,
            cooperation=self._cooperation,
            seed=int(island.stream("trade", island.state.steps).integers(2**63)),
            pool=island.gene_pool(),
            emigrants=emigrants,
            wanted=island.wanted,
            credit=credit,
        )

    def _exchange_locally(self, island: Island, emigrants: Population) -> None:
        reply = self._own_bank.exchange(self._request(island), emigrants)
        self._deliver(reply, self._loaded.validated(reply.population))

    def _deliver(self, reply: Immigrants, immigrants: Population) -> None:
        island = self._islands.get(reply.island)
        if island and island.history.regenerations == reply.epoch:
            island.history.authority = reply.authority
            island.receive(immigrants)


class AsynchronousMigration(MigrationClient):
    """No island waits, and no cluster is so large that it swamps the migration agent.

    A new best goes out at once. Other exchanges are paced: one that may not go keeps its emigrants for the
    next, and draws its immigrants from a bank of all that this thread has seen.
    """

    def __init__(
        self,
        turn: Turn,
        loaded: LoadedJob,
        islands: list[Island],
        champions: Population,
        mailbox: Mailbox,
        clock: Callable[[], float],
    ) -> None:
        super().__init__(turn.id.job, loaded, islands, JobMigration())
        self._mailbox, self._clock = mailbox, clock
        self._recruiting = TokenBucket(turn, RECRUITING_PER_SECOND)
        self._routine = TokenBucket(turn, ROUTINE_PER_SECOND)
        self._has_bank = self._cooperation.migration == "bank"
        self._record = _lowest_cost(champions)
        self._unanswered, self._sent_at = 0, 0.0
        self._held_back: dict[int, Population] = {}
        self._unbanked = champions

    def exchange(self, island: Island, emigrants: Population) -> None:
        self._see(emigrants)
        outbox = 0 if self._has_bank else island.history.number  # in a topology each has its own offer
        emigrants = self._held_back.pop(outbox, Population.empty()) + emigrants
        if not self._has_business(island, emigrants):
            return
        if self._may_send(island, emigrants):
            self._unanswered, self._sent_at = self._unanswered + 1, self._clock()
            self._record = min(self._record, _lowest_cost(emigrants))
            post = Post(MIGRATION, self._request(island, emigrants.pack()))
            self._mailbox.send(MIGRATION, post.encode(self._mailbox.address))
            return
        self._held_back[outbox] = held_back(emigrants)
        if self._has_bank and island.wanted:
            self._own_bank.deposit(self._unbanked, self._cooperation.bank_size)
            self._unbanked = Population.empty()
            self._exchange_locally(island, Population.empty())

    def receive(self) -> Population:
        news = Population.empty()
        while raw := self._mailbox.receive(0):
            try:
                message = decode(raw).message
                if not isinstance(message, Immigrants | News) or message.job != self._job_id:
                    continue
                arrivals = self._loaded.validated(message.population)
            except ValueError:
                continue
            self._see(arrivals)
            if isinstance(message, Immigrants):
                self._unanswered = max(self._unanswered - 1, 0)
                self._deliver(message, arrivals)
            elif _lowest_cost(arrivals) < self._record - PROGRESS:
                news, self._record = arrivals, _lowest_cost(arrivals)
        for island in self._islands.values():
            if len(news) and island.config.immigrants and not island.state.recruiting:
                island.receive(news)
        return news

    def _may_send(self, island: Island, emigrants: Population) -> bool:
        now = self._clock()
        if now - self._sent_at > GIVEN_UP_AFTER:
            self._unanswered = 0
        if self._unanswered >= MOST_UNANSWERED:
            return False
        if _lowest_cost(emigrants) < self._record - PROGRESS:
            return True
        recruiting = island.wanted and (island.state.recruiting or island.config.elite_candidates)
        return bool(recruiting and self._recruiting.take(now)) or self._routine.take(now)

    def _see(self, chromosomes: Population) -> None:
        """Banking waits until an island asks, which in a small cluster none does."""
        if self._has_bank:
            self._unbanked = held_back(self._unbanked + chromosomes, CHAMPIONS)


class SynchronousMigration(MigrationClient):
    """The bank is in the checkpoint, so no message and no clock can change the search."""

    def __init__(
        self, job_id: str, loaded: LoadedJob, islands: list[Island], state: MigrationState | None
    ) -> None:
        super().__init__(job_id, loaded, islands, JobMigration(state))

    def exchange(self, island: Island, emigrants: Population) -> None:
        if self._has_business(island, emigrants):
            self._exchange_locally(island, emigrants)

    def state(self) -> MigrationState:
        return self._own_bank.state()


def _lowest_cost(population: Population) -> float:
    return float(population.cost.min(initial=math.inf))


def held_back(population: Population, count: int = HELD_BACK) -> Population:
    """The `count` fittest at least. Up to twice as many stay, so that they are not sorted at every step."""
    return fittest(population, count) if len(population) > 2 * count else population
