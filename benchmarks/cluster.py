"""How a cluster responds and how far it scales: `python -m benchmarks.cluster [PART]...`.

It starts the Compose project under a name and a port of its own. The parts are latency, cancel, death,
throughput, and simulation, which checks `benchmarks/simulated.py` against two real workers.
"""

import sys
import time
from collections.abc import Callable

import numpy as np

import skerry
from benchmarks import formula_hard, lsystem_hard
from benchmarks.simulated import LATENCY, simulate, warm_up
from skerry.client import JobHandle
from tests.cluster.project import Project, wait_for_workers

ENDLESS = 3600
SEARCH_SECONDS = 10


def easy_job(seed: int) -> skerry.FormulaJob:
    x = np.random.default_rng(seed).uniform(1, 5, 100)  # new data each time, so that it must travel
    return skerry.FormulaJob(data={"x": x, "y": 2 * x**1.5}, target="y", seed=seed)


def hard_job(seconds: float) -> skerry.FormulaJob:
    rng = np.random.default_rng(0)
    a, b, c = rng.uniform(1, 5, (3, 200))
    y = a * np.sin(b) / (1 + c**2) + rng.normal(0, 0.01, 200)
    return skerry.FormulaJob(data={"a": a, "b": b, "c": c, "y": y}, target="y", time_limit=seconds)


def wait(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.005)


def shared_job(client: skerry.Client) -> JobHandle:
    job = client.submit(hard_job(ENDLESS))
    wait(lambda: job.progress().workers == 2 and job.progress().seconds > 2)
    return job


def tell(what: str, seconds: list[float], target: float) -> None:
    figures = f"median {np.median(seconds):.3f} s, worst {max(seconds):.3f} s of {len(seconds)}"
    print(f"{what}: {figures} (target {target} s)")


def latency(project: Project, client: skerry.Client) -> None:
    seconds = []
    for seed in range(30):
        job, start = easy_job(seed), time.perf_counter()
        assert client.submit(job).result().status == "solved"
        seconds.append(time.perf_counter() - start)
    tell("An easy job, from submit to result", seconds, 0.3)


def cancel(project: Project, client: skerry.Client) -> None:
    seconds = []
    for _ in range(5):
        job, start = shared_job(client), time.perf_counter()
        job.cancel()
        job.result().found()
        wait(lambda: not any(worker.jobs for worker in client.workers()))
        seconds.append(time.perf_counter() - start)
    tell("A cancel, until both workers are idle and the result is in", seconds, 1)


def death(project: Project, client: skerry.Client) -> None:
    seconds = []
    for _ in range(3):
        job, victim, start = shared_job(client), project.container("worker"), time.perf_counter()
        victim.kill()
        wait_for_workers(client, 1)
        # The survivor's next report is answered with the islands that have been idle longest.
        before = job.progress().evaluations
        wait(lambda job=job, before=before: job.progress().evaluations > before)
        seconds.append(time.perf_counter() - start)
        job.cancel()
        victim.start()
        wait_for_workers(client, 2)
    tell("A dead worker, until its islands run again", seconds, 20)


def throughput(project: Project, client: skerry.Client) -> None:
    def rate(through: skerry.Client) -> str:
        through.submit(hard_job(1)).result()
        result = through.submit(hard_job(SEARCH_SECONDS)).result()
        return f"{result.evaluations / result.seconds:,.0f}"

    print("\n| workers | embedded, candidates/s | over the broker |\n| --- | --- | --- |")
    for workers in (1, 2):
        project.scale(workers)
        wait_for_workers(client, workers)
        with skerry.Client(workers=workers) as embedded:
            print(f"| {workers} | {rate(embedded)} | {rate(client)} |")


def simulation(project: Project, client: skerry.Client) -> None:
    """An L-system search does the same work at every run, so its time compares sharply."""
    project.scale(2)
    wait_for_workers(client, 2)
    start = time.perf_counter()
    for _ in range(100):
        client.workers()
    hop = (time.perf_counter() - start) / 100 / 3  # to the user agent, to the cluster agent and back
    print("\n| | real | simulated |\n| --- | --- | --- |")
    print(f"| ms for a message | {hop * 1e3:.2f} | {LATENCY * 1e3} |")

    trial = lsystem_hard.trial(lsystem_hard.HARD[0])
    client.submit(trial.job(time_limit=1)).result()
    job, start = client.submit(trial.job(time_limit=ENDLESS)), time.perf_counter()
    next(progress for progress in job.watch() if progress.best and trial.promising(progress.best))
    seconds = time.perf_counter() - start
    job.cancel()
    warm_up("lsystem")
    print(f"| s to an L-system | {seconds:.1f} | {simulate(trial, 2, time_limit=ENDLESS).found_after:.1f} |")

    trial = formula_hard.trial(formula_hard.HARD[0])
    real = client.submit(trial.job(time_limit=SEARCH_SECONDS)).result()
    warm_up("formula")
    simulated = simulate(trial, 2, time_limit=SEARCH_SECONDS)
    rates = real.evaluations / 2 / real.seconds, simulated.evaluations / simulated.seconds
    print(f"| formulas a second, for one worker | {rates[0]:,.0f} | {rates[1]:,.0f} |")


PARTS = {part.__name__: part for part in (latency, cancel, death, throughput, simulation)}


def main() -> None:
    parts = [PARTS[name] for name in sys.argv[1:] or PARTS]
    with Project() as project, skerry.Client(project.url) as client:
        project.scale(2)
        wait_for_workers(client, 2)
        client.submit(hard_job(2)).result()  # both workers load their kernels
        for part in parts:
            part(project, client)


if __name__ == "__main__":
    main()
