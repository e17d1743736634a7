"""The promise, on real containers: whatever is killed, frozen or cut off, every accepted job ends once."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.project import AGENTS, SERVICES, vitals, wait_for_workers
from tests.cluster.samples import SORTS, answer, small_jobs
from tests.containers import eventually
from tests.toy import line_job

pytestmark = pytest.mark.docker

AT_ONCE = 4
LONG_OUTAGE = 22  # seconds; past the lease and the heartbeat


def kill(project, container, seconds):
    container.kill()
    time.sleep(seconds)
    container.start()  # Docker takes a kill through its own API for a wish, and restarts nothing


def freeze(project, container, seconds):
    container.pause()
    time.sleep(seconds)
    container.unpause()


def cut_off(project, container, seconds):
    project.network.disconnect(container)
    time.sleep(seconds)
    project.network.connect(container, aliases=[container.labels["com.docker.compose.service"]])


def erase(project, container, seconds):
    container.remove(force=True, v=True)
    time.sleep(seconds)
    project.compose("up", "--detach", "--no-deps", "rabbitmq")


EVERY_FAULT = [*itertools.product([kill, freeze, cut_off], SERVICES), (erase, "rabbitmq")]


def follow(client, job, cancel_after):
    handle = client.submit(job)
    allowed = {"solved", "finished"}
    if cancel_after is not None:
        time.sleep(cancel_after)
        seen = handle.cancel()
        assert seen.status == "cancelled" or (seen.ended and seen.status in allowed)
        allowed = {seen.status}
    result = handle.result(1800)
    assert result.status in allowed, result.failure
    assert result.findings or result.status == "cancelled"
    if result.islands and len(result.islands) < 256:
        assert result.evaluations == sum(island.evaluations for island in result.islands)  # each turn once
    return result


def weather(project, client, faults, outages):
    """Submit a job with each fault, and check them all once the faults are over."""
    draw = random.Random(0)
    earlier = {job.id for job in client.jobs()}
    slots = threading.Semaphore(AT_ONCE)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        futures = []
        for (fault, service), job in zip(faults, small_jobs(time_limit=1.5), strict=False):
            slots.acquire()  # so that the cluster has come back to life before it is struck again
            futures.append(pool.submit(follow, client, job, draw.choice([None, None, None, 0.1, 1.5])))
            futures[-1].add_done_callback(lambda _: slots.release())
            time.sleep(draw.uniform(0, 1))
            fault(project, draw.choice(project.containers(service)), draw.choice(outages))
        results = [future.result() for future in futures]

    wait_for_workers(client, 2)
    listed = [job for job in client.jobs() if job.id not in earlier]
    assert {job.id: job.status for job in listed} == {result.id: result.status for result in results}
    for result in results:
        assert client.job(result.id).result(120).to_json() == result.to_json()
    eventually(lambda: all(one.health == "healthy" for name in SERVICES for one in project.containers(name)))
    assert project.password not in project.logs()


def test_each_service_struck_once(project, client):
    faults = [
        (kill, "worker"),
        (kill, "cluster"),
        (cut_off, "user"),
        (freeze, "migration"),
        (freeze, "worker"),
    ]
    weather(project, client, [*faults, (erase, "rabbitmq")], outages=[1])


@pytest.mark.slow
def test_a_hundred_jobs_through_a_hundred_faults(project, client):
    faults = (EVERY_FAULT * 7)[:100]
    random.Random(0).shuffle(faults)
    weather(project, client, faults, outages=[0.5, 1, 1, 2, 2, 3, 5, LONG_OUTAGE])


@pytest.mark.slow
def test_a_seed_gives_the_same_result_through_kills(project, client):
    budget = {"generations": 4, "cooperation": {"archipelagos": 2}}
    victims = itertools.cycle(["worker", "cluster", "worker", "rabbitmq"])
    for job in itertools.islice(small_jobs(**budget), len(SORTS)):
        undisturbed = answer(client.submit(job).result(600))
        handle = client.submit(job)
        kill(project, project.container(next(victims)), 0)
        assert answer(handle.result(600)) == undisturbed


@pytest.mark.slow
def test_a_soak_leaves_nothing_behind(project, client):
    def run(count):
        with ThreadPoolExecutor(AT_ONCE) as pool:
            for status in pool.map(
                lambda job: client.submit(job).result(600).status, itertools.islice(jobs, count)
            ):
                assert status in ("solved", "finished")
        return {
            one.name: vitals(one) for agent in AGENTS for one in project.containers(agent)
        }, project.queues()

    for job in itertools.islice(small_jobs(time_limit=1), len(SORTS)):  # both workers load all kernels
        client.submit(job).result(600)
    real = small_jobs(time_limit=0.05)  # one job in ten; the toy kind costs the agents as much, and less time
    jobs = (line_job(generations=2, seed=seed) if seed % 10 else next(real) for seed in itertools.count())
    early, early_queues = run(500)
    late, late_queues = run(1500)
    print(early, late, sep="\n")
    assert sorted(late_queues) == sorted(early_queues)
    for name, before in early.items():
        assert late[name]["threads"] == before["threads"], name
        assert late[name]["megabytes"] < 1.1 * before["megabytes"], name
