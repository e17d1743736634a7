"""How many digits a printed formula needs, so that a reader who copies it gets the same curve."""

from collections.abc import Mapping

import numpy as np

from skerry_shared.data.norms import deviation
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.printing import SHORT
from skerry_shared.expression.tree import PI, Expression, Number
from skerry_shared.record import Floats

ALL_DIGITS = 17
# Rounding may move a value by the greater of these shares: of the formula's error, and of its own spread.
OF_ERROR, OF_SPREAD = 0.05, 1e-4
OF_VALUE = 0.01  # and, where all values have one sign, by no more than this share of each


def digits_needed(formula: Expression, columns: Mapping[str, Floats], error: float = 0.0) -> int:
    """The fewest significant digits, from six on, that keep its values on these rows well within `error`."""
    rows = max((len(columns[name]) for name in formula.names()), default=1)
    exact = evaluate(formula, columns, rows)
    if not (defined := np.isfinite(exact)).any():
        return SHORT
    exact = exact[defined]
    spread = deviation(exact) if exact.min() < exact.max() else abs(exact[0])
    allowed = np.full(len(exact), max(OF_ERROR * error, OF_SPREAD * spread))
    if exact.min() > 0 or exact.max() < 0:
        allowed = np.minimum(allowed, OF_VALUE * np.abs(exact))
    for digits in range(SHORT, ALL_DIGITS):
        if (np.abs(evaluate(rounded(formula, digits), columns, rows)[defined] - exact) <= allowed).all():
            return digits
    return ALL_DIGITS


def rounded(formula: Expression, digits: int) -> Expression:
    """The tree that its text stands for, when printed to so many digits."""

    def shortened(node: Expression) -> Expression:
        if isinstance(node, Number) and node not in (PI, -PI) and abs(node.value) < 1e308:
            return Number(float(f"{node.value:.{digits}g}"))
        return node

    return formula.rewritten(shortened)
