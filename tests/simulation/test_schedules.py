"""The promise, over seeded schedules of faults: no job is lost, none ends twice, and every cancel holds."""

import logging
from functools import cache

import pytest

from skerry_agents.cluster import scheduler
from skerry_shared.evolution.island_settings import Cooperation
from skerry_shared.protocol.messages.blobs import GetChunk, PutChunk
from skerry_shared.protocol.messages.commands import (
    Cancel,
    Delete,
    GetProgress,
    GetResult,
    ListJobs,
    RefreshInterim,
    Wanted,
)
from skerry_shared.protocol.messages.envelope import USER, Done, Refused
from skerry_shared.protocol.results import Result
from tests.agents.stage import submission
from tests.simulation.cluster import Cluster
from tests.simulation.world import Caller, World

STORM_SECONDS = 25
CALM_SECONDS = 600  # two jobs that each kill nine workers need half of this

# What each sort of job is asked, and how it must end unless it is cancelled.
SORTS = {
    "timed": ({"time_limit": 3}, "finished"),
    "counted": ({"generations": 12, "seed": 1, "cooperation": Cooperation(archipelagos=3)}, "finished"),
    "solvable": ({"time_limit": 1e4, "tolerance": 0.5}, "solved"),
    "in parts": ({"time_limit": 2, "parts": 3}, "finished"),
    "deadly in parts": ({"fault": "crash", "parts": 3, "time_limit": 1e3}, "failed"),
    "endless": ({"time_limit": 1e6}, None),
    "raising": ({"fault": "breeding"}, "failed"),
    "raising at last": ({"time_limit": 0.5, "fault": "concluding"}, "failed"),
    "deadly": ({"fault": "crash"}, "failed"),
}
ODDS = [4, 3, 3, 4, 0.2, 2, 1, 1, 0.5]


def user(world, job, sort, kept, long_turns):
    """One user's dealings with one job. It checks all that a client can see."""
    options, outcome = SORTS[sort]
    submit, content = submission(job, **{"seed": world.random.randrange(1000), **options})
    yield world.random.uniform(0, STORM_SECONDS / 2)
    while isinstance(seen := (yield submit), Wanted):
        assert (yield PutChunk(blob=submit.spec.data, index=0, content=bytes(content))) == Done()

    if outcome is None or world.random.random() < 0.25:
        yield world.random.uniform(0, 6)
        seen = yield Cancel(job=job)
        assert seen.status == "cancelled" or (seen.ended and seen.status == outcome)
        outcome = seen.status
    while not seen.ended:
        if world.random.random() < 0.2:
            assert (yield RefreshInterim(job=job)) == Done()
        earlier, seen = seen, (yield GetProgress(job=job, wait=1))
        assert seen.evaluations >= earlier.evaluations or long_turns  # whose bulletins are not stored
        assert seen.status == "cancelled" or earlier.status != "cancelled"

    ending = yield GetResult(job=job)
    chunk = (yield GetChunk(blob=ending.findings, index=0)) if ending.findings else None
    check(Result.of(ending.summary, chunk and chunk.content), outcome, sort, long_turns)
    yield world.random.uniform(0, 5)
    assert (yield GetResult(job=job)) == ending
    if world.random.random() < 0.3:
        assert (yield Delete(job=job)) == Done()
        assert isinstance((yield GetProgress(job=job)), Refused)
    else:
        kept.add(job)


def check(result, outcome, sort, long_turns):
    assert result.status == outcome, result.failure
    assert result.failure or outcome != "failed"
    assert result.findings or outcome in ("failed", "cancelled")
    if "in parts" not in sort:
        reported = sum(island.evaluations for island in result.islands)  # each turn once
        assert result.evaluations == reported or (long_turns and result.evaluations > reported)
        if result.findings and result.improvements:
            assert result.error <= min(best.error for best in result.improvements) * (1 + 1e-9)
    if (sort, outcome) == ("counted", "finished"):  # the same on any workers, and through any fault
        expected = undisturbed_counted_job()
        assert (result.islands, result.error) == (expected.islands, expected.improvements[-1].error)
    if (sort, outcome) == ("timed", "finished"):
        assert result.seconds >= 0.9 * SORTS[sort][0]["time_limit"]


