"""Error propagation from the digits of the data: how far even the true law would miss each row."""

import math
from collections.abc import Mapping

import numpy as np

from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_shared.data.norms import root_mean_square
from skerry_shared.data.precision import Digits
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.tree import Expression, Number
from skerry_shared.record import Floats

SAMPLE = 256
MARGIN = 1.5  # times what the last digit explains, since the constants were fitted to rounded values
ARITHMETIC = 1e-11  # the relative error that each step of a formula is allowed
FINEST = 3e-11  # the relative error under which fits count as alike
PERTURBATIONS = 3
COARSEST = 0.01  # of the target's deviation: digits excuse no more, so that a coarse target is still searched
FEWEST_MEASURED_DIGITS = 3  # inputs with fewer were chosen, and not measured


class Precision:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._of_target = Digits.of(dataset.target)

    def rounding(self, target: Floats) -> Floats:
        """The standard deviation of each value's rounding, as far as a fit can resolve that."""
        return np.maximum(self._of_target.steps(target) / math.sqrt(12), FINEST * np.abs(target))

    def agrees(self, formula: Expression, whole: Dataset) -> bool:
        """Whether the formula gives each row of `whole` to within that row's own digits."""
        return all(self._agrees(formula, whole, rows) for rows in (slice(SAMPLE), slice(SAMPLE, None)))

    def _agrees(self, formula: Expression, whole: Dataset, rows: slice) -> bool:
        columns, target = {name: whole.table[name][rows] for name in formula.names()}, whole.target[rows]
        values = evaluate(formula, columns, len(target))
        with np.errstate(all="ignore"):
            misses = np.abs(target - values)
            if not root_mean_square(misses) <= COARSEST * self._dataset.deviation:
                return False
            # Most rows of a large table pass at once, and only the others are worth a closer look.
            doubtful = misses > ARITHMETIC * np.abs(target)
            columns = {name: column[doubtful] for name, column in columns.items()}
            return bool((misses[doubtful] <= self._excused(formula, columns, target[doubtful])).all())

    def _excused(self, formula: Expression, columns: Mapping[str, Floats], target: Floats) -> Floats:
        values = evaluate(formula, columns, len(target))

        def change(other: Expression, moved: Mapping[str, Floats]) -> Floats:
            changed = evaluate(other, {**columns, **moved}, len(target))
            return np.nan_to_num(np.abs(changed - values), posinf=0)

        excused = MARGIN * self._of_target.steps(target) / 2
        for name, column in columns.items():
            if digits := self._digits(name):
                excused += MARGIN * change(formula, {name: column + digits.steps(column) / 2})
        rng = np.random.default_rng(0)
        for _ in range(PERTURBATIONS):  # stochastic arithmetic, which shows any cancellation
            perturbed = formula.rewritten(
                lambda node: node if isinstance(node, Number) else node * (1 + ARITHMETIC * rng.normal())
            )
            excused += change(perturbed, {})
        return excused

    def _digits(self, name: str) -> Digits | None:
        values = self._dataset.table.get(name)  # a group's constant is no column
        return None if values is None or _was_chosen(values[:SAMPLE]) else Digits.of(values[:SAMPLE])


def _was_chosen(values: Floats) -> bool:
    """Whether an input looks like the settings of an experiment: whole, short or evenly spaced numbers."""
    if (values == np.round(values)).all() and np.abs(values).max() < 2**53:
        return True
    gaps = np.diff(np.unique(values))
    short = all(float(f"{value:.{FEWEST_MEASURED_DIGITS - 1}g}") == value for value in values.tolist())
    return short or not len(gaps) or bool(np.allclose(gaps, gaps[0], rtol=1e-9, atol=0))
