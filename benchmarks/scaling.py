"""Seconds to a right answer on 1, 16 and 64 workers, for problems that take one core minutes.

    python -m benchmarks.scaling formula dynamics lsystem
    python -m benchmarks.scaling formula --clusters 16 16-isolated --cases 3 8

The clusters are simulated (see `benchmarks/simulated.py`), so a run costs the time of all its workers.
"""

import argparse
import importlib
import math

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.simulated import Trial, simulate, warm_up


def seconds_to_answer(trial: Trial, cluster: str, worker_seconds: float, seed: int) -> tuple[float, bool]:
    """The time, and whether the answer was right by then."""
    workers, _, isolated = cluster.partition("-")
    cooperation = {"migration": "none"} if isolated else {}
    seconds = worker_seconds / int(workers)
    outcome = simulate(trial, int(workers), time_limit=seconds, cooperation=cooperation, seed=seed)
    right = bool(trial.score(outcome.findings))
    return outcome.found_after if right else outcome.seconds, right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="+", choices=["formula", "dynamics", "lsystem"])
    parser.add_argument("--clusters", nargs="+", default=["1", "16", "64", "16-isolated"])
    parser.add_argument("--cases", nargs="+", type=int, help="by default, those of the hard suite")
    parser.add_argument("--worker-seconds", type=float, default=600, help="the most for one run")
    parser.add_argument("--seed", type=int, default=1000, help="not the one that chose the cases")
    options = parser.parse_args()
    for kind in options.kinds:
        suite, rows = importlib.import_module(f"benchmarks.{kind}_hard"), []
        warm_up(kind)
        print(f"\n| {kind} | {' | '.join(options.clusters)} |\n|{' --- |' * (1 + len(options.clusters))}")
        for number in options.cases or suite.HARD:
            with threadpool_limits(1):
                runs = [
                    seconds_to_answer(suite.trial(number), cluster, options.worker_seconds, options.seed)
                    for cluster in options.clusters
                ]
            cells = [f"{'' if right else 'over '}{seconds:.3g}" for seconds, right in runs]
            print(f"| {number} | {' | '.join(cells)} |", flush=True)
            rows.append([math.log(seconds) for seconds, _ in runs])
        print(f"| geometric mean | {' | '.join(f'{mean:.3g}' for mean in np.exp(np.mean(rows, axis=0)))} |")


if __name__ == "__main__":
    main()
