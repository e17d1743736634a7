"""A seed with `generations` gives one result, for every sort of job, on any workers and through kills."""

import pytest

from skerry.preparing import prepare
from skerry_shared.protocol.messages.blobs import Blob, GetChunk, PutChunk
from skerry_shared.protocol.messages.commands import GetProgress, GetResult, JobSpec, Submit
from skerry_shared.protocol.messages.envelope import CLUSTER, USER
from skerry_shared.protocol.results import Result
from tests.cluster.samples import SORTS, answer, small_job
from tests.simulation.cluster import Cluster
from tests.simulation.world import Caller, World

KILL_SECONDS = 4.0


def run(job, workers, *, kills):
    """Each worker has caches of its own. The kills strike a busy worker and the cluster agent in turn."""
    world, results = World(workers), []
    cluster = Cluster(world, [1] * workers)

    def user():
        content = job.data.pack()
        yield PutChunk(blob=Blob.of(content), index=0, content=bytes(content))
        yield Submit(job="a", spec=JobSpec.of(job, Blob.of(content)))
        while not (yield GetProgress(job="a", wait=0.5)).ended:
            pass
        ending = yield GetResult(job="a")
        assert ending.findings, ending.summary.failure
        results.append(Result.of(ending.summary, (yield GetChunk(blob=ending.findings, index=0)).content))

    def killer():
        for _ in range(kills):
            while not (busy := [worker for worker in cluster.living_workers() if worker.running]):
                yield 0.05
            cluster.kill(world.random.choice(busy))
            yield world.random.uniform(0, KILL_SECONDS)
            cluster.kill(cluster.services[CLUSTER])
            yield world.random.uniform(0, KILL_SECONDS)

    Caller(world, USER, user())
    Caller(world, USER, killer())
    world.run(3600, until=lambda: results)
    cluster.disk.close()
    assert not kills or not all(worker.alive for worker in cluster.workers)
    return answer(results[0])


@pytest.mark.slow
@pytest.mark.parametrize(("sort", "archipelagos"), [*((sort, 2) for sort in SORTS), ("formula", 20)])
def test_one_two_and_fifty_workers_agree(sort, archipelagos):
    job = prepare(small_job(sort, generations=4, cooperation={"archipelagos": archipelagos})).job
    alone = run(job, 1, kills=0)
    assert alone["status"] in ("solved", "finished")
    assert run(job, 2, kills=3) == alone
    assert run(job, 50, kills=3) == alone
