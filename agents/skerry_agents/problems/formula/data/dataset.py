"""A job's table in the units that the kernels see, where every column is about 1."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.formula.evaluation.workspace import POSITIVE, SIGNED, WITH_ZEROS, Column
from skerry_agents.regression.tape import BLOCK, FIRST_INPUT, GIVEN_WEIGHT, TARGET, WEIGHT
from skerry_shared.data.table import Table
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.tree import Expression, Name
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.record import Floats

Rows = NDArray[np.intp]

SCALE_ROWS = 4096  # enough to tell a column's typical size
NARROW = 1e-3  # a column whose range is less than this share of its values is measured from a round origin
LOG_OF_ZERO = -1e4  # so that 0**p is 0 for any p worth fitting
NEAR_ZERO = 1e-3  # a signed column's magnitude is softened by this, as its exponent is rounded anyway
AT_AN_END = 0.15  # the share of a probe's values that are the least or the greatest of their column


def root_mean_square(values: Floats, weights: Floats | None = None) -> float:
    """Safe for values of 1e200 and of 1e-200; infinity if any is not finite."""
    largest = float(np.abs(values).max())
    if not 0 < largest < math.inf:
        return 0.0 if largest == 0 else math.inf
    return largest * math.sqrt(np.average(np.square(values / largest), weights=weights))


@dataclass(frozen=True)
class Axis:
    """How a column is taken to the kernels' units: (value - origin) / scale."""

    name: str
    low: float
    high: float
    origin: float
    scale: float  # negative for a column with no positive value, so that it can take any power

    @classmethod
    def of(cls, name: str, values: Floats) -> Self:
        low, high, origin = float(values.min()), float(values.max()), 0.0
        if 0 < high - low < NARROW * abs(low):  # as time stamps are: no power law could be told from a line
            origin = round(low, -math.floor(math.log10(high - low)) - 1)
        magnitudes = np.abs(_thinned(values) - origin)
        scale = math.exp(np.log(magnitudes[magnitudes > 0]).mean()) if magnitudes.any() else 1.0
        return cls(name, low, high, origin, -scale if low < high <= origin else scale)

    def scaled(self, values: Floats) -> Floats:
        return (values - self.origin) / self.scale

    def traits(self, values: Floats) -> tuple[int, float, float]:
        """The fields of its Column."""
        least = self.scaled(np.array([self.low, self.high])).min()
        domain = POSITIVE if least > 0 else WITH_ZEROS if least == 0 else SIGNED
        return domain, math.log(abs(self.scale)), deviation(self.scaled(_thinned(values))) or 1.0

    @property
    def written(self) -> Expression:
        """What is divided by the magnitude of the scale."""
        shifted = Name(self.name) - self.origin if self.origin else Name(self.name)
        return -shifted if self.scale < 0 else shifted


def _thinned(values: Floats) -> Floats:
    return values[:: math.ceil(len(values) / SCALE_ROWS)]


def deviation(values: Floats, weights: Floats | None = None) -> float:
    return root_mean_square(values - np.average(values, weights=weights), weights)


class Dataset:
    def __init__(self, job: FormulaJob, table: Table) -> None:
        self.rows = table.rows
        self.table = table.columns
        self.target = table.columns[job.target]
        weights = None if job.weights is None else table.columns[job.weights]
        self.weights = None if weights is None else weights / weights.max()
        self.target_scale = root_mean_square(self.target, self.weights) or 1.0
        self.constant = bool(self.target.min() == self.target.max())
        self.deviation = self.target_scale * (deviation(self.target / self.target_scale, self.weights) or 1.0)

        with np.errstate(all="ignore"):
            axes = [Axis.of(name, self.table[name]) for name in job.features or ()]
            self.axes = sorted(axes, key=lambda axis: axis.low == axis.high)  # constant columns last
            self.columns = np.array([axis.traits(self.table[axis.name]) for axis in self.axes], Column.dtype)
        self.inputs = sum(axis.low < axis.high for axis in axes)

    def only(self, columns: Rows) -> Self:
        """With these inputs alone, which are then numbered from 0."""
        fewer = copy(self)
        fewer.axes = [self.axes[column] for column in columns]
        fewer.columns, fewer.inputs = self.columns[columns], len(columns)
        return fewer

    def lanes(self, rows: Rows, emphasis: Floats | None = None) -> Floats:
        """These rows as the kernels take them, weighted so that the best constant has a loss of about 1."""
        data = self._laid_out([self.table[axis.name][rows] for axis in self.axes], len(rows))
        data[TARGET] = self.target[rows] / self.target_scale
        weights = np.ones(len(rows)) if self.weights is None else np.sqrt(self.weights[rows])
        spread = self.deviation / self.target_scale
        if emphasis is not None:
            weights *= emphasis
            weights /= weights.max()
            spread = deviation(data[TARGET], weights**2) or spread
        data[WEIGHT] = data[GIVEN_WEIGHT] = weights / (spread * np.linalg.norm(weights))
        return data

    def probes(self, rng: np.random.Generator) -> Floats:
        """Rows that fill the box which the data spans, out to its corners."""
        columns = []
        for axis in self.axes:
            values = self.table[axis.name][rng.integers(self.rows, size=BLOCK)]
            ends = np.where(rng.random(BLOCK) < 0.5, axis.low, axis.high)
            columns.append(np.where(rng.random(BLOCK) < AT_AN_END, ends, values))
        return self._laid_out(columns, BLOCK)

    def _laid_out(self, columns: Sequence[Floats], rows: int) -> Floats:
        data = np.zeros((FIRST_INPUT + 2 * len(columns), rows))
        values, logarithms = data[FIRST_INPUT::2], data[FIRST_INPUT + 1 :: 2]
        with np.errstate(all="ignore"):
            for lane, axis, column in zip(values, self.axes, columns, strict=True):
                lane[:] = axis.scaled(column)
            softening = NEAR_ZERO * (self.columns["domain"] == SIGNED)
            np.maximum(np.log(np.abs(values) + softening[:, None]), LOG_OF_ZERO, out=logarithms)
        return data

    def values(self, formula: Expression, rows: Rows | slice) -> Floats:
        columns = {name: self.table[name][rows] for name in formula.names()}
        return evaluate(formula, columns, len(self.target[rows]))

    def error(self, formula: Expression, rows: Rows | slice = slice(None)) -> float:
        """The root mean square error, in the target's units, of the very formula that the user gets."""
        with np.errstate(all="ignore"):
            misses = self.target[rows] - self.values(formula, rows)
        return root_mean_square(misses, None if self.weights is None else self.weights[rows])
