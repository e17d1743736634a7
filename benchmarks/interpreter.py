"""Python's interpreter lock, and what worker processes gain and cost.

    python -m benchmarks.interpreter [KIND]...    two workers as threads and as processes, beside one
    python -m benchmarks.interpreter --crowd 64   that many workers, however few the cores

The lock is sampled by py-spy (in the `benchmarks` extra), which needs the right to read another process.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil

import skerry
from benchmarks import forecast_cases
from skerry.client import run
from skerry_agents.worker.processes import pool
from skerry_agents.worker.processes.pipe import Pipe, Tag

KINDS = ("formula", "fit", "forecast", "lsystem", "dynamics", "many-series", "discover")
SECONDS = 3
SAMPLES_A_SECOND = 200


def hard_job(kind, seconds):
    """A job that spends its budget. Many series are a fixed task, mostly of forecasting."""
    rng = np.random.default_rng(0)
    budget = {"time_limit": seconds, "tolerance": 0, "seed": 0}
    X = rng.uniform(1, 5, (1000, 3))
    law = np.column_stack([X, X[:, 0] * np.sin(X[:, 1]) / (1 + X[:, 2] ** 2) + rng.normal(0, 0.01, 1000)])
    match kind:
        case "formula":
            return skerry.FormulaJob(data=law, target="x3", **budget)
        case "fit":
            return skerry.FitJob(data=law, target="x3", model="a*sin(b*x0 + c)*sin(d*x1)/(e + x2)", **budget)
        case "lsystem":
            return skerry.LSystemJob(data=rng.integers(-2, 3, 600).cumsum(), **budget)
        case "dynamics":
            t = np.linspace(0, 30, 600)
            x, y = np.array([np.sin(t) ** 3, np.cos(t + np.sin(t))]) + rng.normal(0, 0.02, (2, 600))
            return skerry.DynamicsJob(data={"t": t, "x": x, "y": y}, time="t", **budget)
        case "many-series":
            series, months = np.divmod(np.arange(100 * int(3_000 * min(seconds, SECONDS))), 100)
            y = 50 + np.sin(np.pi * months / 6 + series) + rng.normal(0, 0.3, len(months))
            table = {"id": series, "month": months, "y": y}
            return skerry.ForecastJob(data=table, id="id", time="month", horizon=12, generations=1)
    job = {"forecast": skerry.ForecastJob, "discover": skerry.DiscoverJob}[kind]
    return job(data=next(forecast_cases.cases("noisy")).history, column="x0", horizon=300, **budget)


def locked_share(kind):
    command = [sys.executable, "-m", __spec__.name, "--sampled", kind]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as search, tempfile.NamedTemporaryFile("r") as out:
        search.stdout.readline()
        spy = [Path(sys.executable).with_name("py-spy"), "record", "--gil", "--format=raw", "--nonblocking"]
        spy += [f"--pid={search.pid}", f"--rate={SAMPLES_A_SECOND}", f"--duration={SECONDS}"]
        try:
            subprocess.run([*spy, "--output", out.name], capture_output=True, check=True)
        finally:
            search.terminate()
        return sum(int(line.rpartition(" ")[2]) for line in out) / (SECONDS * SAMPLES_A_SECOND)


def be_sampled(kind):
    run(hard_job(kind, 0.5), workers=1)
    with skerry.Client(workers=1) as client:
        while True:
            job = client.submit(hard_job(kind, SECONDS))
            print("ready", flush=True)
            job.result()


def cpu_seconds():
    """Of this process, and of its children."""
    children = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return np.array([time.process_time(), children])


def in_full_swing(client, kind, workers):
    """A long job, once all the workers have joined."""
    job = client.submit(hard_job(kind, 3600))
    while len(client.workers()) < workers:
        time.sleep(0.1)
    return job


@contextmanager
def warm_client(kind, workers, processes):
    rule = {"MOST_THREADS": 1, "START_SECONDS": 0} if processes else {"START_SECONDS": math.inf}
    with patch.multiple(pool, **rule), skerry.Client(workers=workers) as client:
        in_full_swing(client, kind, workers).cancel()
        client.submit(hard_job(kind, 0.5)).result()
        yield client


def measured(kind, workers, processes=False):
    """Candidates a second, and the CPU seconds of this process and of its children."""
    with warm_client(kind, workers, processes) as client:
        job = client.submit(hard_job(kind, SECONDS))
        start, used = time.perf_counter(), cpu_seconds()
        *_, last = job.watch()
        return last.evaluations / (time.perf_counter() - start), *(cpu_seconds() - used)


def compare(kinds):
    print("| kind | lock held | 2 threads over 1 | 2 processes over 1 | parent's CPU for a worker's second |")
    print(f"|{' --- |' * 5}")
    for kind in kinds:
        (one, *_), (threads, *_) = measured(kind, 1), measured(kind, 2)
        processes, parent, children = measured(kind, 2, processes=True)
        cells = f"{locked_share(kind):.0%} | {threads / one:.2f} | {processes / one:.2f}"
        print(f"| {kind} | {cells} | {parent / children:.1%} |", flush=True)


def crowd(workers, kind, seconds=12):
    """Turns and messages go by the clock, so their cost to the parent shows even where cores are few."""
    with skerry.Client(workers=workers) as client:
        job = in_full_swing(client, kind, workers)
        children = psutil.Process().children()
        while any(not worker.evaluations for worker in client.workers()):
            time.sleep(0.5)
        start_up = cpu_seconds()[1] / len(children)
        start, used = time.perf_counter(), cpu_seconds()
        with patch.object(Pipe, "send", autospec=True, side_effect=Pipe.send) as sent:
            time.sleep(seconds)
        parent, others = (cpu_seconds() - used) / (time.perf_counter() - start)
        rates = Counter(call.args[1] for call in sent.call_args_list)
        busy = sum(worker.busy for worker in client.workers())
        megabytes = [process.memory_full_info().pss / 2**20 for process in (psutil.Process(), *children)]
        job.cancel()
        result = job.result()
    print(f"{kind}: {result.workers} workers, {busy} busy, in {len(children)} processes; {result.status}")
    print(f"a child's CPU up to its first report: {start_up:.2f} s")
    turns, messages = (rates[tag] / seconds for tag in (Tag.TURN, Tag.MESSAGE))
    print(f"to the children, in a second: {turns:.1f} turns and {messages:.1f} messages")
    print(f"cores: {parent:.2f} for the parent, {others:.2f} for its children")
    print(f"memory: {megabytes[0]:.0f} MB for the parent, {np.mean(megabytes[1:]):.0f} MB for each child")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="*", metavar="|".join(KINDS))
    parser.add_argument("--crowd", type=int, metavar="WORKERS")
    parser.add_argument("--sampled", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.sampled:
        be_sampled(arguments.sampled)
    elif arguments.crowd:
        crowd(arguments.crowd, next(iter(arguments.kinds), "formula"))
    else:
        compare(arguments.kinds or KINDS)


if __name__ == "__main__":
    main()
