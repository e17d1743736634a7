"""Groups that share some parameters, by block elimination: work grows only as the number of groups does."""

from itertools import accumulate

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.regression.inference.levenberg_marquardt import Minimum, minimise
from skerry_agents.regression.inference.linearisation import (
    Decomposition,
    Indices,
    Linearisation,
    Linearise,
    Regression,
    merged,
)
from skerry_shared.record import Floats

GAIN = 1e-12  # of the cost: a fit stops when a step promises less


class Marginal:
    """The cost as a function of the shared parameters alone, with each group's own fitted at every point.

    Its points have every parameter, and it ignores the values of those that are not shared.
    """

    def __init__(self, regression: Regression, values: Floats, stop: Flag, gain: float = GAIN) -> None:
        self._regression, self._stop, self._gain = regression, stop, gain
        self._groups = np.arange(len(values))
        self.best = Minimum(values, *regression.linearise(values, self._groups))
        """The fit of all groups with the least cost so far, from which the next one starts."""
        self._slopes = _eliminated(regression, self.best)[1]
        self.bounds = (
            np.where(regression.shared, regression.lower, 0),
            np.where(regression.shared, regression.upper, 0),
        )

    def __call__(self, points: Floats, _groups: Indices) -> Linearisation:
        costs, factors = zip(*map(self._at, points), strict=True)
        return Linearisation(np.array(costs), np.array(factors))

    def _at(self, point: Floats) -> tuple[float, Floats]:
        regression, shared, best = self._regression, self._regression.shared, self.best
        unmoved = np.where(shared, point, best.points)
        moved = unmoved - self._slopes @ np.where(shared, point - best.points[0], 0)
        bounds = np.where(shared, point, regression.lower), np.where(shared, point, regression.upper)
        costs = [
            regression.linearise(starts.clip(*bounds), self._groups).costs for starts in (moved, unmoved)
        ]
        starts = np.where((costs[0] < costs[1])[:, None], moved, unmoved)
        tolerance = self._gain * _size(best)
        fit = minimise(regression.linearise, starts, self._groups, bounds, tolerance, self._stop)
        factors, slopes = _eliminated(regression, fit)
        if fit.costs.sum() < best.costs.sum():
            self.best, self._slopes = fit, slopes
        return fit.costs.sum(), merged(factors.reshape(-1, factors.shape[-1]))


def fit_jointly(regression: Regression, starts: Floats, stop: Flag, gain: float = GAIN) -> Minimum:
    """The nearest optimum of all groups, from a row of `starts` for each. Shared values are the first's."""
    starts = np.where(regression.shared, starts[0], starts)
    groups, bounds = np.arange(len(starts)), (regression.lower, regression.upper)
    with np.errstate(all="ignore"):
        if not regression.shared.any():
            before = Minimum(starts, *regression.linearise(starts, groups))
            return minimise(regression.linearise, starts, groups, bounds, gain * _size(before), stop)
        marginal = Marginal(regression, starts, stop, gain)
        minimise(marginal, starts[:1], groups[:1], marginal.bounds, gain * _size(marginal.best).sum(), stop)
        return marginal.best


def conditional(regression: Regression, optimum: Minimum) -> Linearise:
    """Each group on its own, with all that the others say of the shared parameters as a Gaussian prior."""
    factors = list(_eliminated(regression, optimum)[0])
    nothing = np.zeros_like(factors[0])
    before = np.array(list(accumulate(factors[:-1], merged, initial=nothing)))
    after = np.array(list(accumulate(factors[:0:-1], merged, initial=nothing)))[::-1]
    priors = merged(before, after)

    def linearise(points: Floats, groups: Indices) -> Linearisation:
        costs, own = regression.linearise(points, groups)
        prior = priors[groups]
        prior[..., -1] -= np.einsum("bij,bj->bi", prior[..., :-1], points - optimum.points[groups])
        rise = (prior[..., -1] ** 2 - priors[groups, :, -1] ** 2).sum(axis=1)
        return Linearisation(np.where(np.isnan(rise), np.inf, costs + rise), merged(own, prior))

    return linearise


def _eliminated(regression: Regression, fit: Minimum) -> tuple[Floats, Floats]:
    """What is left of each factor once a group's own parameters have adapted, and the slopes of those."""
    held = regression.shared | (fit.points <= regression.lower) | (fit.points >= regression.upper)
    root = Decomposition(fit.factors, held).root
    basis = fit.factors[..., :-1] @ root
    explained = basis.swapaxes(1, 2) @ fit.factors
    left = (fit.factors - basis @ explained) * np.append(regression.shared, True)
    # A column that the group's own parameters explain in full leaves only rounding, which says nothing.
    real = np.hypot.reduce(left, axis=1) > 1e-13 * np.hypot.reduce(fit.factors, axis=1)
    return left * real[:, None], root @ explained[..., :-1]


def _size(fit: Minimum) -> Floats:
    """The sum of squared residuals of each group, as a scale for tolerances: a cost may be negative."""
    return np.asarray(np.square(fit.factors[..., -1]).sum(axis=1))
