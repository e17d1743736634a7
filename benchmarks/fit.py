"""Fit curves with no starting values: skerry on one worker beside curve_fit and lmfit's global searches.

    python -m benchmarks.fit --nist nist.json     NIST's nonlinear regression problems, from a JSON file
    python -m benchmarks.fit                      the curves of fit_curves.py
    python -m benchmarks.fit --large              its tables of a million rows
    python -m benchmarks.fit --lmfit differential_evolution ampgo     also these methods of lmfit

docs/benchmarks.md describes the file. A fit counts if its sum of squares is within 1e-4 of the reference:
NIST's certified one, or what SciPy reaches when it starts from the true parameters.

curve_fit starts from its default of ones. lmfit is told more than skerry is: each parameter lies between 0
and ten times its true value. It has the same seconds, of processor time, for as many runs as fit in them.
"""

import argparse
import json
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import curve_fit

from benchmarks.fit_curves import DEVELOPMENT, HELD_OUT, LARGE, Case, drawn
from skerry.client import run
from skerry_agents.problems.fit.problem import FitProblem
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.models.fit.job import FitJob

SLACK, FLOOR = 1e-4, 1e-18
ERROR_SLACK = 1e-3  # three digits
BOX = 10  # times the true value
UNLIMITED = 10**9
HUGE = 1e100  # stands for a residual that is not finite


class Score(NamedTuple):
    skerry: bool
    errors: bool  # whether the standard errors match the certified ones
    scipy: bool
    found: float  # seconds to the last improvement
    ended: float
    scipy_seconds: float


def nist(path: Path) -> Iterator[Case]:
    for problem in json.loads(path.read_text())["problems"]:
        data = {name: np.array(column, float) for name, column in problem["data"].items()}
        rss = problem["rss"] * (1 + SLACK) + FLOOR
        yield Case(
            problem["name"], problem["model"], data, problem["certified"], rss, problem["standard_errors"]
        )


def scipy_rss(case: Case, start: list[float]) -> float:
    formula, target = parse(case.model), case.data["y"]

    def curve(_: object, *values: float) -> np.ndarray:
        return evaluate(formula, case.data | dict(zip(case.truth, values, strict=True)), len(target))

    with warnings.catch_warnings(action="ignore"):
        try:
            values, _ = curve_fit(curve, np.arange(len(target)), target, start)
        except RuntimeError:
            return np.inf
        return float(np.nan_to_num(np.square(curve(None, *values) - target).sum(), nan=np.inf))


def lmfit_reaches(case: Case, method: str, seconds: float, seed: int) -> bool:
    """Whether any run of a global `method`, polished by Levenberg-Marquardt, gets down to the reference."""
    import lmfit

    formula, target = parse(case.model), case.data["y"]
    # It moves shares of each range, since it refuses a range as narrow as 1e-19.
    ranges = {name: (0, BOX * true) if true else (-1, 1) for name, true in case.truth.items()}
    np.random.seed(seed)  # noqa: NPY002 - lmfit's methods draw from the global generator
    rng, deadline = np.random.default_rng(seed), time.process_time() + seconds

    def residuals(parameters: lmfit.Parameters) -> np.ndarray:
        nonlocal least, best
        values = {name: low + (high - low) * parameters[name].value for name, (low, high) in ranges.items()}
        misses = evaluate(formula, case.data | values, len(target)) - target
        misses = np.clip(np.nan_to_num(misses, nan=HUGE), -HUGE, HUGE) / target.std()
        if (rss := misses @ misses * target.var()) < least:
            least, best = rss, parameters.valuesdict()
        return misses

    def boxed(shares: dict[str, float]) -> lmfit.Parameters:
        return lmfit.create_params(**{name: {"value": shares[name], "min": 0, "max": 1} for name in ranges})

    def is_over(*_: object) -> bool:
        return least <= case.rss or time.process_time() > deadline

    while time.process_time() < deadline:
        least, best = np.inf, {name: rng.uniform() for name in ranges}
        with warnings.catch_warnings(action="ignore"):
            with suppress(lmfit.minimizer.AbortFitException):
                lmfit.minimize(residuals, boxed(best), method, iter_cb=is_over, max_nfev=UNLIMITED)
            lmfit.minimize(residuals, boxed(best))
        if least <= case.rss:
            return True
    return False


def sharpened(case: Case) -> Case:
    return replace(case, rss=min(case.rss, scipy_rss(case, list(case.truth.values()))) * (1 + SLACK))


def score(case: Case, seconds: float, seed: int) -> Score:
    result = run(
        FitJob(data=case.data, target="y", model=case.model, time_limit=seconds, seed=seed), workers=1
    )
    certified = case.standard_errors or {}
    errors = [
        abs(result.standard_errors[name] / error - 1) < ERROR_SLACK for name, error in certified.items()
    ]
    started = time.perf_counter()
    peer = scipy_rss(case, [1.0] * len(case.truth))  # its default start
    return Score(
        skerry=result.rss <= case.rss,
        errors=bool(errors) and all(errors),
        scipy=peer <= case.rss,
        found=result.improvements[-1].seconds,
        ended=result.seconds,
        scipy_seconds=time.perf_counter() - started,
    )


def report(title: str, runs: list[tuple[Case, int]], seconds: float, methods: list[str]) -> None:
    print(f"\n{title:<18}{'skerry':>8}{'found':>8}{'ended':>8}{'SciPy':>8}{'took':>8}  lmfit")
    scores, reached = [], Counter()
    for case, seed in runs:
        scores.append(one := score(case, seconds, seed))
        ours, theirs = ("yes" if hit else "NO" for hit in (one.skerry, one.scipy))
        reached.update(hits := [method for method in methods if lmfit_reaches(case, method, seconds, seed)])
        line = f"{case.name:<18}{ours:>8}{one.found:8.2f}{one.ended:8.2f}{theirs:>8}{one.scipy_seconds:8.2f}"
        print(line, *hits, sep="  ", flush=True)
    totals, medians = Score(*np.sum(scores, axis=0)), Score(*np.median(scores, axis=0))
    print(
        f"{title}: skerry {totals.skerry:.0f}/{len(runs)}, SciPy {totals.scipy:.0f}/{len(runs)}; "
        f"skerry's median run finds its fit in {medians.found:.2f} s and ends in {medians.ended:.2f} s"
    )
    for method in methods:
        print(f"{title}: lmfit's {method} {reached[method]}/{len(runs)}")
    if runs[0][0].standard_errors:
        print(f"{title}: standard errors to three digits in {totals.errors:.0f}/{len(runs)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nist", type=Path)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--held-out", action="store_true", help="leave out the curves that were tuned on")
    parser.add_argument("--lmfit", nargs="+", default=[], metavar="METHOD")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    for job in FitProblem.warm_up_jobs():
        run(job, workers=1)
    seeds = range(options.seeds)
    if options.nist:
        runs = [(case, seed) for seed in seeds for case in nist(options.nist)]
        report("NIST", runs, options.seconds, options.lmfit)
        return
    families = {"large": LARGE} if options.large else {"development": DEVELOPMENT, "held out": HELD_OUT}
    for title in ["held out"] if options.held_out else families:
        runs = [(sharpened(case), seed) for seed in seeds for case in drawn(families[title], seed)]
        report(title, runs, options.seconds, options.lmfit)


if __name__ == "__main__":
    main()
