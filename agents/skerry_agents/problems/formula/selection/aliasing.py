"""Aliasing: a function that swings between the few values of a column is a look-up table, and no law."""

from collections.abc import Iterator, Mapping

import numpy as np

from skerry_agents.problems.formula.data.screening import few_values
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.tree import Expression
from skerry_shared.record import Floats

POINTS_PER_GAP = 16
LEVELS_PER_TURN = 3  # that it takes to see a turning point


def is_aliased(formula: Expression, columns: Mapping[str, Floats]) -> bool:
    for part in _functions_of_one_column(formula):
        (name,) = part.names()
        if (levels := few_values(columns[name])) is not None:
            grid = np.linspace(levels[:-1], levels[1:], POINTS_PER_GAP, endpoint=False).T.ravel()
            with np.errstate(all="ignore"):
                steps = np.diff(evaluate(part, {name: grid}, len(grid)))
            if np.count_nonzero(np.diff(steps[steps != 0] > 0)) > max(1, len(levels) / LEVELS_PER_TURN):
                return True
    return False


def _functions_of_one_column(formula: Expression) -> Iterator[Expression]:
    return (node for node in formula.walk() if node.size > 3 and len(node.names()) == 1)
