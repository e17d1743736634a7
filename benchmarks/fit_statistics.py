"""How well `fit` states its uncertainty, and how fast it fits many groups.

    python -m benchmarks.fit_statistics coverage   how often 95% intervals and 90% bands hold, on 8 to 12 rows
    python -m benchmarks.fit_statistics groups     1,000 groups of 12 rows, beside a loop over curve_fit
    python -m benchmarks.fit_statistics outliers   robust fits with wild rows at the ends

Every case is simulated from known parameters, on one worker.
"""

import argparse
import time
import warnings
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.optimize import curve_fit

from skerry.client import run
from skerry_agents.problems.fit.problem import FitProblem
from skerry_shared.data.category import Category
from skerry_shared.data.table import Table
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.models.fit.job import FitJob
from skerry_shared.protocol.results import Result
from skerry_shared.record import Floats


class Experiment(NamedTuple):
    model: str
    truth: dict[str, float]
    x: Floats
    noise: float
    derive: str | None = None
    shared: str = ""

    def curves(self, values: dict[str, Floats | float], groups: int) -> Floats:
        columns = {name: np.repeat(np.broadcast_to(own, groups), len(self.x)) for name, own in values.items()}
        return evaluate(parse(self.model), {**columns, "x": np.tile(self.x, groups)}, groups * len(self.x))

    def table(self, y: Floats) -> Table:
        groups = len(y) // len(self.x)
        labels = Category.of_numbers(np.repeat(np.arange(groups), len(self.x)).astype(float))
        return Table({"x": np.tile(self.x, groups), "y": y}, categories={"run": labels})

    def fitted(self, y: Floats, **options: object) -> Result:
        job = FitJob(data=self.table(y), target="y", model=self.model, derive=self.derive, seed=0, **options)
        return run(job, workers=1)


DECAY, ABSORPTION = "a*exp(-k*x) + c", "A*ka/(ka - ke)*(exp(-ke*x) - exp(-ka*x))"
# fmt: off
SMALL = {
    "saturation": Experiment("V*x/(K + x)", {"V": 10, "K": 2}, np.geomspace(0.2, 6, 8), 0.6, "slope=V/K"),
    "decay": Experiment(DECAY, {"a": 5, "k": 0.6, "c": 1}, np.linspace(0, 6, 10), 0.25, "t=log(2)/k"),
    "logistic": Experiment("L/(1 + exp(-r*(x - m)))", {"L": 100, "r": 0.8, "m": 6},
                           np.linspace(0, 10, 12), 5),
    "power": Experiment("a*x^b", {"a": 2, "b": 1.5}, np.linspace(1, 8, 8), 4),
    "absorption": Experiment(ABSORPTION, {"A": 10, "ka": 1.5, "ke": 0.1}, np.geomspace(0.25, 24, 11), 0.5),
    "growth by year": Experiment("a*exp(b*x)", {"a": 1e-86, "b": 0.1}, np.arange(2010.0, 2022), 3),
}
MANY = {
    "decay": Experiment(DECAY, {"a": 5, "k": 0.6, "c": 1}, np.linspace(0, 8, 12), 0.1, shared="k"),
    "absorption": Experiment(ABSORPTION, {"A": 10, "ka": 1.5, "ke": 0.1},
                             np.geomspace(0.25, 24, 12), 0.2, shared="ke"),
    "dose": Experiment("b + (t - b)/(1 + (K/x)^n)", {"b": 5, "t": 95, "K": 1e-7, "n": 1.2},
                       np.geomspace(1e-10, 1e-4, 12), 2, shared="n"),
    "peak": Experiment("h*exp(-((x - m)/s)^2)", {"h": 4, "m": 5, "s": 1.5},
                       np.linspace(0, 11, 12), 0.1, shared="s"),
}
# fmt: on


