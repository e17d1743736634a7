"""Least squares on integrated trajectories (single shooting), for many systems or starts at once.

Each column has a noise of its own, which is concentrated out of the likelihood. With a gain, the state is
pulled towards each measurement, which keeps the fit stable under chaos: the prediction-error method.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.dynamics.integration.integrator import Effort, simulate
from skerry_agents.problems.dynamics.integration.program import Program
from skerry_agents.regression.inference.levenberg_marquardt import minimise
from skerry_agents.regression.inference.linearisation import Indices, Linearisation
from skerry_shared.models.dynamics.trajectory import Trajectory
from skerry_shared.record import Floats

NEVER: Flag = np.zeros(1, np.uint8)
EXACT = 1e-7  # of a column's spread: a smaller error is that of the integration
SETTLED, FILTER_SETTLED = 0.02, 0.5  # in -2 log likelihood; a filter's derivatives are not exact


@dataclass(frozen=True)
class Deadline:
    """When a search must end so as to leave time for its findings."""

    stop: Flag
    moment: float

    @classmethod
    def after(cls, seconds: float, stop: Flag) -> "Deadline":
        return cls(stop, time.monotonic() + seconds)

    def earlier(self, seconds: float) -> "Deadline":
        return Deadline(self.stop, self.moment - seconds)

    @property
    def passed(self) -> bool:
        return bool(self.stop[0]) or time.monotonic() > self.moment

    @property
    def flag(self) -> Flag:
        """Itself, for Python code that polls a flag."""
        return cast(Flag, self)

    def __getitem__(self, _: int) -> bool:
        return self.passed


class Shooting:
    """A point holds the parameters that all runs share, and then the last `own` ones again for each run."""

    def __init__(
        self, runs: Sequence[Trajectory], roots: Sequence[Floats], effort: Effort, floor: float = EXACT
    ) -> None:
        """`roots` weigh each value of each run, up to a factor for each column."""
        self.runs, self._roots, self.effort, self.floor = runs, roots, effort, floor
        self._cells = [np.nonzero(run.seen) for run in runs]
        self.channels = np.concatenate([channels for _, channels in self._cells])
        self.targets = np.concatenate([run.values[run.seen] for run in runs])
        self.counts = np.bincount(self.channels, minlength=runs[0].values.shape[1])
        self.roots = np.concatenate([own[run.seen] for own, run in zip(roots, runs, strict=True)])
        centres = self._means(self.targets * self.roots**2) / self._means(self.roots**2).clip(1e-300)
        spreads = np.sqrt(self._means(((self.targets - centres[self.channels]) * self.roots) ** 2))
        sizes = np.sqrt(self._means((self.targets * self.roots) ** 2))
        self.roots /= np.where(sizes > 0, np.maximum(spreads, 1e-4 * sizes), 1)[self.channels]

    def weighted(self, program: Program, point: Floats, own: int, scales: Floats, gain: float) -> Floats:
        """The Jacobian and then the residuals, with each column of the data in units of its spread."""
        common = len(point) - own * len(self.runs)
        matrix, first = np.zeros((len(self.targets), len(point) + 1)), 0
        for place, (run, cells) in enumerate(zip(self.runs, self._cells, strict=True)):
            slots = slice(common + own * place, common + own * (place + 1))
            path = simulate(program, np.append(point[:common], point[slots]), run, scales, self.effort, gain)[
                cells
            ]
            rows, first = matrix[first : first + len(path)], first + len(path)
            rows[:, :common], rows[:, slots], rows[:, -1] = (
                path[:, 1 : 1 + common],
                path[:, 1 + common :],
                -path[:, 0],
            )
        matrix[:, -1] += self.targets
        matrix *= self.roots[:, None]
        return matrix

    def variances(self, residuals: Floats) -> Floats:
        return self._means(residuals**2) + self.floor**2

    def standardised(self, matrix: Floats) -> tuple[float, Floats]:
        """-2 log likelihood, and the matrix in units of each column's noise."""
        if not math.isfinite(matrix.sum()):
            return math.inf, np.zeros_like(matrix)
        variances = self.variances(matrix[:, -1])
        return float(self.counts @ np.log(variances)), matrix / np.sqrt(variances)[self.channels, None]

    def correlations(self, residuals: Floats) -> Floats:
        """Of each residual with the next, in each measured column; none where a fit is exact."""
        loose = self.variances(residuals) > 2 * self.floor**2
        columns = {c: residuals[self.channels == c] for c in np.flatnonzero(self.counts)}
        return np.array([own[1:] @ own[:-1] / (own @ own) if loose[c] else 0.0 for c, own in columns.items()])

    def innovations(self, residuals: Floats) -> Floats:
        """What is left of each residual by its regression on the two before it in its column."""
        left = np.zeros(len(residuals))
        for channel in range(len(self.counts)):
            rows = np.flatnonzero(self.channels == channel)
            own, before = residuals[rows[2:]], np.column_stack([residuals[rows[1:-1]], residuals[rows[:-2]]])
            left[rows[2:]] = own - before @ np.linalg.lstsq(before, own, rcond=None)[0]
        return left

    def shortened(self, share: float) -> "Shooting":
        """On the first part of each run."""
        rows = [slice(math.ceil(share * len(run))) for run in self.runs]
        runs = [run.take(own) for run, own in zip(self.runs, rows, strict=True)]
        return Shooting(
            runs, [roots[own] for roots, own in zip(self._roots, rows, strict=True)], self.effort, self.floor
        )

    @np.errstate(all="ignore")
    def fitted(
        self,
        programs: Sequence[Program],
        starts: Sequence[Floats],
        scales: Floats,
        gain: float,
        iterations: int,
        stop: Flag,
    ) -> list[tuple[Floats, float]]:
        """The point and cost that each system reaches. Every initial value is its run's own."""
        sizes = [len(start) for start in starts]
        order = max(sizes) + 1

        def linearise(points: Floats, members: Indices) -> Linearisation:
            costs, factors = np.full(len(points), np.inf), np.zeros((len(points), order, order))
            for row, member in enumerate(members):
                if stop[0] and row:
                    break
                size = sizes[member]
                matrix = self.weighted(programs[member], points[row, :size], len(scales), scales, gain)
                costs[row], matrix = self.standardised(matrix)
                factor = np.asarray(np.linalg.qr(matrix, "r"))
                factors[row, : len(factor), :size], factors[row, : len(factor), -1] = (
                    factor[:, :-1],
                    factor[:, -1],
                )
            return Linearisation(costs, factors)

        padded = np.array([np.pad(start, (0, order - 1 - len(start))) for start in starts])
        reach = np.where(np.arange(order - 1) < np.array(sizes)[:, None], np.inf, 0)
        best = minimise(
            linearise,
            padded,
            np.arange(len(starts)),
            (-reach, reach),
            FILTER_SETTLED if gain else SETTLED,
            stop,
            iterations,
        )
        return [
            (point[:size], cost) for point, cost, size in zip(best.points, best.costs, sizes, strict=True)
        ]

    def _means(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.channels, values, len(self.counts)) / np.maximum(self.counts, 1))


def sizes_of(runs: Sequence[Trajectory]) -> Floats:
    """The root mean square of each channel, or NaN if it was never measured, or only as zero."""
    values = np.concatenate([run.values for run in runs])
    with np.errstate(all="ignore"):
        sizes = np.sqrt(np.nansum(values**2, axis=0) / np.isfinite(values).sum(axis=0))
    return np.asarray(np.where(sizes > 0, sizes, np.nan))


def first_values(run: Trajectory) -> Floats:
    """The earliest measurement of each channel, or NaN."""
    return np.asarray(run.values[run.seen.argmax(axis=0), np.arange(run.values.shape[1])])
