"""Jobs of every kind for `timing` and `promptness`, on generated inputs that nothing was tuned to."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.integrate import odeint

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Input:
    """A call of a generator, which is made only if a job needs its file."""

    generator: Callable[..., Columns | str]
    sizes: tuple[float, ...]
    options: dict[str, Any] = field(default_factory=dict)

    def saved(self, folder: Path) -> Path:
        parts = [self.generator.__name__, *self.sizes, *itertools.chain(*self.options.items())]
        path = folder / f"{'-'.join(map(str, parts))}.csv"
        if not path.exists():
            data = self.generator(np.random.default_rng(0), *self.sizes, **self.options)
            if isinstance(data, dict):
                rows = (",".join(f"{x:.10g}" for x in row) for row in np.transpose([*data.values()]).tolist())
                data = "\n".join([",".join(data), *rows]).replace("nan", "")
            path.write_text(data + "\n")
        return path


def generated(generator: Callable[..., Columns | str]) -> Callable[..., Input]:
    return lambda *sizes, **options: Input(generator, sizes, options)


@generated
def law(rng, rows, columns=3, noise=0.0, groups=0, targets=1, classes=False):
    table = {f"v{place}": rng.uniform(0.5, 4, rows) for place in range(columns)}
    gain = 1.7
    if groups:
        table["g"] = np.arange(rows) % groups
        gain = rng.uniform(1, 3, groups)[table["g"]]
    y = gain * table["v0"] / (0.8 + table["v1"] ** 2)
    table["y"] = (y > 1) * 1.0 if classes else y + noise * rng.standard_normal(rows)
    for place in range(1, targets):
        table[f"y{place}"] = (place + 1.5) * table["v1"] * table["v2"] + noise * rng.standard_normal(rows)
    return table


@generated
def waves(rng, rows, noise=0.0, known=0, ahead=0):
    steps = np.arange(rows)
    y = np.sin(steps * np.pi / 12) + 0.6 * np.cos(steps * np.pi / 4) + noise * rng.standard_normal(rows)
    inputs = {f"k{place}": rng.normal(size=rows) for place in range(known)}
    y += sum(inputs.values())
    y[rows - ahead :] = np.nan
    return {"y": y, **inputs}


@generated
def panel(rng, series, rows, noise=0.0):
    steps = np.arange(rows)
    y = rng.uniform(5, 50, (series, 1)) + np.sin(steps * np.pi / 6 + rng.uniform(0, 6, (series, 1)))
    return {"id": np.repeat(np.arange(series), rows), "y": y.ravel() + noise * rng.standard_normal(y.size)}


@generated
def chain(rng, rows, states=2, noise=0.0, runs=1):
    """A ring of tanks, each of which drains into the next."""
    drains, times = rng.uniform(0.4, 1.2, states), np.linspace(0, 8, rows)
    paths = [
        odeint(lambda x, _: 0.5 * np.roll(drains * x, 1) - drains * x, start, times, rtol=1e-11, atol=1e-12)
        for start in rng.uniform(0, 3, (runs, states)) + 4 * np.eye(states)[0]
    ]
    values = np.concatenate(paths) + noise * rng.standard_normal((runs * rows, states))
    table = {"t": np.tile(times, runs), **{f"x{place}": values[:, place] for place in range(states)}}
    return table | ({"run": np.repeat(np.arange(runs), rows)} if runs > 1 else {})


def _derived(rule: str, strokes: int) -> str:
    word = "F"
    while word.count("F") < strokes:
        word = word.replace("F", rule)
    return word


def _heights(points: int) -> np.ndarray:
    symbols = np.frombuffer(_derived("F-F++FF-F", points).encode(), "S1")
    return np.cumsum((symbols == b"+") * 1 - (symbols == b"-"))[symbols == b"F"][:points]


@generated
def fractal(rng, rows, noise=0.0):
    return {"y": 12 + 2.5 * _heights(rows) + noise * rng.standard_normal(rows)}


@generated
def curve(rng, strokes, noise=0.0):
    corners = np.append(0, np.cumsum(np.exp(1j * np.radians(72) * _heights(strokes))))
    x, y = np.array([corners.real, corners.imag]) + noise * rng.standard_normal((2, strokes + 1))
    return {"x": x, "y": y}


@generated
def word(rng, strokes, shuffled=False):
    text = _derived("F[-F]F[+FF]", strokes)
    return "".join(rng.choice([*"FG+-"], strokes)) if shuffled else text


def formula(data: Input, *more: object, targets: int = 1) -> list[object]:
    return ["formula", data, "--target", ",".join(["y", *(f"y{n}" for n in range(1, targets))]), *more]


def fit(data: Input, *more: object) -> list[object]:
    return ["fit", data, "--target", "y", "--model", "a*v0/(b+v1^n)", *more]


def ahead(kind: str, data: Input, horizon: int, *more: object) -> list[object]:
    return [kind, data, "--column", "y", "--horizon", horizon, *more]


def known(rows: int, inputs: int, horizon: int, noise: float = 0.0) -> list[object]:
    names = ",".join(f"k{place}" for place in range(inputs))
    return ahead("forecast", waves(rows, noise, known=inputs, ahead=horizon), horizon, "--known", names)


def found(data: Input, *more: object) -> list[object]:
    return ["dynamics", data, "--time", "t", *more]


def given(rows: int, states: int, noise: float, runs: int = 1) -> list[object]:
    rates = [f"x{n}' = 0.5*k{(n - 1) % states}*x{(n - 1) % states} - k{n}*x{n}" for n in range(states)]
    groups = ["--group", "run"] if runs > 1 else []
    return found(chain(rows, states, noise, runs), "--model", "; ".join(rates), *groups)


# Each has an exact answer, or a model to fit, and so ends by itself.
EASY = {
    "formula": formula(law(1000)),
    "formula, groups": formula(law(1000, groups=5), "--group", "g"),
    "formula, two targets": formula(law(1000, targets=2), targets=2),
    "formula, classes": formula(law(1000, classes=True)),
    "fit": fit(law(1000, noise=0.1)),
    "fit, groups": fit(law(1000, noise=0.1, groups=10), "--group", "g"),
    "forecast": ahead("forecast", waves(1000), 24),
    "forecast, known inputs": known(1000, 2, 24),
    "forecast, many series": ahead("forecast", panel(20, 72), 12, "--id", "id"),
    "dynamics, found": found(chain(200)),
    "dynamics, given": given(50, 2, 0.02),
    "lsystem, series": ["lsystem", fractal(1000)],
    "lsystem, word": ["lsystem", word(600), "--words"],
    "lsystem, path": ["lsystem", curve(625), "--path", "x,y"],
    "discover": ahead("discover", waves(300), 12),
}

# These are noisy, and most spend their budget.
USUAL = {
    "formula, 1,000 by 3": formula(law(1000, noise=0.1)),
    "formula, 20 groups": formula(law(1000, noise=0.1, groups=20), "--group", "g"),
    "formula, 3 targets": formula(law(1000, noise=0.1, targets=3), targets=3),
    "fit, 100 groups": fit(law(3000, noise=0.1, groups=100), "--group", "g"),
    "forecast, 3,000 rows": ahead("forecast", waves(3000, 0.2), 100),
    "forecast, 3 known inputs": known(3000, 3, 100, 0.2),
    "forecast, 300 series": ahead("forecast", panel(300, 72, 0.3), 12, "--id", "id"),
    "dynamics, found, 2 states": found(chain(200, 2, 0.02)),
    "dynamics, given, 3 states": given(100, 3, 0.02),
    "lsystem, 1,000 points": ["lsystem", fractal(1000, 1)],
    "lsystem, 2,000 random symbols": ["lsystem", word(2000, shuffled=True), "--words"],
    "lsystem, 1,000 strokes": ["lsystem", curve(1000, 0.03), "--path", "x,y"],
    "discover, 3,000 rows": ahead("discover", waves(3000, 0.2), 24),
}

# Ten times the usual, or the limit where that is less.
TENFOLD = {
    "formula, 10,000 by 30": formula(law(10_000, 30, 0.1)),
    "formula, 200 groups": formula(law(10_000, noise=0.1, groups=200), "--group", "g"),
    "formula, 30 targets": formula(law(1000, noise=0.1, targets=30), targets=30),
    "formula, classes, 10,000 by 30": formula(law(10_000, 30, classes=True)),
    "fit, 1,000 groups": fit(law(30_000, noise=0.1, groups=1000), "--group", "g"),
    "forecast, 30,000 rows": ahead("forecast", waves(30_000, 0.2), 1000),
    "forecast, 30 known inputs": known(30_000, 30, 1000, 0.2),
    "forecast, 3,000 series": ahead("forecast", panel(3000, 72, 0.3), 12, "--id", "id"),
    "dynamics, found, 12 states": found(chain(2000, 12, 0.02)),
    "dynamics, found, 100 runs": found(chain(200, 2, 0.02, 100), "--group", "run"),
    "dynamics, given, 30 states": given(100, 30, 0.02),
    "dynamics, given, 100 runs": given(100, 3, 0.02, runs=100),
    "lsystem, 10,000 points": ["lsystem", fractal(10_000, 1)],
    "lsystem, 30,000 points of no system": ["lsystem", waves(30_000, 0.2)],
    "lsystem, 20,000 random symbols": ["lsystem", word(20_000, shuffled=True), "--words"],
    "lsystem, 10,000 strokes": ["lsystem", curve(10_000, 0.03), "--path", "x,y"],
    "discover, 30,000 rows": ahead("discover", waves(30_000, 0.2), 240),
}

# A million rows or symbols, or the limit where that is less.
HUGE = {
    "formula": formula(law(10**6, noise=0.1)),
    "formula, groups": formula(law(10**6, noise=0.1, groups=2000), "--group", "g"),
    "fit": fit(law(10**6, noise=0.1)),
    "fit, groups": fit(law(10**6, noise=0.1, groups=2000), "--group", "g"),
    "forecast": ahead("forecast", waves(10**6, 0.2), 100),
    "forecast, known inputs": known(10**6, 2, 100, 0.2),
    "forecast, many series": ahead("forecast", panel(2000, 500, 0.3), 12, "--id", "id"),
    "dynamics, found": found(chain(200_000, 2, 0.02)),
    "dynamics, given": given(200_000, 2, 0.02),
    "lsystem, series": ["lsystem", waves(10**6, 0.2)],
    "lsystem, word": ["lsystem", word(10**6, shuffled=True), "--words"],
    "lsystem, path": ["lsystem", curve(10**6 - 1, 0.03), "--path", "x,y"],
    "discover": ahead("discover", waves(10**6, 0.2), 100),
}

PAST_A_LIMIT = {
    "5,000 columns": formula(law(200, 5000)),
    "a formula nested 12,000 deep": ["fit", law(1000), "--target", "y", "--model", "sin(" * 12_000 + "v0"],
    "functions that double 32 times": fit(
        law(1000),
        "--define",
        ";".join(["f0(u)=u+u", *(f"f{n + 1}(u)=f{n}(u)*f{n}(u+1)" for n in range(31))]),
    ),
    "a unit to the power 9^9^9": formula(law(1000), "--units", "v0=m^9^9^9"),
    "65 targets": formula(law(100, targets=65), targets=65),
    "a formula of 2,001 groups": formula(law(20_010, groups=2001), "--group", "g"),
    "a fit of 20,001 groups": fit(law(100_005, groups=20_001), "--group", "g"),
    "a horizon of 1e12": ahead("forecast", waves(1000), 10**12),
    "a billion backtests": ahead("forecast", waves(1000), 24, "--backtest", 10**9),
    "31 known inputs": known(1000, 31, 24),
    "7,000 series, 1,000 ahead": ahead("forecast", panel(7000, 12), 1000, "--id", "id"),
    "a search of 13 states": found(chain(200, 13)),
    "a model of 33 states": given(50, 33, 0.02),
    "dynamics of 200,001 rows": found(chain(200_001)),
    "dynamics of 1,001 runs": given(20, 2, 0.02, runs=1001),
    "dynamics, a billion steps ahead": found(chain(200), "--horizon", 10**9),
    "an L-system of 1,000,001 points": ["lsystem", waves(10**6 + 1)],
    "an L-system, 1e12 points ahead": ["lsystem", fractal(1000), "--horizon", 10**12],
    "a word of 21 million symbols": ["lsystem", word(5**10), "--words"],
    "a generated word of depth 64": ["generate", "--rule", "F=FF+F", "--depth", 64, "--word"],
    "discover on 1,000,001 rows": ahead("discover", waves(10**6 + 1), 12),
}


def arguments(command: list[object], folder: Path) -> list[str]:
    return [str(part.saved(folder) if isinstance(part, Input) else part) for part in command]
