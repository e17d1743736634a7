"""The migration agent. It stores nothing: the islands refill a lost bank, and no job waits for one."""

from skerry_agents.migration_policy.job_migration import JobMigration
from skerry_agents.runner import Agent, unexpected
from skerry_shared.errors import InputError
from skerry_shared.evolution.population import Population
from skerry_shared.limits import MAX_OPEN_JOBS, MIB
from skerry_shared.protocol.messages.envelope import Envelope, Post
from skerry_shared.protocol.messages.migration import Exchange

IDLE_SECONDS = 60.0
MAX_BYTES = 256 * MIB
MAX_EMIGRANTS = 512


class MigrationAgent(Agent):
    def __init__(self) -> None:
        # Each with its last use and its bytes; the longest idle first.
        self._jobs: dict[str, tuple[JobMigration, float, int]] = {}
        self._bytes = 0

    def handle(self, envelope: Envelope, now: float) -> list[Post]:
        exchange = envelope.message
        if not isinstance(exchange, Exchange):
            raise unexpected(envelope)
        migration = self._take(exchange.job) if exchange.job in self._jobs else JobMigration()
        try:
            immigrants = migration.exchange(exchange, Population.unpack(exchange.emigrants)[:MAX_EMIGRANTS])
        except ValueError as error:
            raise InputError(f"the emigrants are not valid ({error})") from None
        finally:
            self._jobs[exchange.job] = (migration, now, held := migration.bytes_held)
            self._bytes += held
        return [envelope.reply(immigrants)]

    def tick(self, now: float) -> list[Post]:
        while self._jobs:
            job, (_, used, _) = next(iter(self._jobs.items()))
            if now - used < IDLE_SECONDS and self._bytes <= MAX_BYTES and len(self._jobs) <= MAX_OPEN_JOBS:
                break
            self._take(job)
        return []

    def _take(self, job: str) -> JobMigration:
        migration, _, held = self._jobs.pop(job)
        self._bytes -= held
        return migration
