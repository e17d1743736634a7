"""The rows of one run of a system, with its inputs as piecewise polynomials of time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from skerry_shared.data.table import Table
from skerry_shared.record import Floats

PIECE = 4  # coefficients of a cubic


@dataclass(frozen=True)
class Trajectory:
    """NaN stands for what was not measured."""

    times: Floats  # rising; replicates repeat one
    values: Floats  # a column for each channel
    inputs: Floats  # a column for each input
    weights: Floats

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def seen(self) -> np.typing.NDArray[np.bool_]:
        return np.isfinite(self.values)

    @cached_property
    def pieces(self) -> Floats:
        """For each row and input, a cubic in the time since that row, with its constant first."""
        pieces = np.zeros((len(self), self.inputs.shape[1], PIECE))
        for place, column in enumerate(self.inputs.T):
            pieces[:, place] = _pieces(self.times, column)
        return pieces

    @property
    def step(self) -> float:
        """The usual time between rows, without the noise of subtraction."""
        steps = np.diff(np.unique(self.times))
        return float(f"{np.quantile(steps, 0.5, method='lower'):.10g}") if len(steps) else math.nan

    @property
    def measured_rows(self) -> int:
        """Up to the last measurement. Any later rows ask for a forecast."""
        return int(np.flatnonzero(self.seen.any(axis=1)).max(initial=-1)) + 1

    def take(self, rows: slice | np.typing.NDArray[np.intp]) -> Self:
        return type(self)(
            *(
                np.ascontiguousarray(part[rows])
                for part in (self.times, self.values, self.inputs, self.weights)
            )
        )

    def including(self, times: Floats) -> Self:
        """With an empty row at each of these times that has no row."""
        new = np.setdiff1d(times, self.times)
        places = np.searchsorted(self.times, new)
        return replace(
            self,
            times=np.insert(self.times, places, new),
            values=np.insert(self.values, places, np.nan, axis=0),
            inputs=np.insert(self.inputs, places, np.nan, axis=0),
            weights=np.insert(self.weights, places, 1.0),
        )


def trajectories_in(
    table: Table,
    time: str,
    channels: Sequence[str],
    inputs: Sequence[str],
    group: str | None,
    weights: Floats | None = None,
) -> dict[str, Trajectory]:
    """By label, which is empty without a group. The table is in the order of time."""

    def matrix(names: Sequence[str]) -> Floats:
        columns = [table.columns.get(name, np.full(table.rows, np.nan)) for name in names]
        cells = np.reshape(columns, (len(names), table.rows)).T
        return np.where(np.isfinite(cells), cells, np.nan)

    weights = np.ones(table.rows) if weights is None else weights
    whole = Trajectory(table.columns[time], matrix(channels), matrix(inputs), weights)
    groups = table.category(group).rows_by_label() if group else {"": np.arange(table.rows)}
    return {label: whole.take(rows) for label, rows in groups.items() if len(rows)}


def _pieces(times: Floats, column: Floats) -> Floats:
    """An input that mostly stands still moves in steps, a smooth one on a spline, and any other in lines."""
    known = np.isfinite(column)
    knots, firsts = np.unique(times[known], return_index=True)
    values, pieces = column[known][firsts], np.zeros((len(times), PIECE))
    changes = np.diff(values)
    pieces[:, 0] = values[np.maximum(np.searchsorted(knots, times, "right") - 1, 0)]
    if 2 * np.count_nonzero(changes) <= len(changes):
        return pieces
    from scipy.interpolate import make_interp_spline

    slopes = changes / np.diff(knots)
    smooth = len(knots) > PIECE and np.abs(np.diff(slopes)).sum() < np.abs(slopes).sum()
    spline = make_interp_spline(knots, values, 3 if smooth else 1)
    inside = (knots[0] <= times) & (times < knots[-1])
    for order in range(spline.k + 1):
        pieces[inside, order] = spline(times[inside], order) / math.factorial(order)
    return pieces
