"""Profile-likelihood intervals, by predictor-corrector continuation along the profile trace.

An end of an interval is where the least cost at a given value of the quantity has risen by a set amount. The
predictor steps along the trace's tangent. The corrector fits again, with a stiff penalty that holds the
quantity. So a function of the parameters is profiled just as a parameter is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.regression.inference.levenberg_marquardt import Minimum, minimise
from skerry_agents.regression.inference.linearisation import (
    Decomposition,
    Indices,
    Linearisation,
    Linearise,
    merged,
)
from skerry_shared.record import Floats

Quantity: TypeAlias = Callable[[Floats, Indices], tuple[Floats, Floats]]
"""From points, and the number of a quantity for each, to that quantity's value and gradient."""

MOST_STEPS = 40
CORRECTIONS = 12
STIFFNESS = 30.0  # of the penalty, beside the data's own hold on the quantity
CLOSE = 3e-3  # in height, which is the square root of the share of the rise that has been climbed
SETTLED = 2e-4  # of the rise: the corrector stops when it can gain no more
OVERSHOOT = 1.3  # the greatest height from which to step back
STALL, MOST_STALLS = 0.02, 5  # the share of its aim below which a step has gained nothing, and how many may
MOST_SPEEDUP, MOST_SLOWDOWN, LEAST_PACE = 4.0, 0.1, 1e-6
RUNAWAY = 0.3  # the share of the whole way in one last step that shows a trace to have no end
NEAR_ZERO = 0.1  # the share of its value that a quantity keeps after a step to zero, at the most
SLIP = 0.5  # the share of its value by which the corrector may move a quantity, beyond the step
MOST_E_FOLDS = 30.0  # in one multiplicative step


class _Step(NamedTuple):
    fit: Minimum
    heights: Floats
    climbs: Floats  # as shares of what it aimed at
    speedups: Floats  # for the next one


