"""Buckingham's pi theorem: the target is a monomial of its own dimension times a function of pure numbers."""

import math

import numpy as np

from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.genome.search_space import POSITIVE
from skerry_agents.problems.formula.variables.reduction import Reduction, product
from skerry_shared.expression.tree import Expression, Name
from skerry_shared.models.formula.knowledge.units import Unit, dimension_matrix
from skerry_shared.record import Floats

BASES = 3  # drawn, of which the one with the smallest exponents is taken
MOST_COLUMNS = 64
DECIMALS = 9
LARGEST_LOG = 600.0


def dimensionless_groups(dataset: Dataset, rng: np.random.Generator) -> Reduction | None:
    """For some choice of the repeating variables. None if the columns' units cannot give the target's."""
    job, names = dataset.job, [axis.name for axis in dataset.axes[: dataset.inputs]]
    units = [job.column_units.get(name, Unit()) for name in (*names, *job.targets)]
    matrix = dimension_matrix(units)
    if not matrix.size or len(names) > MOST_COLUMNS:
        return None
    # Only a positive column can take any power, so those are chosen first.
    signed = dataset.columns["domain"][: dataset.inputs] != POSITIVE
    choices = [_exponents(matrix, np.argsort(rng.random(len(names)) + signed)) for _ in range(BASES)]
    *groups, factor = min(choices, key=lambda exponents: np.abs(exponents).sum())
    if not np.allclose(matrix[:, :-1] @ factor, matrix[:, -1]):
        return None

    def pure(exponents: Floats) -> Expression:
        exponents = exponents * (2 if (exponents % 1).any() else 1)
        log_scale = float(
            np.clip(exponents @ [unit.log_scale for unit in units[:-1]], -LARGEST_LOG, LARGEST_LOG)
        )
        return math.exp(log_scale) * product(zip(map(Name, names), exponents.tolist(), strict=True))

    return Reduction(tuple(map(pure, groups)), product(zip(map(Name, names), factor.tolist(), strict=True)))


def _exponents(matrix: Floats, order: np.typing.NDArray[np.intp]) -> Floats:
    """Of the inputs: a row for each group, then one for the factor."""
    repeating: list[int] = []
    for column in order.tolist():
        repeating += [column] * int(np.linalg.matrix_rank(matrix[:, [*repeating, column]]) > len(repeating))
    others = [column for column in range(matrix.shape[1]) if column not in repeating]
    exponents = np.zeros((len(others), matrix.shape[1]))
    exponents[:, repeating] = np.linalg.lstsq(matrix[:, repeating], matrix[:, others])[0].T.round(DECIMALS)
    exponents[:-1] = np.eye(matrix.shape[1])[others[:-1]] - exponents[:-1]
    return exponents[:, :-1]
