"""What a crowd of worker threads costs a cluster: `python -m benchmarks.cluster_crowd [--broker] [WxT]...`.

W workers of T threads each are real worker agents, whose threads search nothing: they replay the messages of
one real formula search, as fast as a real thread may send them. The cluster agent, with its store on disk,
and the migration agent are real. By default they run on a simulated clock, and the figures are their
processor seconds for each simulated second, without pika's share. With --broker all runs in real time, the
agents and RabbitMQ in Compose's containers, and every worker and thread has its own connection.
"""

import argparse
import math
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import reduce
from typing import NamedTuple

import numpy as np

from benchmarks.cluster import ENDLESS, hard_job
from benchmarks.cluster_media import Broker, Medium, Simulation
from benchmarks.simulated import warm_up
from skerry.preparing import prepare
from skerry_agents.cluster.scheduler import CHECKPOINTS_PER_SECOND
from skerry_agents.migration.agent import MigrationAgent
from skerry_agents.problems import problem_class
from skerry_agents.runner import deliver
from skerry_agents.worker.agent import WorkerAgent
from skerry_agents.worker.islands import migration_client
from skerry_agents.worker.islands.bulletins import BULLETINS_PER_SECOND, LEAST_GAP
from skerry_agents.worker.islands.search import Search
from skerry_agents.worker.job_cache import LoadedJob
from skerry_shared.evolution.population import Population
from skerry_shared.protocol.bus.local import LocalBus
from skerry_shared.protocol.messages.blobs import Blob, PutChunk
from skerry_shared.protocol.messages.commands import JobSpec, Submit
from skerry_shared.protocol.messages.envelope import CLUSTER, MIGRATION, Post, decode
from skerry_shared.protocol.messages.migration import Exchange, News
from skerry_shared.protocol.messages.turns import (
    USUAL_TURN,
    Bulletin,
    Checkpoint,
    Report,
    Turn,
    TurnId,
)

RECORDED_STEPS = 80
FILLING_SECONDS = 15  # in which every thread stores its first checkpoint
MEASURED_SECONDS = 15
NEWS_SECONDS = 3  # between two new bests of the job


class Recording(NamedTuple):
    data: PutChunk
    spec: JobSpec
    report: Report
    exchanges: list[Exchange]


def record() -> Recording:
    """A search of one whole archipelago, which has the largest checkpoints."""
    warm_up("formula")
    job = prepare(hard_job(ENDLESS)).job
    content = bytes(job.data.pack())
    spec = JobSpec.of(job, Blob.of(content))
    loaded = LoadedJob(job, problem_class(job.kind).of(job, job.data))
    bus, began, exchanges = LocalBus(), time.thread_time(), []
    bank, agent, mailbox = bus.open(MIGRATION), MigrationAgent(), bus.open()
    turn = Turn(id=TurnId("recorded", 0, 0), spec=spec, champions=b"", seconds=0, remaining=math.inf)
    search = Search(
        turn, Checkpoint(), loaded, mailbox, np.zeros(1, np.uint8), lambda: time.thread_time() - began
    )
    for _ in range(RECORDED_STEPS):
        search.step()
        while raw := bank.receive(0):
            exchanges.append(decode(raw).message)
            for post in deliver(agent, raw, 0):
                bank.send(post.address, post.encode(MIGRATION))
    return Recording(PutChunk(blob=spec.data, index=0, content=content), spec, search.report(), exchanges)