@dataclass(frozen=True)
class Profiles:
    """A batch of traces. Each has its group, quantity, side (-1 or 1) and rise in cost."""

    linearise: Linearise
    quantity: Quantity
    bounds: tuple[Floats, Floats]
    stop: Flag
    groups: Indices
    quantities: Indices
    sides: Floats
    rises: Floats

    def ends(self, optima: Floats) -> Floats:
        """Infinite where the cost never rises so far, and NaN where time ran out."""
        at = Minimum(optima.copy(), *self.linearise(optima, self.groups))
        floor, live = at.costs.copy(), np.arange(len(optima))
        origins = self.quantity(optima, self.quantities)[0]
        ends, heights, paces = np.full(len(live), np.nan), np.zeros(len(live)), np.ones(len(live))
        stalls, earlier = np.zeros(len(live), int), origins.copy()
        for number in range(MOST_STEPS + 1):
            values, gradients = self.quantity(at.points[live], self.quantities[live])
            local = Decomposition(at.factors[live], self.bounds[0] == self.bounds[1])
            whitened = np.einsum("bi,bij->bj", gradients, local.root)
            errors = np.hypot.reduce(whitened, axis=1)
            gaps = 1 - heights[live]
            reach = self.sides[live] * paces[live] * gaps * np.sqrt(self.rises[live])

            way = np.abs(values - origins[live])
            arrived = (np.abs(gaps) < CLOSE) & (np.abs(reach * errors) < 10 * CLOSE * way)
            stuck = (stalls[live] >= MOST_STALLS) | (paces[live] < LEAST_PACE) | (number == MOST_STEPS)
            running = np.abs(values - earlier[live]) > RUNAWAY * way
            endless = local.unseen(gradients[:, None])[:, 0] | (running & (stalls[live] >= MOST_STALLS))
            done = arrived | stuck | endless | ~(errors > 0)
            last = np.where(endless, self.sides[live] * np.inf, values)
            ends[live[done]] = np.where(arrived, values + reach * errors, last)[done]
            steps = np.einsum("bij,bj->bi", local.root, whitened * (reach / errors)[:, None])[~done]
            live, gaps, values, errors = live[~done], gaps[~done], values[~done], errors[~done]
            if self.stop[0] or not len(live):
                break

            # A step stops at zero first, or it might leap a pole into another valley.
            shares = -values / (reach[~done] * errors)
            at_zero = np.abs(values) < NEAR_ZERO * np.abs(earlier[live])
            shares = np.where((shares > NEAR_ZERO**2) & (shares < 1) & ~at_zero, shares, 1)
            step = self._step(live, at.points[live], steps, shares, errors, floor[live], heights[live])
            taken = step.heights < OVERSHOOT
            for old, new in zip((*at, heights, earlier), (*step.fit, step.heights, values), strict=True):
                old[live[taken]] = new[taken]
            stalls[live] = np.where(taken, (stalls[live] + 1) * (step.climbs < STALL), stalls[live])
            paces[live] *= step.speedups
        return ends

    def _step(
        self,
        live: Indices,
        points: Floats,
        steps: Floats,
        shares: Floats,
        errors: Floats,
        floor: Floats,
        heights: Floats,
    ) -> _Step:
        """Take these `shares` of the steps.

        Where that misses its aim, a step in the logarithms of the parameters is tried too, since a trace such
        as that of a in a*exp(b*year) spans decades.
        """

        def taken(rows: Indices, predicted: Floats, shares: Floats | float) -> _Step:
            own, predicted = live[rows], predicted.clip(*self.bounds)
            fit = self._corrected(own, predicted, errors[rows])
            goals, values, reals = (
                self.quantity(at, self.quantities[own])[0] for at in (predicted, points[rows], fit.points)
            )
            # A long step along a curved valley can send the quantity the wrong way, or through infinity.
            backwards = (goals - values) * self.sides[own] * (1 - heights[rows]) < 0
            fit.costs[
                backwards | (np.abs(reals - goals) > np.abs(goals - values) + SLIP * np.abs(values))
            ] = np.inf
            reached = np.sqrt(np.maximum(fit.costs - floor[rows], 0) / self.rises[own])
            climbs = (reached - heights[rows]) / (1 - heights[rows]) / shares
            speedups = np.where(np.isfinite(climbs), 1 / np.maximum(climbs, 1 / MOST_SPEEDUP), 0)
            return _Step(fit, reached, climbs, np.maximum(speedups, MOST_SLOWDOWN))

        plain = taken(np.arange(len(live)), points + shares[:, None] * steps, shares)
        if len(missed := np.flatnonzero(np.abs(plain.climbs - 1) > 0.5)):
            e_folds = np.nan_to_num(steps[missed] / points[missed], posinf=0, neginf=0)
            e_folds /= np.maximum(np.abs(e_folds).max(axis=1, keepdims=True) / MOST_E_FOLDS, 1)
            other = taken(missed, points[missed] * np.exp(e_folds), 1.0)
            # Such steps never cross zero, so once they stall, the plain ones must set the pace.
            other.speedups[other.climbs < STALL] = plain.speedups[missed][other.climbs < STALL]
            closer = np.abs(other.climbs - 1) < np.abs(plain.climbs[missed] - 1)
            for old, new in zip((*plain.fit, *plain[1:]), (*other.fit, *other[1:]), strict=True):
                old[missed[closer]] = new[closer]
        return plain

    def _corrected(self, own: Indices, predicted: Floats, errors: Floats) -> Minimum:
        goals = self.quantity(predicted, self.quantities[own])[0]

        def penalised(points: Floats, rows: Indices) -> Linearisation:
            costs, factors = self.linearise(points, self.groups[own[rows]])
            values, gradients = self.quantity(points, self.quantities[own[rows]])
            penalty = np.column_stack([gradients, goals[rows] - values]) / errors[rows, None] * STIFFNESS
            costs = np.where(np.isfinite(penalty).all(axis=1), costs + penalty[:, -1] ** 2, np.inf)
            return Linearisation(costs, merged(factors, np.nan_to_num(penalty, posinf=0, neginf=0)[:, None]))

        tolerances, rows = SETTLED * self.rises[own], np.arange(len(own))
        held = minimise(penalised, predicted, rows, self.bounds, tolerances, self.stop, CORRECTIONS)
        costs, factors = self.linearise(held.points, self.groups[own])
        return Minimum(held.points, np.where(np.isfinite(held.costs), costs, np.inf), factors)
