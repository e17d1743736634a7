import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import skerry
from skerry.client import run
from skerry_shared.errors import JobFailedError
from skerry_shared.protocol.results import Result
from tests.toy import LineJob, line_job


@pytest.fixture(scope="module")
def client():
    with skerry.Client(workers=2) as shared:
        yield shared


def until(job, reached):
    return next(progress for progress in job.watch(timeout=60) if reached(progress))


def test_a_new_kind_of_model_runs_through_unchanged_agents(client):
    job = client.submit(line_job(tolerance=1e-9, time_limit=600))
    result = client.job(job.id).result(timeout=60)
    assert (result.status, job.status()) == ("solved", "solved")
    assert (result.slope, result.intercept) == pytest.approx((3, -2))
    assert result.to_dict()["slope"] == result.slope
    assert result.winner == result.improvements[-1].island
    assert result.evaluations == sum(island.evaluations for island in result.islands)


def test_workers_share_a_job_and_a_cancel_keeps_the_best(client):
    job = client.submit(line_job(time_limit=600))
    until(job, lambda progress: progress.workers == 2 and progress.best)
    with pytest.raises(TimeoutError):
        job.result(timeout=0.01)
    with pytest.raises(skerry.InputError, match="cancel it first"):
        job.delete()
    assert job.cancel().status == "cancelled"
    result = job.result(timeout=60)
    assert (result.status, result.workers) == ("cancelled", 2)
    assert result.error <= result.improvements[-1].error


def test_a_time_limit_ends_the_job(client):
    result = client.submit(line_job(time_limit=0.3)).result(timeout=60)
    assert result.status == "finished"
    assert result.seconds > 0.25


@pytest.mark.parametrize("migration", ["bank", "ring", "free", "none"])
def test_one_worker_a_seed_and_generations_give_the_same_search(migration):
    job = line_job(generations=120, seed=3, cooperation={"migration": migration})
    first, second = run(job, workers=1), run(job, workers=1)
    assert first.islands == second.islands
    assert [island.generations for island in first.islands] == [120, 120]
    assert (first.islands[1].immigrants > 0) == (migration != "none")
    assert run(job.model_copy(update={"seed": 4}), workers=1).islands != first.islands


@pytest.mark.parametrize("fault", ["breeding", "concluding"])
def test_a_failing_job_says_why_and_harms_no_other(client, fault):
    failing, sound = (
        client.submit(line_job(fault=fault, generations=3)),
        client.submit(line_job(generations=3)),
    )
    result = failing.result(timeout=60)
    assert result.status == "failed"
    with pytest.raises(JobFailedError, match=f"asked to fail while {fault}"):
        result.raise_if_failed()
    assert sound.result(timeout=60).status == "finished"


def test_a_job_goes_on_from_the_cluster_or_from_a_saved_result(client):
    first = client.submit(line_job(generations=5, seed=0)).result(timeout=60)
    saved = Result.from_json(first.to_json())
    for job in (client.resume(first.id, generations=2), client.resume(saved, line_job().data, generations=2)):
        result = job.result(timeout=60)
        assert result.improvements[0].error == pytest.approx(first.error)
        assert result.error <= first.error


def test_a_deleted_job_is_gone(client):
    job = client.submit(line_job(generations=1))
    job.result(timeout=60)
    assert job.id in [listed.id for listed in client.jobs()]
    job.delete()
    assert job.id not in [listed.id for listed in client.jobs()]
    with pytest.raises(skerry.InputError, match="has no job"):
        job.status()


def test_data_of_several_chunks_arrives_whole(client):
    x = np.linspace(0, 1, 200_000)
    result = client.submit(LineJob(data={"x": x, "y": x * x}, generations=1)).result(timeout=60)
    assert result.error == pytest.approx(np.sqrt(np.mean((result.slope * x + result.intercept - x * x) ** 2)))


def test_threads_can_share_a_client(client):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: client.submit(line_job(generations=n)).result(60), range(1, 9)))
    assert [result.islands[0].generations for result in results] == list(range(1, 9))


def test_closing_leaves_no_thread():
    before = set(threading.enumerate())
    with skerry.Client(workers=2) as client:
        until(client.submit(line_job(time_limit=600)), lambda progress: progress.workers)
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
    assert set(threading.enumerate()) <= before
    with pytest.raises(skerry.SkerryError, match="closed"):
        client.jobs()
