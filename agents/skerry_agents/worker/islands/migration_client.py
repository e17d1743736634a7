"""How the islands of a turn exchange migrants: with the migration agent, or with a bank of their own."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from skerry_agents.migration_policy.job_migration import JobMigration
from skerry_agents.worker.islands.island import Island
from skerry_agents.worker.job_cache import LoadedJob
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import fittest
from skerry_shared.protocol.bus import Mailbox
from skerry_shared.protocol.messages.envelope import MIGRATION, Post, decode
from skerry_shared.protocol.messages.migration import Exchange, Immigrants, MigrationState

GIVEN_UP_AFTER = 1.0  # seconds until an unanswered exchange no longer holds back the next


class MigrationClient(ABC):
    def __init__(self, job_id: str, loaded: LoadedJob, islands: list[Island]) -> None:
        self._job_id = job_id
        self._loaded = loaded
        self._islands = {island.history.number: island for island in islands}

    @abstractmethod
    def exchange(self, island: Island, emigrants: Population) -> None:
        """Send out `emigrants`, and ask for the immigrants that `island` wants."""

    def receive(self) -> None:  # noqa: B027
        """Let in the immigrants that have arrived for any island."""

    def state(self) -> MigrationState | None:
        """What belongs in the checkpoint."""
        return None

    def _request(self, island: Island, emigrants: Population) -> Exchange | None:
        cooperation = self._loaded.job.cooperation
        if cooperation.migration == "none" or not (len(emigrants) or island.wanted):
            return None
        credit = dict(island.credit)
        island.credit.clear()
        return Exchange(
            job=self._job_id,
            island=island.history.number,
            cooperation=cooperation,
            seed=int(island.stream("trade", island.state.steps).integers(2**63)),
            pool=island.gene_pool(),
            emigrants=emigrants.pack(),
            wanted=island.wanted,
            credit=credit,
        )

    def _deliver(self, reply: Immigrants, immigrants: Population) -> None:
        island = self._islands.get(reply.island)
        if island and island.history.regenerations == reply.epoch:
            island.history.authority = reply.authority
            island.receive(immigrants)


class AsynchronousMigration(MigrationClient):
    """No island waits. One exchange is under way at a time, so that many workers cannot swamp the agent."""

    def __init__(
        self,
        job_id: str,
        loaded: LoadedJob,
        islands: list[Island],
        mailbox: Mailbox,
        clock: Callable[[], float],
    ) -> None:
        super().__init__(job_id, loaded, islands)
        self._mailbox = mailbox
        self._clock = clock
        self._free_at = 0.0
        self._held_back: dict[int, Population] = {}

    def exchange(self, island: Island, emigrants: Population) -> None:
        emigrants = self._held_back.pop(island.history.number, Population.empty()) + emigrants
        if self._clock() < self._free_at:
            self._held_back[island.history.number] = fittest(emigrants)
        elif request := self._request(island, emigrants):
            self._free_at = self._clock() + GIVEN_UP_AFTER
            self._mailbox.send(MIGRATION, Post(MIGRATION, request).encode(self._mailbox.address))

    def receive(self) -> None:
        while raw := self._mailbox.receive(0):
            try:
                reply = decode(raw).message
                if not isinstance(reply, Immigrants) or reply.job != self._job_id:
                    continue
                immigrants = self._loaded.validated(reply.population)
            except ValueError:
                continue
            self._free_at = 0.0
            self._deliver(reply, immigrants)


class SynchronousMigration(MigrationClient):
    """The bank is in the checkpoint, so no message and no clock can change the search."""

    def __init__(
        self, job_id: str, loaded: LoadedJob, islands: list[Island], state: MigrationState | None
    ) -> None:
        super().__init__(job_id, loaded, islands)
        self._migration = JobMigration(state)

    def exchange(self, island: Island, emigrants: Population) -> None:
        if request := self._request(island, emigrants):
            reply = self._migration.exchange(request, Population.unpack(request.emigrants))
            self._deliver(reply, self._loaded.validated(reply.population))

    def state(self) -> MigrationState:
        return self._migration.state()
