"""Feature scaling: a job's table in the units that the kernels see, where every column is about 1."""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.formula.genome.search_space import POSITIVE, SIGNED, WITH_ZEROS, Column
from skerry_agents.regression.solvers.likelihood import observe
from skerry_agents.regression.tape import BLOCK, FIRST_INPUT, GIVEN_WEIGHT, TARGET, WEIGHT
from skerry_shared.data.category import Rows
from skerry_shared.data.norms import deviation, root_mean_square
from skerry_shared.data.table import Table
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.tree import Expression, Name
from skerry_shared.models.formula.inputs import GroupConstants, with_constants
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.record import Floats
from skerry_shared.regression.objectives import counts_trials

SCALE_ROWS = 4096  # enough to tell a column's typical size
NARROW = 1e-3  # a column whose range is less than this share of its values is measured from a round origin
LOG_OF_ZERO = -1e4  # so that 0**p is 0 for any p worth fitting
NEAR_ZERO = 1e-3  # a signed column's magnitude is softened by this, as its exponent is rounded anyway
AT_AN_END = 0.15  # the share of a probe's values that are the least or the greatest of their column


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
    def is_indicator(self) -> bool:
        """Whether it is 0 or 1 once it is scaled, and so the same to any power."""
        return self.low == 0 and math.isclose(self.scale, self.high)

    @property
    def written(self) -> Expression:
        """What is divided by the magnitude of the scale."""
        shifted = Name(self.name) - self.origin if self.origin else Name(self.name)
        return -shifted if self.scale < 0 else shifted


def _thinned(values: Floats) -> Floats:
    return values[:: math.ceil(len(values) / SCALE_ROWS)]


def known_rows(table: Table, names: Iterable[str]) -> NDArray[np.bool_]:
    known = np.ones(table.rows, bool)
    for name in names:
        known &= np.isfinite(table.columns[name])
    return known


class Dataset:
    """Rows with their weights and groups. Its axes are the inputs, then any labels, then constants."""

    def __init__(
        self,
        job: FormulaJob,
        table: Table,
        weights: Floats | None,
        names: Sequence[str],
        labels: Sequence[str],
    ) -> None:
        self.job = job
        self._hold(table, weights)
        self.target_scale = root_mean_square(self.target, self.weights) or 1.0
        self.deviation = self.target_scale * (deviation(self.target / self.target_scale, self.weights) or 1.0)
        with np.errstate(all="ignore"):
            axes = [Axis.of(name, self.table[name]) for name in names]
            self.axes = sorted(axes, key=lambda axis: (axis.low == axis.high, axis.name in labels))
            self.columns = np.array([axis.traits(self.table[axis.name]) for axis in self.axes], Column.dtype)
        self.labels = labels
        self.inputs = sum(axis.low < axis.high and axis.name not in labels for axis in axes)

    def _hold(self, table: Table, weights: Floats | None) -> None:
        self._source, self.rows, self.table = table, table.rows, table.columns
        self.target = table.columns[self.job.targets[0]]
        self.groups = table.categories[self.job.group] if self.job.group else None
        # Only the ratios of weights matter, unless they come from standard deviations or count trials.
        absolute = self.job.sigma or (self.job.weights and counts_trials(self.job.loss))
        self.weights = weights if weights is None or absolute else weights / (weights / len(weights)).sum()

    def over(self, table: Table, weights: Floats | None) -> Self:
        """Other rows, in the same units."""
        other = copy(self)
        other._hold(table, weights)
        return other

    def complete_in(self, names: Iterable[str]) -> Self:
        """Without the rows that miss any of these inputs."""
        known = known_rows(self._source, names)
        if known.all():
            return self
        return self.over(self._source.take(known), None if self.weights is None else self.weights[known])

    def with_constants(self, constants: GroupConstants) -> Self:
        """With a column for each constant that differs by group."""
        if not self.job.group:
            return self
        return self.over(with_constants(self._source, self.job.group, constants), self.weights)

    def with_labels(self) -> Self:
        """With the columns of numbered labels among its inputs."""
        more = copy(self)
        more.inputs = sum(axis.low < axis.high for axis in self.axes)
        return more

    def only(self, columns: Rows) -> Self:
        """With these inputs alone, which are then numbered from 0."""
        fewer = copy(self)
        fewer.axes = [self.axes[column] for column in columns]
        fewer.columns, fewer.inputs = self.columns[columns], len(columns)
        return fewer

    def prior(self, rows: Rows | slice) -> Floats:
        """The weights of these rows' squared errors."""
        return np.ones(len(self.target[rows])) if self.weights is None else self.weights[rows]

    def channels(self, rows: Rows, target: Floats | None = None, roots: Floats | None = None) -> Floats:
        """These rows as the kernels take them, weighted so that the best constant has a loss of 1.

        A working `target` and the `roots` of its weights may stand in for the table's own.
        """
        data = self.laid_out([self.table[axis.name][rows] for axis in self.axes], len(rows))
        data[TARGET] = (self.target[rows] if target is None else target) / self.target_scale
        roots = np.sqrt(self.prior(rows)) if roots is None else roots
        roots = roots / roots.max()
        spread = (
            deviation(data[TARGET], roots**2) if np.ptp(data[TARGET]) else self.deviation / self.target_scale
        )
        data[WEIGHT] = data[GIVEN_WEIGHT] = roots / ((spread or 1.0) * np.linalg.norm(roots))
        observe(data, self.target[rows], self.prior(rows))
        return data

    def probes(self, rng: np.random.Generator) -> Floats:
        """Rows that fill the box which the data spans, out to its corners."""
        columns = []
        for axis in self.axes:
            values = self.table[axis.name][rng.integers(self.rows, size=BLOCK)]
            ends = np.where(rng.random(BLOCK) < 0.5, axis.low, axis.high)
            columns.append(np.where(rng.random(BLOCK) < AT_AN_END, ends, values))
        return self.laid_out(columns, BLOCK)

    def laid_out(self, columns: Sequence[Floats], rows: int) -> Floats:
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

    def by_group(self, rows: Rows) -> list[Rows]:
        """These rows for each group that has any, the largest first."""
        if self.groups is None:
            return [rows]
        members = self.groups.take(rows).rows_by_label().values()
        return sorted((rows[places] for places in members), key=len, reverse=True)
