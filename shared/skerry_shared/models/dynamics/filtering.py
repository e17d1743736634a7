"""The extended Kalman filter in square-root form, which tracks a system's state and forecasts it.

The parameters ride along with their uncertainty but are never updated, as in Schmidt's filter.
"""

import math
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skerry_shared.expression.evaluation import values_of
from skerry_shared.expression.tree import Expression
from skerry_shared.models.dynamics.system import System
from skerry_shared.models.dynamics.trajectory import PIECE, Trajectory
from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective

NUDGE = 1e-6  # of each quantity's size, for a forward difference
TOLERANCE = 1e-10
MOST_STEPS = 20_000  # between two rows
_ODEPACK = threading.Lock()  # older releases of SciPy keep its state in globals


class Belief(NamedTuple):
    """A normal distribution of the states and then the parameters."""

    mean: Floats
    root: Floats  # R, where R R' is the covariance


@dataclass
class StateSpace:
    system: System
    time: str
    inputs: Sequence[str]
    parameters: Sequence[str]
    scales: Floats  # the size of each state
    noise: Mapping[str, Objective]  # of each channel that is measured
    diffusion: Floats  # the variance that each state gains in a unit of time

    @property
    def states(self) -> int:
        return len(self.system.rates)

    def started(self, parameters: Belief, run: Trajectory) -> Belief:
        """At the first row of `run`."""
        padding = ((self.states, 0), (0, 0))
        blank = Belief(np.pad(parameters.mean, padding[0]), np.pad(parameters.root, padding))
        return self._with_states(blank, self._through(self.system.initial.values(), blank, run, 0))

    def channels(self, belief: Belief, run: Trajectory, row: int) -> Belief:
        states = Belief(belief.mean[: self.states], belief.root[: self.states])
        if not self.system.outputs:
            return states
        outputs = self._through(self.system.outputs.values(), belief, run, row)
        return Belief(*map(np.concatenate, zip(states, outputs, strict=True)))

    def advanced(self, belief: Belief, run: Trajectory, row: int) -> Belief:
        """From the row before to this one."""
        elapsed = run.times[row] - run.times[row - 1]
        if not elapsed or not np.isfinite(belief.mean).all():
            return belief
        mean, root = self._with_states(belief, self.flow(belief, run, row))
        if self.diffusion.any():
            kicks = np.eye(len(mean), self.states) * np.sqrt(self.diffusion * elapsed)
            root = _compressed(root, kicks)
        return Belief(mean, root)

    def flow(self, belief: Belief, run: Trajectory, row: int) -> Belief:
        """The states at this row, from a belief at the one before."""
        start, end = run.times[row - 1 : row + 1]
        return self._linearised(
            lambda points: self.integrated(points, start, end, run.pieces[row - 1]), belief
        )

    def integrated(self, points: Floats, start: float, end: float, pieces: Floats) -> Floats:
        """The states that each column of states and parameters reaches, by LSODA; NaN if any blows up."""
        from scipy.integrate import ODEintWarning, odeint

        count, points = self.states, points.copy()

        def rates(flat: Floats, elapsed: float) -> Floats:
            points[:count] = flat.reshape(-1, count).T
            inputs = pieces @ elapsed ** np.arange(PIECE)
            values = self._values(self.system.rates.values(), points, start + elapsed, inputs)
            if not np.isfinite(values).all():
                raise FloatingPointError
            return values.T.ravel()

        options = {"rtol": TOLERANCE, "atol": np.tile(1e-3 * TOLERANCE * self.scales, points.shape[1])}
        band = {"ml": count - 1, "mu": count - 1, "tcrit": [end - start], "mxstep": MOST_STEPS}
        try:
            with _ODEPACK, warnings.catch_warnings(action="error", category=ODEintWarning):
                path = odeint(rates, points[:count].T.flatten(), [0, end - start], **options, **band)
        except (FloatingPointError, ODEintWarning):
            return np.full_like(points[:count], np.nan)
        return np.asarray(path[-1].reshape(-1, count).T)

    @np.errstate(all="ignore")
    def filtered(self, belief: Belief, run: Trajectory) -> tuple[Belief, float]:
        """From a belief at the first row to one at the last, and the negative log-likelihood of the rows."""
        cost, names = 0.0, self.system.channels
        spreads = np.full(run.values.shape, np.nan)
        for name, noise in self.noise.items():
            spreads[:, names.index(name)] = noise.spread(run.values[:, names.index(name)], run.weights)
        for row in range(len(run)):
            belief = self.advanced(belief, run, row) if row else belief
            expected, slopes = self.channels(belief, run, row)
            if not np.isfinite(expected.sum() + slopes.sum()):
                return belief, math.inf
            if not (seen := run.seen[row] & (spreads[row] > 0)).any():
                continue
            misses, slopes, errors = (
                (run.values[row] - expected)[seen],
                slopes[seen],
                np.diag(spreads[row, seen]),
            )
            root = _compressed(slopes, errors)
            whitener = np.linalg.inv(root)
            gain = belief.root @ (whitener @ slopes).T @ whitener
            gain[self.states :] = 0
            belief = Belief(
                belief.mean + gain @ misses, _compressed(belief.root - gain @ slopes, gain @ errors)
            )
            cost += np.square(whitener @ misses).sum() / 2 + np.log(np.abs(root.diagonal())).sum()
        return belief, cost

    @np.errstate(all="ignore")
    def path(self, belief: Belief, run: Trajectory) -> tuple[Floats, Floats]:
        """Every channel and its standard error at each row, from a belief at the first."""
        means, errors = np.empty((2, *run.values.shape))
        for row in range(len(run)):
            belief = self.advanced(belief, run, row) if row else belief
            means[row], slopes = self.channels(belief, run, row)
            errors[row] = np.linalg.norm(slopes, axis=1)
        return means, errors

    def _with_states(self, belief: Belief, states: Belief) -> Belief:
        return Belief(
            *(np.concatenate([new, old[self.states :]]) for new, old in zip(states, belief, strict=True))
        )

    def _through(self, formulas: Iterable[Expression], belief: Belief, run: Trajectory, row: int) -> Belief:
        return self._linearised(
            lambda points: self._values(formulas, points, run.times[row], run.pieces[row, :, 0]), belief
        )

    def _linearised(self, function: Callable[[Floats], Floats], belief: Belief) -> Belief:
        sizes = np.abs(belief.mean)
        sizes[: self.states] += 1e-3 * self.scales
        root = np.nan_to_num(belief.root, posinf=0, neginf=0)
        reach = (np.abs(root) / np.where(sizes > 0, sizes, np.inf)[:, None]).max(axis=0)
        steps = NUDGE / np.maximum(reach, NUDGE)
        values = function(belief.mean[:, None] + np.pad(root * steps, ((0, 0), (1, 0))))
        return Belief(values[:, 0], (values[:, 1:] - values[:, :1]) / steps)

    def _values(self, formulas: Iterable[Expression], points: Floats, time: float, inputs: Floats) -> Floats:
        names = dict(zip([*self.system.rates, *self.parameters], points, strict=True))
        names |= {**dict(zip(self.inputs, inputs, strict=True)), self.time: time}
        zeros = np.zeros(points.shape[1])
        with np.errstate(all="ignore"):
            return np.array([values_of(formula, names) + zeros for formula in formulas])


def _compressed(*roots: Floats) -> Floats:
    """A triangular root of the sum of these covariances."""
    return np.asarray(np.linalg.qr(np.hstack(roots).T, "r")).T