class Crowd:
    """The workers on one job, and what they have seen."""

    def __init__(self, medium: Medium, recording: Recording, workers: int, threads: int) -> None:
        self.medium, self.recording, self.random = medium, recording, random.Random(0)
        self.size, self.job = workers * threads, f"crowd-{workers}x{threads}"
        allowed = migration_client.RECRUITING_PER_SECOND + migration_client.ROUTINE_PER_SECOND
        step_seconds = recording.report.seconds / len(recording.exchanges)
        self.exchange_gap = max(self.size / allowed, step_seconds)
        self.exchanges = _held_back(recording.exchanges, round(self.exchange_gap / step_seconds))
        self.counts, self.seconds = Counter[str](), defaultdict[str, list[float]](list)
        self.found_at: dict[float, float] = {}  # when each new best was sent
        self.stopped_at = self.concluded_at = math.inf
        self.workers = [Worker(f"{self.job}-{number}", threads, self) for number in range(workers)]
        self.threads = [thread for worker in self.workers for thread in worker.threads]

    def busy(self) -> list["Thread"]:
        return [thread for thread in self.threads if thread.turn]

    def submit(self) -> None:
        send = self.medium.open(lambda raw: None)
        send(Post(CLUSTER, self.recording.data))
        self.medium.run(4)  # the workers join
        send(Post(CLUSTER, Submit(job=self.job, spec=self.recording.spec)))

    def improve(self) -> None:
        best = Population.unpack(self.recording.report.champions)[:1]
        best.traits["cost"] = min(self.found_at, default=best.cost[0]) - 1
        self.found_at[float(best.cost[0])] = self.medium.now
        self.random.choice(self.busy()).exchange(emigrants=best.pack())


def _held_back(exchanges: list[Exchange], steps: int) -> list[Exchange]:
    """Each with the emigrants of so many `steps`."""
    emigrants = [Population.unpack(one.emigrants) for one in exchanges]
    merged = []
    for last, exchange in enumerate(exchanges):
        held = reduce(lambda old, new: migration_client.held_back(old) + new, emigrants[: last + 1][-steps:])
        merged.append(exchange.model_copy(update={"emigrants": held.pack()}))
    return merged


class Worker:
    """A worker agent together with its executor."""

    compiling = False

    def __init__(self, name: str, size: int, crowd: Crowd) -> None:
        self.size, self.reports = size, list[Report]()
        self._agent, self._crowd, self._medium = WorkerAgent(name, self), crowd, crowd.medium
        self._send = crowd.medium.open(self._receive)
        self.threads = [Thread(self, crowd) for _ in range(size)]
        _every(crowd, 1.001, self.tick)

    def start(self, turn: Turn) -> None:
        min((one for one in self.threads if not one.turn), key=lambda one: one.idle_since).start(turn)

    def stop(self, turn: TurnId) -> None:
        for thread in self.threads:
            if thread.turn and thread.turn.id == turn:
                thread.end(thread.turn, interrupted=True)
                self._crowd.stopped_at = self._medium.now

    def collect(self) -> list[Report]:
        reports, self.reports = self.reports, []
        return reports

    def tick(self) -> None:
        for post in self._agent.tick(self._medium.now):
            self._send(post)

    def _receive(self, raw: bytes) -> None:
        deliver(self._agent, raw, self._medium.now)
        self.tick()


class Thread:
    def __init__(self, worker: Worker, crowd: Crowd) -> None:
        self.turn: Turn | None = None
        self.idle_since = self._began = 0.0
        self._worker, self._crowd, self._medium = worker, crowd, crowd.medium
        self._send = crowd.medium.open(self._receive)
        _every(crowd, crowd.exchange_gap, self.exchange)
        _every(crowd, max(crowd.size / BULLETINS_PER_SECOND, LEAST_GAP), self._bulletin)

    def start(self, turn: Turn) -> None:
        crowd, self.turn, self._began = self._crowd, turn, self._medium.now
        if turn.checkpoint is None:
            crowd.concluded_at = self._began
            self.end(turn, failure="a replay has no findings")
            return
        crowd.seconds["wait"].append(self._began - self.idle_since)
        # The first two turns are cut so that the crowd is soon as it would be in minutes: the store is
        # full, and the time left of a uniformly long turn is the least of two such lengths.
        longest = [FILLING_SECONDS - 3, max(2 * crowd.size / CHECKPOINTS_PER_SECOND, USUAL_TURN)]
        seconds = crowd.random.uniform(0, longest[turn.id.number]) if turn.id.number < 2 else turn.seconds
        self._medium.later(min(seconds, turn.seconds) if turn.id.number else seconds, lambda: self.end(turn))

    def end(self, turn: Turn, **fields: object) -> None:
        if turn is not self.turn:
            return
        recorded, self.turn, self.idle_since = self._crowd.recording.report, None, self._medium.now
        islands = [
            one.model_copy(update={"history": one.history.model_copy(update={"number": number})})
            for number, one in enumerate(recorded.checkpoint.islands, self._first_island(turn))
        ]
        own = {
            "turn": turn.id,
            "seconds": self.idle_since - self._began,
            "checkpoint": Checkpoint(islands=islands),
        }
        self._worker.reports.append(recorded.model_copy(update=own | fields))
        self._crowd.counts["checkpoints"] += 1
        self._medium.later(0, self._worker.tick)

    def exchange(self, **fields: object) -> None:
        if turn := self.turn:
            exchange = self._crowd.random.choice(self._crowd.exchanges)
            own = {"job": turn.id.job, "island": self._first_island(turn) + exchange.island}
            self._send(Post(MIGRATION, exchange.model_copy(update=own | fields)))
            self._crowd.counts["sent"] += 1

    def _bulletin(self) -> None:
        if (turn := self.turn) and turn.seconds > USUAL_TURN:
            self._send(
                Post(CLUSTER, Bulletin(report=Report(turn=turn.id, seconds=self._medium.now - self._began)))
            )

    def _first_island(self, turn: Turn) -> int:
        return max(turn.id.archipelago, 0) * len(self._crowd.recording.report.checkpoint.islands)

    def _receive(self, raw: bytes) -> None:
        message = decode(raw).message
        if not isinstance(message, News):
            self._crowd.counts["answered"] += 1
        elif found_at := self._crowd.found_at.get(float(Population.unpack(message.population).cost[0])):
            self._crowd.seconds["news"].append(self._medium.now - found_at)