@cache
def undisturbed_counted_job():
    world, ended = World(0), []

    def script():
        submit, content = submission("a", **SORTS["counted"][0])
        yield PutChunk(blob=submit.spec.data, index=0, content=bytes(content))
        while not (yield submit).ended:
            yield 1
        ended.append((yield GetResult(job="a")).summary)

    cluster = Cluster(world, [1])
    Caller(world, USER, script())
    world.run(CALM_SECONDS, until=lambda: ended)
    cluster.disk.close()
    return ended[0]


def strike(cluster):
    world, draw = cluster.world, cluster.world.random
    everyone = [*cluster.services.values(), *cluster.living_workers()]
    victim, seconds = draw.choice(everyone), draw.choice([0.5, 2, 6, 14])
    match draw.choice(["kill", "kill", "freeze", "cut", "leave", "broker", "disk"]):
        case "kill":
            cluster.kill(victim, seconds)
        case "freeze":
            victim.frozen_until = world.now + seconds
        case "cut":
            victim.cut_until = world.now + seconds
        case "leave" if cluster.living_workers():
            cluster.replace(draw.choice(cluster.living_workers()))
        case "broker":
            for process in everyone:
                process.cut_until = world.now + seconds + draw.random()
        case "disk":
            cluster.disk.full = True
            world.after(seconds, setattr, cluster.disk, "full", False)


def play(seed, long_turns):
    world = World(seed)
    draw = world.random
    cluster = Cluster(world, [draw.choice([1, 1, 2, 4]) for _ in range(draw.randint(1, 3))])
    world.loss, world.doubling, world.lateness = (draw.choice([0, 0.05, 0.2]) for _ in range(3))
    for _ in range(draw.randint(1, 6)):
        world.after(draw.uniform(0, STORM_SECONDS), strike, cluster)
    kept = set()
    sorts = draw.choices(list(SORTS), ODDS, k=draw.randint(1, 4))
    users = [
        Caller(world, USER, user(world, f"job{n}", sort, kept, long_turns)) for n, sort in enumerate(sorts)
    ]
    world.run(STORM_SECONDS)
    world.loss = world.doubling = world.lateness = 0
    world.run(CALM_SECONDS, until=lambda: all(one.done for one in users))
    assert all(one.done for one in users), "a job never ended"

    world.run(18)  # the latest messages arrive, and must change nothing
    Caller(world, USER, audit := list_jobs(listed := []))
    world.run(20, until=lambda: audit.gi_frame is None)
    assert {job.id for job in listed} == kept
    assert all(job.ended for job in listed)
    assert set(cluster.disk.endings.values()) == {1}
    assert not any(worker.running for worker in cluster.living_workers())
    assert not any(worker.alive and worker.leaving for worker in cluster.workers)
    cluster.disk.close()


def list_jobs(into):
    into += (yield ListJobs()).jobs


@pytest.mark.parametrize(
    "seeds", [range(100), pytest.param(range(100, 1100), marks=pytest.mark.slow)], ids=["some", "thousand"]
)
def test_the_promise_holds(seeds, caplog, monkeypatch):
    for seed in seeds:
        long_turns = seed % 3 == 0  # as if each worker were one of hundreds
        monkeypatch.setattr(scheduler, "CHECKPOINTS_PER_SECOND", 0.5 if long_turns else 1e9)
        monkeypatch.setattr(scheduler, "HEARTBEATS_PER_SECOND", 1 if long_turns else 300)
        try:
            play(seed, long_turns)
            errors = {record.getMessage() for record in caplog.records if record.levelno >= logging.ERROR}
            assert all("disk is full" in error for error in errors), errors
        except Exception as error:
            error.add_note(f"in the schedule of seed {seed}")
            raise
        caplog.clear()
