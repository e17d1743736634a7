"""What random trials of a model's parameters show of its domain and its range."""

import numpy as np

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.printing import SHORT, to_text
from skerry_shared.expression.tree import Expression

TRIALS = 256


def check_domain(model: Expression, table: Table, parameters: list[str]) -> None:
    """Refuse a row on which the model is undefined whatever its parameters, such as x = 0 for a*log(x).

    It tries the first row where each part without parameters is zero or not finite. exp(-a/x) passes.
    """
    rng = np.random.default_rng(0)
    shape = (len(parameters), TRIALS)
    values = rng.choice([-1, 1, 1], shape) * 10 ** (rng.normal(0, 3, TRIALS) + rng.normal(0, 0.5, shape))
    trials = dict(zip(parameters, values, strict=True))
    complete = np.logical_and.reduce([np.isfinite(column) for column in table.columns.values()])

    def defined(row: np.intp) -> bool:
        cells = {name: column[row] for name, column in table.columns.items()}
        return bool(np.isfinite(evaluate(model, cells | trials, TRIALS)).any())

    for part in dict.fromkeys(model.walk()):
        if not part.names() or not set(part.names()).isdisjoint(parameters):
            continue
        column = evaluate(part, table.columns, table.rows)
        plain = np.isfinite(column) & (column != 0)
        for row in np.flatnonzero(complete & ~plain)[:1]:
            # If an ordinary row fails too, the trials may be to blame.
            if not defined(row) and (np.isnan(column[row]) or defined((complete & plain).argmax())):
                raise InputError(
                    f"the model is undefined at data row {row + 1}, where {to_text(part, SHORT)} is "
                    f"{column[row]:g}; leave such rows out, or change the model"
                )


def is_probability(model: Expression, table: Table, parameters: list[str]) -> bool:
    """Whether the model stays within 0 and 1 while its parameters do, on the data and far beyond it."""
    rng = np.random.default_rng(0)
    shape = (len(parameters), 16 * TRIALS)
    point = dict(zip(parameters, rng.random(shape) ** rng.choice([0.1, 1, 8], shape), strict=True))
    rows, stretch = rng.integers(table.rows, size=shape[1]), rng.choice([1, 1e3, 1e9], shape[1])
    point |= {name: column[rows] * stretch for name, column in table.columns.items()}
    values = evaluate(model, point, shape[1])
    return bool(np.isfinite(values).any() and not ((values < 0) | (values > 1)).any())
