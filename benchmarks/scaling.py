"""Seconds to a right answer on 1, 16 and 64 workers, for problems that take one core minutes.

    python -m benchmarks.scaling formula dynamics lsystem
    python -m benchmarks.scaling formula --clusters 16 16-isolated --cases 3 8

The clusters are simulated (see `benchmarks/simulated.py`), so a run costs the time of all its workers.
"""

import argparse
import importlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.simulated import Trial, simulate, warm_up

PATIENCE = 2.5  # isolated islands get this many times as long as cooperating ones took


class Run(NamedTuple):
    seconds: float
    right: bool  # by then

    def __str__(self) -> str:
        return f"{'' if self.right else 'over '}{self.seconds:.3g}"


def runs_of(trial: Trial, clusters: list[str], worker_seconds: float, seed: int) -> Iterator[Run]:
    taken: dict[str, float] = {}
    for cluster in clusters:
        workers, _, isolated = cluster.partition("-")
        seconds = PATIENCE * taken[workers] if workers in taken else worker_seconds / int(workers)
        cooperation = {"migration": "none"} if isolated else {}
        outcome = simulate(trial, int(workers), time_limit=seconds, cooperation=cooperation, seed=seed)
        right = bool(trial.score(outcome.findings))
        taken[cluster] = outcome.found_after if right else outcome.seconds
        yield Run(taken[cluster], right)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="+", choices=["formula", "dynamics", "lsystem"])
    parser.add_argument("--clusters", nargs="+", default=["1", "16", "16-isolated", "64"])
    parser.add_argument("--cases", nargs="+", type=int, help="by default, those of the hard suite")
    parser.add_argument("--worker-seconds", type=float, default=600, help="the most for one run")
    parser.add_argument("--seed", type=int, default=1000, help="not the one that chose the cases")
    options = parser.parse_args()
    for kind in options.kinds:
        suite, rows = importlib.import_module(f"benchmarks.{kind}_hard"), []
        warm_up(kind)
        print(f"\n| {kind} | {' | '.join(options.clusters)} |\n|{' --- |' * (1 + len(options.clusters))}")
        for number in options.cases or suite.HARD:
            print(f"| {number} |", end="", flush=True)
            rows.append([])
            with threadpool_limits(1):
                for run in runs_of(
                    suite.trial(number), options.clusters, options.worker_seconds, options.seed
                ):
                    print(f" {run} |", end="", flush=True)
                    rows[-1].append(math.log(run.seconds))
            print()
        print(f"| geometric mean | {' | '.join(f'{mean:.3g}' for mean in np.exp(np.mean(rows, axis=0)))} |")


if __name__ == "__main__":
    main()
