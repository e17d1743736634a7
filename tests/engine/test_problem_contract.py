"""What the engine needs of every kind of model, checked on each kind's own warm_up_jobs."""

from unittest.mock import patch

import numpy as np
import pytest

from skerry.client import Client, run
from skerry.preparing import prepare
from skerry_agents.problems import PROBLEMS, problem_class
from skerry_agents.problems.contract import SearchProblem
from skerry_agents.worker.islands.island import Island, new_archipelago
from skerry_agents.worker.job_cache import LoadedJob
from skerry_agents.worker.processes import pool
from skerry_shared.evolution.island_settings import Cooperation
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.share import Share
from skerry_shared.protocol.results import Result
from tests.toy import line_job

SEARCHED = [kind for kind in PROBLEMS if issubclass(problem_class(kind), SearchProblem)]


def warm_up_jobs(kind):
    return [job.model_copy(update={"seed": 5}) for job in problem_class(kind).warm_up_jobs()]


def loaded_jobs(kind):
    for rehearsal in warm_up_jobs(kind):
        job = prepare(rehearsal).job
        yield LoadedJob(job, problem_class(kind).of(job, job.data))


@pytest.mark.parametrize("kind", PROBLEMS)
def test_a_seed_fixes_the_model_whatever_ran_before_and_the_result_reads_back(kind):
    for job in warm_up_jobs(kind):
        with Client(workers=1) as client:
            first, second = client.submit(job).result(), client.submit(job).result()
        assert first.status in ("solved", "finished"), first.failure
        assert first.findings.model_dump_json() == second.findings.model_dump_json()
        assert first.evaluations == second.evaluations > 0
        assert Result.from_json(first.to_json()).to_json() == first.to_json()


@pytest.fixture(scope="module")
def processes():
    """A client whose turns all run in two child processes."""
    with patch.multiple(pool, MOST_THREADS=1, START_SECONDS=0), Client(workers=2) as client:
        job = client.submit(line_job(time_limit=600))
        next(progress for progress in job.watch(120) if progress.workers == 2)
        job.cancel()
        yield client


@pytest.mark.parametrize("kind", PROBLEMS)
def test_a_seed_and_generations_give_the_same_model_on_any_number_of_workers(kind, processes):
    for job in warm_up_jobs(kind)[:1]:
        job = job.model_copy(update={"cooperation": Cooperation(archipelagos=2)})
        alone, shared = run(job, workers=1), processes.submit(job).result()
        assert alone.found().model_dump_json() == shared.found().model_dump_json()
        assert (alone.islands, alone.evaluations) == (shared.islands, shared.evaluations)


@pytest.mark.parametrize("kind", SEARCHED)
def test_going_on_from_a_result_starts_from_its_best(kind):
    with Client(workers=1) as client:
        first = client.submit(warm_up_jobs(kind)[0]).result()
        second = client.resume(first.id, generations=1, seed=5).result()
    assert second.status in ("solved", "finished"), second.failure
    assert second.improvements[0].error <= 1.05 * first.improvements[-1].error + 1e-9


@pytest.mark.parametrize("kind", SEARCHED)
def test_every_variation_of_every_role_gives_an_island_that_works(kind):
    loaded = next(loaded_jobs(kind))
    for number in range(4):
        for state in new_archipelago(loaded, number):
            assert len(
                Island(state, loaded, np.zeros(1, np.uint8), Share()).searcher.initialise(
                    2, np.random.default_rng(0)
                )
            )


@pytest.mark.parametrize("kind", SEARCHED)
def test_whatever_an_island_makes_passes_the_check_on_arrival(kind):
    for loaded in loaded_jobs(kind):
        assert len(loaded.validated(loaded.initial_solutions.pack())) == len(loaded.initial_solutions) > 0
        for state in new_archipelago(loaded, 1):
            island = Island(state, loaded, np.zeros(1, np.uint8), Share())
            made = island.step(lambda: False) + island.population
            assert len(loaded.validated(made.pack())) == len(made)


@pytest.mark.parametrize("kind", SEARCHED)
def test_damaged_immigrants_are_dropped_or_harmless(kind):
    rng = np.random.default_rng(0)
    for loaded in loaded_jobs(kind):
        for state in new_archipelago(loaded, 0):
            island = Island(state, loaded, np.zeros(1, np.uint8), Share())
            sound = island.step(lambda: False) + loaded.initial_solutions
            copies = sound[rng.integers(len(sound), size=60)]
            for genome in copies.genomes:
                used = np.flatnonzero(genome).max(initial=0) + 1
                genome[rng.integers(used, size=2)] = rng.integers(256, size=2)
            island.receive(loaded.validated(Population.pack(copies)))
            assert np.isfinite(island.step(lambda: False).cost).all()
