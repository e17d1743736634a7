"""The migration agent. It stores nothing: the islands refill a lost bank, and no job waits for one."""

from dataclasses import dataclass, field

from skerry_agents.migration.broadcaster import Broadcaster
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


@dataclass
class ServedJob:
    broadcaster: Broadcaster
    migration: JobMigration = field(default_factory=JobMigration)
    used: float = 0.0


class MigrationAgent(Agent):
    def __init__(self) -> None:
        self._jobs: dict[str, ServedJob] = {}  # the longest idle first
        self._with_news: dict[str, Broadcaster] = {}
        self._bytes = 0

    def handle(self, envelope: Envelope, now: float) -> list[Post]:
        exchange = envelope.message
        if not isinstance(exchange, Exchange):
            raise unexpected(envelope)
        job = self._take(exchange.job) if exchange.job in self._jobs else ServedJob(Broadcaster(exchange.job))
        try:
            emigrants = Population.unpack(exchange.emigrants)[:MAX_EMIGRANTS]
            posts = [envelope.reply(job.migration.exchange(exchange, emigrants))]
        except ValueError as error:
            raise InputError(f"the emigrants are not valid ({error})") from None
        finally:
            self._jobs[exchange.job], job.used = job, now
            self._bytes += job.migration.bytes_held
        if exchange.cooperation.migration == "bank":  # in a topology, news takes the way of any migrant
            posts += job.broadcaster.hear(envelope.reply_to, emigrants, now)
            self._with_news[exchange.job] = job.broadcaster
        return posts

    def tick(self, now: float) -> list[Post]:
        while self._jobs:
            name, job = next(iter(self._jobs.items()))
            has_room = self._bytes <= MAX_BYTES and len(self._jobs) <= MAX_OPEN_JOBS
            if now - job.used < IDLE_SECONDS and has_room:
                break
            self._take(name)
        self._with_news = {name: one for name, one in self._with_news.items() if one.has_news}
        return [post for broadcaster in self._with_news.values() for post in broadcaster.broadcast(now)]

    def _take(self, name: str) -> ServedJob:
        job = self._jobs.pop(name)
        self._bytes -= job.migration.bytes_held
        return job