def _every(crowd: Crowd, seconds: float, action: Callable[[], None]) -> None:
    def repeat() -> None:
        action()
        crowd.medium.later(seconds, repeat)

    crowd.medium.later(crowd.random.uniform(0, seconds), repeat)


def measure(medium: Medium, recording: Recording, workers: int, threads: int) -> dict[str, str]:
    crowd = Crowd(medium, recording, workers, threads)
    crowd.submit()
    medium.run(FILLING_SECONDS)
    crowd.counts.clear()
    crowd.seconds.clear()
    before, began = medium.spent(), medium.now
    for _ in range(MEASURED_SECONDS // NEWS_SECONDS):
        crowd.improve()
        medium.run(NEWS_SECONDS)
    seconds = medium.now - began
    waits, news = (crowd.seconds[key] or [math.nan] for key in ("wait", "news"))
    still_idle = sum(medium.now - max(one.idle_since, began) for one in crowd.threads if not one.turn)
    row = {
        "workers x threads": f"{workers} x {threads}",
        **{
            f"{name}, cores": f"{(spent - before[name]) / seconds:.2f}"
            for name, spent in medium.spent().items()
        },
        "checkpoints/s": f"{crowd.counts['checkpoints'] / seconds:.0f}",
        "exchanges/s sent, answered": ", ".join(
            f"{crowd.counts[key] / seconds:.0f}" for key in ("sent", "answered")
        ),
        "wait for a turn, median ms": f"{1000 * np.median(waits):.0f}",
        "idle": f"{(np.nansum(waits) + still_idle) / seconds / crowd.size:.2%}",
        "news, median and worst ms": f"{1000 * np.median(news):.0f}, {1000 * max(news):.0f}",
    }
    finder, solved_at = crowd.random.choice(crowd.busy()), medium.now
    crowd.stopped_at = solved_at
    finder.end(finder.turn, solved=True)
    while crowd.concluded_at == math.inf or crowd.busy():
        medium.run(0.5)
    delays = (crowd.stopped_at - solved_at, crowd.concluded_at - solved_at)
    return row | {
        "solved until all stop, and until the conclusion, s": ", ".join(f"{one:.2f}" for one in delays)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker", action="store_true")
    parser.add_argument("crowds", nargs="*", default=["64x1", "1000x1", "16x64"])
    arguments, recording = parser.parse_args(), record()
    for number, crowd in enumerate(arguments.crowds):
        with closing(Broker() if arguments.broker else Simulation()) as medium:
            row = measure(medium, recording, *map(int, crowd.split("x")))
        if not number:
            print(f"| {' | '.join(row)} |\n{'| --- ' * len(row)}|")
        print(f"| {' | '.join(row.values())} |", flush=True)


if __name__ == "__main__":
    main()
