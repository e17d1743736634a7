"""Levenberg-Marquardt within bounds, on a batch of problems. It never squares a Jacobian."""

from typing import NamedTuple

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.regression.inference.linearisation import Decomposition, Indices, Linearise
from skerry_shared.record import Floats

ITERATIONS = 50
STIFFEN, RELAX = 10.0, 0.1
MODEST_DAMPING = 1e-6  # a smaller one that fails moves halfway here, in decades
ULPS = 8
MOST_FAILURES = 10  # in a row
FLAT = 1e-12  # the share of a cost within which it cannot tell better from worse


class Minimum(NamedTuple):
    points: Floats
    costs: Floats
    factors: Floats


def minimise(
    linearise: Linearise,
    starts: Floats,
    groups: Indices,
    bounds: tuple[Floats, Floats],
    tolerance: Floats | float,
    stop: Flag,
    iterations: int = ITERATIONS,
) -> Minimum:
    """Go on from each start until a step promises no more than `tolerance`. Bounds may differ by start."""
    lower, upper = (np.broadcast_to(bound, starts.shape) for bound in bounds)
    points = _within(starts, lower, upper)
    costs, factors = linearise(points, groups)
    tolerances = np.broadcast_to(tolerance, costs.shape)
    damping, failures = np.zeros(len(points)), np.zeros(len(points), int)
    live = np.flatnonzero(np.isfinite(costs))
    for _ in range(iterations):
        if stop[0] or not len(live):
            break
        push = np.einsum("bij,bi->bj", factors[live, :, :-1], factors[live, :, -1])
        held = np.where(push < 0, points[live] <= lower[live], points[live] >= upper[live])
        local = Decomposition(factors[live], held | (lower[live] == upper[live]))
        going = local.promise > tolerances[live]
        steps, weakest = local.step(damping[live])[going], local.singular.min(axis=1)[going] ** 2
        live = live[going]
        if not len(live):
            break
        trials = _within(points[live] + steps, lower[live], upper[live])
        tried = linearise(trials, groups[live])

        # At the last digits the cost is too flat to judge a step; only its slope can.
        flat = np.abs(tried.costs - costs[live]) <= FLAT * np.abs(costs[live])
        better = np.where(flat, _slope(tried.factors) < _slope(factors[live]) / 2, tried.costs < costs[live])
        moved = live[better]
        points[moved], costs[moved], factors[moved] = (
            trials[better],
            tried.costs[better],
            tried.factors[better],
        )
        stiffer = np.max([STIFFEN * damping[live], np.sqrt(MODEST_DAMPING * damping[live]), weakest], axis=0)
        damping[live] = np.where(better, RELAX * damping[live], stiffer)
        failures[live] = np.where(better, 0, failures[live] + 1)
        live = live[(better | ~flat) & (failures[live] < MOST_FAILURES)]
    return Minimum(points, costs, factors)


def _within(points: Floats, lower: Floats, upper: Floats) -> Floats:
    """A value that only rounding parts from its bound is at the bound."""
    slack = ULPS * np.spacing(np.abs(points))
    return np.where(points - slack <= lower, lower, np.where(points + slack >= upper, upper, points))


def _slope(factors: Floats) -> Floats:
    return np.asarray(np.hypot.reduce(factors[:, :-1, -1], axis=1))