def coverage(trials: int) -> None:
    """Groups that share nothing are separate fits, so one job holds all the trials."""
    print(f"{'':<16}{'rows':>5}{'quantity':>10}{'profile':>9}{'Wald':>7}")
    for name, case in SMALL.items():
        rng, clean = np.random.default_rng(0), case.curves(dict(case.truth), trials)
        y, again = clean + case.noise * rng.standard_normal((2, len(clean)))
        result = case.fitted(y, group="run", generations=30)
        truth = dict(case.truth)
        if case.derive:
            quantity, formula = case.derive.split("=")
            truth[quantity] = evaluate(parse(formula), case.truth, 1)[0]
        for quantity, value in truth.items():
            profile, wald = [], []
            for fit in result.groups.values():
                estimate = (fit.parameters | fit.derived)[quantity]
                error = (fit.standard_errors | fit.derived_errors)[quantity]
                profile.append(fit.intervals[quantity][0] <= value <= fit.intervals[quantity][1])
                wald.append(abs(estimate - value) <= stats.t.ppf(0.975, fit.freedom) * error)
            print(f"{name:<16}{len(case.x):>5}{quantity:>10}{np.mean(profile):9.1%}{np.mean(wald):7.1%}")
        ends = result.found().predictions(case.table(y))
        curve = np.mean((ends["curve_lower"] <= clean) & (clean <= ends["curve_upper"]))
        new = np.mean((ends["lower"] <= again) & (again <= ends["upper"]))
        print(f"{name:<16}the curve's 95% band holds {curve:.1%}, and a new row's 90% band {new:.1%}")


def least_squares(case: Experiment, y: Floats, start: list[float]) -> float:
    def curve(x: Floats, *values: float) -> Floats:
        return evaluate(parse(case.model), {"x": x, **dict(zip(case.truth, values, strict=True))}, len(x))

    with warnings.catch_warnings(action="ignore"):
        try:
            return float(np.square(curve(case.x, *curve_fit(curve, case.x, y, start)[0]) - y).sum())
        except RuntimeError:
            return np.inf


def groups(count: int) -> None:
    """A group counts if it gets as low as SciPy does from its true parameters."""
    print(f"{'':<12}{'shared':>7}{'seconds':>9}{'at the optimum':>16}{'SciPy from 1, 2..':>19}{'seconds':>9}")
    for name, case in MANY.items():
        for shared in ("", case.shared):
            rng = np.random.default_rng(0)
            values = {
                key: value * np.exp(rng.normal(0, 0.3 * (key != shared), count))
                for key, value in case.truth.items()
            }
            clean = case.curves(dict(values), count)
            y = clean + case.noise * rng.standard_normal(len(clean))
            started = time.perf_counter()
            result = case.fitted(y, group="run", shared=shared)
            line = f"{name:<12}{shared:>7}{time.perf_counter() - started:9.2f}"
            if shared:
                (low, high), right = result.intervals[shared], result.rss <= np.square(y - clean).sum()
                interval = f"{shared} = {case.truth[shared]}: {low:.4g} to {high:.4g}"
                print(f"{line}{'all' if right else 'NOT all':>16}   {interval}")
                continue
            rows, starts = y.reshape(count, -1), np.transpose(list(values.values())).tolist()
            goals = 1.0001 * np.array([least_squares(case, *pair) for pair in zip(rows, starts, strict=True)])
            ours = np.array([fit.error**2 * fit.rows for fit in result.groups.values()])
            started = time.perf_counter()
            theirs = np.array([least_squares(case, own, list(range(1, len(values) + 1))) for own in rows])
            seconds = time.perf_counter() - started
            print(f"{line}{np.sum(ours <= goals):>16}{np.sum(theirs <= goals):>19}{seconds:9.2f}")


def outliers(trials: int) -> None:
    """A fit counts if it stays within the noise of the true curve. Up to a fifth of the rows are wild."""
    line = Experiment("a*x + b", {"a": 2, "b": 1}, np.linspace(0, 10, 40), 0.3)
    for name, case in {"line": line, **MANY}.items():
        spaced = np.geomspace if case.x[0] > 0 else np.linspace
        case = case._replace(x=spaced(case.x[0], case.x[-1], 40))
        clean, hits = case.curves(dict(case.truth), 1), 0
        for trial in range(trials):
            rng = np.random.default_rng(trial)
            y, wild = clean + case.noise * rng.standard_normal(len(clean)), rng.integers(1, 9)
            y[:: rng.choice([-1, 1])][:wild] += (
                rng.choice([-1, 1]) * np.ptp(clean) * rng.uniform(0.5, 5, wild)
            )
            fitted = (
                case.fitted(y, loss="robust", generations=20).found().predictions(case.table(y))["prediction"]
            )
            hits += np.median(np.abs(fitted - clean)) < case.noise
        print(f"{name:<12}{hits}/{trials}")


def main() -> None:
    suites = {"coverage": (coverage, 2000), "groups": (groups, 1000), "outliers": (outliers, 20)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--count", type=int, help="trials, or groups")
    options = parser.parse_args()
    for job in FitProblem.warm_up_jobs():
        run(job, workers=1)
    suite, count = suites[options.suite]
    suite(options.count or count)


if __name__ == "__main__":
    main()
