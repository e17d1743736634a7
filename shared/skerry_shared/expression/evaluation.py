"""The values of a formula, in plain NumPy."""

from collections.abc import Mapping

import numpy as np

from skerry_shared.expression.operators import OPERATORS
from skerry_shared.expression.tree import Apply, Expression, Name, Number
from skerry_shared.record import Floats


def evaluate(expression: Expression, columns: Mapping[str, Floats | float], rows: int) -> Floats:
    """A new array of one value for each row: NaN or infinity where the formula is undefined."""
    with np.errstate(all="ignore"):
        return np.full(rows, values_of(expression, columns), np.float64)


def values_of(expression: Expression, columns: Mapping[str, Floats | float]) -> Floats:
    """Values in whatever shape the columns broadcast to. The caller silences NumPy's warnings."""
    if isinstance(expression, Number):
        return np.array(expression.value)
    if isinstance(expression, Name):
        column = np.asarray(columns[expression.name])
        return column.astype(np.promote_types(column.dtype, np.float64), copy=False)
    assert isinstance(expression, Apply)
    operands = [values_of(operand, columns) for operand in expression.operands]
    values: Floats = OPERATORS[expression.operator].function(*operands)
    return values
