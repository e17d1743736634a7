"""Where the islands of a turn trade with the migration agent."""

import time

from skerry_agents.problems.contract import Flag
from skerry_agents.worker.islands.island import Island
from skerry_agents.worker.job_cache import LoadedJob
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import fittest
from skerry_shared.protocol.bus import Mailbox
from skerry_shared.protocol.messages.envelope import MIGRATION, Post, decode
from skerry_shared.protocol.messages.migration import Exchange, Immigrants
from skerry_shared.protocol.rpc import GLANCE

LONGEST_WAIT = 5.0
GIVEN_UP_AFTER = 1.0  # seconds until an unanswered trade no longer holds back the next


class MigrationClient:
    def __init__(
        self, job_id: str, loaded: LoadedJob, islands: list[Island], mailbox: Mailbox, stop: Flag
    ) -> None:
        self._job_id = job_id
        self._loaded = loaded
        self._islands = {island.history.number: island for island in islands}
        self._mailbox = mailbox
        self._stop = stop
        # A budget of generations promises the same model every time, so no reply may race the search.
        self._waits = loaded.job.generations is not None
        # Otherwise one trade is under way at a time, so that many workers cannot swamp the migration agent.
        self._free_at = 0.0
        self._held_back: dict[int, Population] = {}

    def trade(self, island: Island, emigrants: Population) -> None:
        """Send out `emigrants`, and ask for the immigrants that `island` wants."""
        cooperation = self._loaded.job.cooperation
        emigrants = self._held_back.pop(island.history.number, Population.empty()) + emigrants
        if cooperation.migration == "none" or not (len(emigrants) or island.wanted):
            return
        if time.monotonic() < self._free_at:
            self._held_back[island.history.number] = fittest(emigrants)
            return
        self._free_at = time.monotonic() + GIVEN_UP_AFTER
        exchange = Exchange(
            job=self._job_id,
            island=island.history.number,
            cooperation=cooperation,
            seed=int(island.stream("trade", island.state.steps).integers(2**63)),
            pool=island.gene_pool(),
            emigrants=emigrants.pack(),
            wanted=island.wanted,
            credit=island.credit,
        )
        island.credit.clear()
        request = f"{island.history.number}.{island.state.steps}"
        self._mailbox.send(MIGRATION, Post(MIGRATION, exchange, request).encode(self._mailbox.address))
        if self._waits:
            self._await(request)

    def unload(self) -> None:
        """Let in the immigrants that have arrived for any island."""
        while raw := self._mailbox.receive(0):
            self._land(raw)

    def _await(self, request: str) -> None:
        deadline = time.monotonic() + LONGEST_WAIT
        while time.monotonic() < deadline and not self._stop[0]:
            if (raw := self._mailbox.receive(GLANCE)) and self._land(raw) == request:
                return
        self._waits = False  # the migration agent is away, and the job goes on without it

    def _land(self, raw: bytes) -> str | None:
        """Pass a reply to its island, and return the request that it answers."""
        try:
            reply, request, _ = decode(raw)
            if not isinstance(reply, Immigrants) or reply.job != self._job_id:
                return None
            immigrants = self._loaded.validated(reply.population)
        except ValueError:
            return None
        self._free_at = 0.0
        island = self._islands.get(reply.island)
        if island and island.history.regenerations == reply.epoch:
            island.history.authority = reply.authority
            island.receive(immigrants)
        return request
