"""The error that even the true law would show, because a file holds only so many digits."""

from decimal import Decimal

import numpy as np

from skerry_agents.problems.formula.data.dataset import Dataset, Rows, root_mean_square
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.tree import Expression
from skerry_shared.record import Floats

SAMPLE = 128
MARGIN = 1.5  # over the expected error, for the luck of the sample
EXACT_SHARE = 0.2  # of the rounding error
NEAR_EXACT = 1e-9  # of the target's standard deviation
COARSEST = 0.01  # likewise: digits excuse no more than this, so that a target of 0 and 1 is still searched
FEWEST_MEASURED_DIGITS = 3  # inputs with fewer were chosen, and not measured
FLOAT32_DIGITS = 9


def rounding(values: Floats) -> Floats:
    """The standard deviation of each value's rounding, whether to decimals, to digits or to 32 bits."""
    written = [Decimal(repr(value)).normalize() for value in values.tolist() if value]
    if not written:
        return np.zeros(len(values))
    digits = max(len(number.as_tuple().digits) for number in written)
    last_place = min(int(number.as_tuple().exponent) for number in written)
    with np.errstate(all="ignore"):
        step = 10.0 ** np.maximum(last_place, np.floor(np.log10(np.abs(values))) + 1 - digits)
        single = values.astype(np.float32)
    if digits > FLOAT32_DIGITS and np.array_equal(single, values):
        step = 2.0 * np.spacing(np.abs(single)).astype(np.float64)  # its arithmetic was rounded too
    deviations: Floats = np.maximum(step, 4 * np.spacing(np.abs(values))) / np.sqrt(12)
    return deviations


def _was_chosen(values: Floats) -> bool:
    """Whether an input looks like the settings of an experiment: whole, short or evenly spaced numbers."""
    if (values == np.round(values)).all() and np.abs(values).max() < 2**53:
        return True
    gaps = np.diff(np.unique(values))
    short = all(float(f"{value:.{FEWEST_MEASURED_DIGITS - 1}g}") == value for value in values.tolist())
    return short or not len(gaps) or bool(np.allclose(gaps, gaps[0], rtol=1e-9, atol=0))


class Precision:
    def __init__(self, dataset: Dataset, rows: Rows) -> None:
        self._dataset = dataset
        self._rows = rows[:SAMPLE]
        self._of_target = root_mean_square(rounding(dataset.target[self._rows]))

    @property
    def of_target(self) -> float:
        """The error that the target's own digits excuse, as a share of its standard deviation."""
        return self._share(self._of_target)

    @property
    def of_exact_fit(self) -> float:
        """The error that an exact fit counts as: it takes little luck to hit a few coarse values."""
        return EXACT_SHARE * self._of_target / self._dataset.deviation

    def of(self, formula: Expression) -> float:
        """The same with the digits of the inputs, as this formula carries them through."""
        columns = {name: self._dataset.table[name][self._rows] for name in formula.names()}
        values = evaluate(formula, columns, len(self._rows))
        errors = [self._of_target]
        for name, column in columns.items():
            if not _was_chosen(column):
                nudged = evaluate(formula, columns | {name: column + rounding(column)}, len(column))
                errors.append(root_mean_square(np.nan_to_num(nudged - values, posinf=0, neginf=0)))
        return self._share(float(np.hypot.reduce(errors)))

    def _share(self, error: float) -> float:
        return min(max(MARGIN * error / self._dataset.deviation, NEAR_EXACT), COARSEST)
