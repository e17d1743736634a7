"""What each mechanism of cooperation is worth, and how the search scales: a simulation on CPU clocks.

    python -m benchmarks.cooperation sums laws lsystem paper forecast     the ablation tables
    python -m benchmarks.cooperation scaling                              1, 2 and 3 rules on 1 to 32 workers
    python -m benchmarks.cooperation sums --only full isolated --seeds 8

Every variant meets the same cases and seeds. Intervals are 90%, from a bootstrap over those runs.
An L-system run ends as soon as its best model is right, without the usual search for a shorter one.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import skerry
from benchmarks import forecast_cases, formula_cases, lsystem_cases
from benchmarks.formula_sums import sums
from benchmarks.simulated import Trial, simulate, warm_up

VARIANTS = {
    "full": {},
    "isolated": {"migration": "none"},
    "ring": {"migration": "ring"},
    "no-authority": {"authority": False},
    "no-ageing": {"ageing": False},
    "no-regeneration": {"regeneration": False},
    "no-variety": {"variety": False},
}
HARD_LAW = 19  # nodes: smaller laws fall in the first few steps, however the islands work together
WORKERS = (1, 2, 3, 8, 32)


def formula_trial(case: formula_cases.Case, seed: int) -> Trial:
    X, y = formula_cases.draw(case, seed)
    data = {**dict(zip(case.variables, X.T, strict=True)), "target_": y}
    return Trial(
        partial(skerry.FormulaJob, data=data, target="target_", seed=seed),
        lambda findings: formula_cases.recovered(case, findings.formula),
    )


def law_trials(seed: int) -> Iterator[Trial]:
    for table in ("laws", "mixed", "development"):
        for case in formula_cases.load(Path(__file__).with_name(f"formula_{table}.csv")):
            if formula_cases.size(case, case.formula) >= HARD_LAW:
                yield formula_trial(case, seed)


def sum_trials(seed: int) -> Iterator[Trial]:
    """The search was tuned on the sums of seed 0."""
    return (formula_trial(case, seed) for case in sums(15, seed + 1))


def lsystem_trial(tier: str, number: int, method: str = "auto") -> Trial:
    truth, series = lsystem_cases.make_case(tier, 2000 + number)
    return Trial(
        partial(skerry.LSystemJob, data=np.transpose(series), method=method, seed=number),
        lambda findings: lsystem_cases.recovered(truth, lsystem_cases.Model(**dict(findings.model))),
    )


def lsystem_trials(seed: int) -> Iterator[Trial]:
    for number in range(10 * seed, 10 * seed + 10):
        yield from (lsystem_trial(tier, number) for tier in ("three", "four", "two_full"))


def paper_trials(seed: int) -> Iterator[Trial]:
    return (lsystem_trial("two", number, "paper") for number in range(15 * seed, 15 * seed + 15))


def forecast_trials(seed: int) -> Iterator[Trial]:
    for case in list(forecast_cases.cases("clean"))[seed % 3 :: 3]:
        yield Trial(
            partial(skerry.ForecastJob, data=case.history, column="x0", horizon=len(case.future), seed=seed),
            lambda findings, case=case: forecast_cases.valid_time(case, findings.forecast),
        )


class Suite(NamedTuple):
    kind: str
    trials: Callable[[int], Iterator[Trial]]  # for a seed
    seconds: float


SUITES = {
    "sums": Suite("formula", sum_trials, 8.0),
    "laws": Suite("formula", law_trials, 2.5),
    "lsystem": Suite("lsystem", lsystem_trials, 2.0),
    "paper": Suite("lsystem", paper_trials, 2.0),
    "forecast": Suite("forecast", forecast_trials, 1.0),
}


def with_interval(statistic: Callable[[np.ndarray], float], runs: int, form: str) -> str:
    """`statistic` takes the indices of the runs to count."""
    draws = np.random.default_rng(0).integers(runs, size=(1000, runs))
    low, high = np.quantile([statistic(draw) for draw in draws], [0.05, 0.95], method="nearest")
    return f"{statistic(np.arange(runs)):{form}} ({low:{form}} to {high:{form}})"


def time_to_match(times: np.ndarray, isolated: np.ndarray, runs: np.ndarray) -> float:
    """When as many runs have succeeded as ever do among isolated islands, over the time that those need."""
    count = max(np.isfinite(isolated[runs]).sum(), 1)
    return np.sort(times[runs])[count - 1] / np.sort(isolated[runs])[count - 1]


def ablation(title: str, options: argparse.Namespace) -> None:
    suite = SUITES[title]
    trials = [trial for seed in range(options.seeds) for trial in suite.trials(seed)]
    kind, seconds, runs = suite.kind, options.seconds or suite.seconds, len(trials)
    print(f"\n{title}: {runs} runs of {seconds} s on {options.workers} worker(s)\n")
    columns = ["valid steps"] if kind == "forecast" else ["recovered", "mean s", "time to match isolated"]
    print(f"| variant | {' | '.join(columns)} |\n|{' --- |' * (1 + len(columns))}")
    isolated = None
    for name in dict.fromkeys(["isolated", *options.only]):
        budget = {"time_limit": seconds, "cooperation": VARIANTS[name]}
        outcomes = [
            simulate(trial, options.workers, until_right=kind == "lsystem", **budget) for trial in trials
        ]
        scores = np.array(
            [trial.score(outcome.findings) for trial, outcome in zip(trials, outcomes, strict=True)]
        )
        cells = [with_interval(partial(_mean, scores), runs, ".0f" if kind == "forecast" else ".0%")]
        if kind != "forecast":
            times = np.where(scores, [outcome.found_after for outcome in outcomes], np.inf)
            isolated = times if isolated is None else isolated
            cells.append(with_interval(partial(_mean, np.minimum(times, seconds)), runs, ".2f"))
            cells.append(with_interval(partial(time_to_match, times, isolated), runs, ".2f"))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _mean(values: np.ndarray, runs: np.ndarray) -> float:
    return values[runs].mean()


def scaling(options: argparse.Namespace) -> None:
    print("\n| rules | workers | recovered | mean generations | mean s | mean evaluations, slowest worker |")
    print(f"|{' --- |' * 6}")
    for rules, tier in enumerate(("one", "two", "three"), start=1):
        trials = [lsystem_trial(tier, number) for number in range(5 * options.seeds)]
        for workers in WORKERS:
            outcomes = [simulate(trial, workers, time_limit=options.seconds or 3) for trial in trials]
            right = sum(
                trial.score(outcome.findings) for trial, outcome in zip(trials, outcomes, strict=True)
            )
            means = np.mean([(one.generations, one.seconds, one.evaluations) for one in outcomes], axis=0)
            figures = f"{right} of {len(trials)} | {means[0]:.0f} | {means[1]:.2f} | {means[2]:,.0f}"
            print(f"| {rules} | {workers} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=[*SUITES, "scaling"])
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seconds", type=float)
    options = parser.parse_args()
    with threadpool_limits(1):
        for part in options.parts:
            warm_up("lsystem" if part == "scaling" else SUITES[part].kind)
            scaling(options) if part == "scaling" else ablation(part, options)


if __name__ == "__main__":
    main()
