"""Laws under each kind of error, on 60 to 300 rows: how many `--loss auto` recovers, beside the right loss.

    python -m benchmarks.formula_errors [KIND...] [--seconds S] [--seed K] [--every K]

An answer recovers a law if it has the law's columns, at most four nodes more, and on fresh rows lies within
0.4 standard deviations of the noise from it.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skerry.client import run
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import to_text
from skerry_shared.models.formula.findings import FormulaFindings
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.record import Floats

ROWS = (60, 120, 300)
SPARE_NODES, NEAR = 4, 0.4
RANGES = {"a": (0.3, 30), "b": (1, 8), "idle": (1, 8)}  # drawn evenly on a log scale

POSITIVE = (
    "2.7*a^1.4",
    "3.1*a*b",
    "41*a/(2.3 + a)",
    "93*exp(-0.17*a)",
    "5.2*a/b^2",
    "1.9*a*b + 7.3",
    "0.8*b^2*sqrt(a)",
    "4.4*a + 1.3*b^2",
)
SIGNED = ("2.7*a*sin(b)", "3.1*a*(b - 3.4)", "5.2*b^2*log(a)", "1.7*a^2*cos(b)/b", *POSITIVE[:4])
LOG_ODDS = (
    "0.9*b - 3.1",
    "2.2*log(a) - 2.1",
    "1.6*a/b - 1.9",
    "2.9 - 0.31*a*b",
    "3.3*sin(b)",
    "0.4*a - 0.7*b",
)
CHANCES = tuple(f"1/(1 + exp(-({odds})))" for odds in LOG_ODDS)


class Kind(NamedTuple):
    loss: str  # what a user who knew would ask for
    laws: tuple[str, ...]
    draw: Callable[[Floats, np.random.Generator], Floats]
    spread: Callable[[Floats], Floats | float]


def _with_outliers(f: Floats, rng: np.random.Generator) -> Floats:
    wild = (rng.random(len(f)) < 0.1) * rng.normal(1, 2, len(f))
    return f + f.std() * (rng.normal(0, 0.05, len(f)) + wild)


KINDS = {
    "equal": Kind("squared", SIGNED, lambda f, rng: rng.normal(f, 0.05 * f.std()), lambda f: 0.05 * f.std()),
    "growing": Kind(
        "relative", SIGNED, lambda f, rng: f * rng.normal(1, 0.1, len(f)), lambda f: 0.1 * abs(f)
    ),
    "log-normal": Kind(
        "relative", POSITIVE, lambda f, rng: f * rng.lognormal(0, 0.6, len(f)), lambda f: 0.6 * f
    ),
    "counts": Kind("poisson", POSITIVE, lambda f, rng: rng.poisson(f) * 1.0, np.sqrt),
    "yes-no": Kind("binomial", CHANCES, lambda f, rng: 1.0 * (rng.random(len(f)) < f), lambda f: 0.25),
    "outliers": Kind("robust", SIGNED, _with_outliers, lambda f: 0.05 * f.std()),
}


def columns(rows: int, rng: np.random.Generator) -> dict[str, Floats]:
    return {name: np.exp(rng.uniform(*np.log(ends), rows)) for name, ends in RANGES.items()}


def recovered(kind: Kind, law: str, answer: str) -> bool:
    fresh, trees = columns(2000, np.random.default_rng(1)), (parse(law), parse(answer))
    truth, values = (evaluate(tree, fresh, 2000) for tree in trees)
    near = np.quantile(np.abs(values - truth) / kind.spread(truth), 0.75) < NEAR
    return bool(
        near and {*trees[0].names()} == {*trees[1].names()} and trees[1].size <= trees[0].size + SPARE_NODES
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every", type=int, default=1, metavar="K", help="take every K-th law")
    options = parser.parse_args()
    lines = []
    for name in options.kinds or KINDS:
        kind, tallies = KINDS[name], []
        for number, law in list(enumerate(kind.laws))[:: options.every]:
            rng, rows = np.random.default_rng([options.seed, number]), ROWS[number % len(ROWS)]
            data = columns(rows, rng)
            data["y"] = kind.draw(evaluate(parse(law), data, rows), rng)
            job = {"data": data, "target": "y", "time_limit": options.seconds, "seed": options.seed}
            untold, told = (
                run(FormulaJob(**job, loss=loss), workers=1).found(FormulaFindings)
                for loss in ("auto", kind.loss)
            )
            right = [recovered(kind, law, found.formula) for found in (untold, told)]
            tallies.append([*right, untold.loss == kind.loss])
            marks, shown = (
                " ".join("yes" if one else "NO " for one in right),
                to_text(parse(untold.formula), 3),
            )
            print(f"{name:10} {rows:3} {law:34} {marks} {untold.loss:8} {shown[:70]}", flush=True)
        found, known, named = np.sum(tallies, axis=0)
        lines.append(f"{name}: {found} untold and {known} told of {len(tallies)}; the kind named in {named}")
    print("", *lines, sep="\n")


if __name__ == "__main__":
    main()
