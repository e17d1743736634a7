"""Long formulas made at random: expression trees in which the columns recur, and every leaf matters."""

import itertools
from functools import partial

import numpy as np
import sympy

import skerry
from benchmarks.formula_cases import EXACT_TOLERANCE, Case, draw, recovered
from benchmarks.simulated import Trial

HARD = (0, 1, 3)  # of the first cases, those that took one worker one to three minutes
LEAVES = range(9, 14)
COLUMNS = range(5, 9)
RANGE, WIDER = (1.0, 3.0), (0.5, 4.0)
UNARY = ("sin({})", "cos({})", "exp(-({}))", "log({})", "sqrt({})", "({})**2")
UNARY_SHARE = 0.4  # of the subtrees of up to `ARGUMENT` leaves
ARGUMENT = 3
LEAST_EFFECT = 0.03  # of the target's deviation, when a leaf is held at its mean
HEAVIEST_TAIL = 8  # deviations


def tree(leaves: int, rng: np.random.Generator, nested: bool = False) -> str:
    """With `@` for each leaf."""
    if leaves <= ARGUMENT and not nested and rng.random() < UNARY_SHARE:
        return str(rng.choice(UNARY)).format(f"{rng.uniform(0.5, 2):.2f}*{tree(leaves, rng, True)}")
    if leaves == 1:
        return "@"
    first = int(rng.integers(1, leaves))
    left, right = tree(first, rng, nested), tree(leaves - first, rng, nested)
    operator = rng.choice([*"+-*/"], p=[0.3, 0.1, 0.4, 0.2])
    return f"({left}{operator}{f'{rng.uniform(0.5, 2):.2f}*' * (operator in '+-')}{right})"


def is_fair(template: str, columns: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether it is defined wherever it is judged, has no poles, and shows each of its leaves."""
    leaves = sympy.symbols(f"u:{len(columns)}")
    function = sympy.lambdify(leaves, sympy.sympify(template.format(*leaves)), "numpy")
    inner, outer = (rng.uniform(*box, (max(COLUMNS), 4000))[columns] for box in (RANGE, WIDER))
    with np.errstate(all="ignore"):
        y = function(*inner)
        held = (
            np.where(np.arange(len(columns))[:, None] == leaf, 2.0, inner) for leaf in range(len(columns))
        )
        return bool(
            np.isfinite(function(*outer)).all()
            and np.abs(y - y.mean()).max() < HEAVIEST_TAIL * y.std()
            and all((function(*values) - y).std() > LEAST_EFFECT * y.std() for values in held)
        )


def attempted(number: int, attempt: int) -> Case | None:
    rng = np.random.default_rng([number, attempt])
    leaves, names = rng.choice(LEAVES), tuple(f"x{column}" for column in range(rng.choice(COLUMNS)))
    template = tree(leaves, rng).replace("@", "{}")
    columns = np.concatenate([rng.permutation(len(names)) for _ in range(3)])[:leaves]
    formula = template.format(*(names[column] for column in columns))
    return (
        Case(f"tree{number}", formula, names, (RANGE,) * len(names))
        if is_fair(template, columns, rng)
        else None
    )


def case(number: int) -> Case:
    return next(filter(None, (attempted(number, attempt) for attempt in itertools.count())))


def trial(number: int) -> Trial:
    law = case(number)
    X, y = draw(law)
    data = {**dict(zip(law.variables, X.T, strict=True)), "y": y}
    return Trial(
        partial(skerry.FormulaJob, data=data, target="y", seed=number),
        lambda findings: recovered(law, findings.formula),
        lambda best: best.error < EXACT_TOLERANCE * y.std(),
    )
