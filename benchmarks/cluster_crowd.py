"""Simulated workers: real worker agents, each on its own connection, that replay a real search's messages."""

import itertools
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from unittest import mock

import numpy as np

from skerry.client import run
from skerry_agents.runner import deliver
from skerry_agents.worker.agent import WorkerAgent
from skerry_agents.worker.islands.migration_client import GIVEN_UP_AFTER
from skerry_shared.protocol.bus import Mailbox, connect
from skerry_shared.protocol.bus.local import LocalMailbox
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.messages.envelope import MIGRATION, Post, decode
from skerry_shared.protocol.messages.migration import Exchange
from skerry_shared.protocol.messages.turns import Report, Sync, Turn, TurnId
from tests.cluster.project import Project

WARMING_SECONDS = 8
MEASURED_SECONDS = 15
WATCHED = ("cluster", "migration", "rabbitmq")
HEADER = (
    "| workers | turns/s | wait for a turn, median / p99 ms | exchanges/s sent / answered | "
    + " | ".join(f"{service}, cores" for service in WATCHED)
    + " |\n"
    + "| --- " * (4 + len(WATCHED))
    + "|"
)


@dataclass(frozen=True)
class Recording:
    report: Report
    exchanges: list[Exchange]
    exchanges_per_second: float


@dataclass
class Tally:
    waits: list[float] = field(default_factory=list)
    sent: int = 0
    answered: int = 0


def record(job: Job) -> Recording:
    with mock.patch.object(LocalMailbox, "send", autospec=True, side_effect=LocalMailbox.send) as send:
        result = run(job, workers=1)
    messages = [decode(call.args[2]).message for call in send.call_args_list]
    reports = [
        one.report for one in messages if isinstance(one, Sync) and one.report and one.report.checkpoint
    ]
    exchanges = [one for one in messages if isinstance(one, Exchange)]
    return Recording(reports[-1], exchanges, len(exchanges) / result.seconds)


class Replayer:
    """A worker whose turns take their time and no processor."""

    size, compiling = 1, False

    def __init__(self, name: str, mailbox: Mailbox, recording: Recording, tally: Tally) -> None:
        self._agent = WorkerAgent(name, self)
        self._mailbox, self._recording, self._tally = mailbox, recording, tally
        offset = random.Random(name).randrange(len(recording.exchanges))
        self._exchanges: Iterator[Exchange] = itertools.islice(
            itertools.cycle(recording.exchanges), offset, None
        )
        self._turn: Turn | None = None
        self._ends_at = self._exchanges_at = self._free_at = self._idle_since = time.monotonic()

    def start(self, turn: Turn) -> None:
        now = time.monotonic()
        self._tally.waits.append(now - self._idle_since)
        self._turn, self._ends_at = turn, now + turn.seconds * random.uniform(0.9, 1.1)

    def stop(self, turn: TurnId) -> None:
        self._ends_at = 0

    def collect(self) -> list[Report]:
        if self._turn is None or time.monotonic() < self._ends_at:
            return []
        turn, self._turn, self._idle_since = self._turn, None, time.monotonic()
        return [self._recording.report.model_copy(update={"turn": turn.id, "seconds": turn.seconds})]

    def poll(self) -> None:
        now = time.monotonic()
        while raw := self._mailbox.receive(0):
            if b'"Immigrants"' in raw[:100]:
                self._tally.answered += 1
                self._free_at = now
            else:
                deliver(self._agent, raw, now)
        posts = self._agent.tick(now)
        if self._turn and now >= max(self._exchanges_at, self._free_at):  # one at a time, as a real worker's
            self._free_at = now + GIVEN_UP_AFTER
            posts.append(self._exchange(self._turn))
            self._exchanges_at = max(self._exchanges_at, now - 0.5) + 1 / self._recording.exchanges_per_second
        for post in posts:
            self._mailbox.send(post.address, post.encode(self._mailbox.address))

    def _exchange(self, turn: Turn) -> Post:
        exchange = next(self._exchanges)
        island = exchange.island + turn.id.archipelago * len(self._recording.report.checkpoint.islands)
        self._tally.sent += 1
        return Post(MIGRATION, exchange.model_copy(update={"job": turn.id.job, "island": island}))


def measure(project: Project, recording: Recording, workers: int) -> str:
    """A row of the table: what `workers` of them, all on the open job, cost the cluster."""

    def drive(seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for replayer in crowd:
                replayer.poll()
            time.sleep(0.005)

    def spent() -> np.ndarray:
        usages = [
            container.stats(stream=False, one_shot=True)["cpu_stats"]["cpu_usage"] for container in watched
        ]
        return np.array([usage["total_usage"] / 1e9 for usage in usages])

    bus, tally = connect(project.url), Tally()
    watched = [project.container(service) for service in WATCHED]
    with ExitStack() as stack:
        mailboxes = [stack.enter_context(closing(bus.open())) for _ in range(workers)]
        crowd = [Replayer(f"sim-{n}", mailbox, recording, tally) for n, mailbox in enumerate(mailboxes)]
        drive(WARMING_SECONDS)
        before = spent()
        tally.waits, tally.sent, tally.answered = [], 0, 0
        drive(MEASURED_SECONDS)
        cores = (spent() - before) / MEASURED_SECONDS
    median, worst = 1000 * np.percentile(tally.waits, [50, 99])
    cells = [
        str(workers),
        f"{len(tally.waits) / MEASURED_SECONDS:.0f}",
        f"{median:.0f} / {worst:.0f}",
        f"{tally.sent / MEASURED_SECONDS:.0f} / {tally.answered / MEASURED_SECONDS:.0f}",
        *(f"{share:.2f}" for share in cores),
    ]
    return "| " + " | ".join(cells) + " |"
