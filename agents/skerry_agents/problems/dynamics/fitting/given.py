"""The maximum-likelihood fit of equations that the user gives."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.dynamics.fitting.likelihood import Likelihood
from skerry_agents.problems.dynamics.fitting.magnitudes import Magnitudes
from skerry_agents.problems.dynamics.fitting.multistart import SAME, Multistart, Optimum
from skerry_agents.problems.dynamics.fitting.shooting import Deadline, Shooting, first_values, sizes_of
from skerry_agents.problems.dynamics.integration.integrator import ROUGH
from skerry_shared.data.norms import root_mean_square
from skerry_shared.errors import InputError
from skerry_shared.models.dynamics.job import DynamicsJob
from skerry_shared.models.dynamics.system import System, initial_name
from skerry_shared.models.dynamics.trajectory import Trajectory
from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective
from skerry_shared.regression.objectives import Normal, objectives_for

SEARCHED_ROWS, SEARCHED_RUNS = 400, 6
MOST_ROUNDS, GROUP_ROUNDS = 200, 2
SEARCH_FLOOR = 1e-4  # of a column's spread: the rough integration of the search sees no less
BETTER = 2.0  # nats by which a model of the noise must beat a plainer one
OWN_NOISE_ROWS = 5  # beyond the parameters, that a column needs for a noise of its own


class Fitted(NamedTuple):
    likelihood: Likelihood
    points: Floats
    pooled: bool = False  # one noise serves all columns
    equivalents: tuple[Floats, ...] = ()


class GivenModel:
    def __init__(self, job: DynamicsJob, system: System, runs: list[Trajectory]) -> None:
        self._job, self._system, self._runs = job, system, runs
        self._names = names = system.parameters(job.known)
        self._lower, self._upper = np.array([job.limits(name) for name in names]).T
        self._shared = np.isin(names, job.shared) & (self._lower < self._upper)
        self.searches: list[Multistart] = []

        sizes = dict(zip(system.channels, sizes_of(runs), strict=True))
        for place, name in enumerate(job.inputs):
            sizes[name] = root_mean_square(np.concatenate([run.pieces[:, place, 0] for run in runs]))
        sizes[job.known[0]] = span = max(run.times[-1] - run.times[0] for run in runs)
        middles = {name: abs(sum(job.limits(name))) / 2 for name in job.bounds}
        sizes |= {name: middle for name, middle in middles.items() if math.isfinite(middle)}
        sizes |= {name: abs(value) for name, value in job.guess.items()}
        self._magnitudes = Magnitudes(system, names, sizes)
        values = np.concatenate([run.values for run in runs]).T
        self._objectives = {
            channel: objectives_for(
                job.loss or "squared", own[np.isfinite(own)], sigma=bool(job.sigma), define=job.define
            )
            for channel, own in enumerate(values)
            if np.isfinite(own).any()
        }
        noise = {channel: objectives[0] for channel, objectives in self._objectives.items()}
        scales = self._magnitudes.states(span / 5)
        self._likelihood = Likelihood(
            system, job.known, runs, scales, self._lower, self._upper, self._shared, noise
        )

    def fitted(self, rng: np.random.Generator, deadline: Deadline) -> Fitted:
        rounds = self._job.generations or MOST_ROUNDS
        own = len(self._system.rates) - len(self._system.given)
        common = len(self._names) - own
        runs = sorted(self._runs, key=len, reverse=True)[: SEARCHED_RUNS if self._shared.any() else 1]
        several = len(self._runs) > 1
        # Groups that differ leave a pattern in a common fit, so its search would never settle.
        found = self._search(runs, own, (self._lower, self._upper), None, rng, deadline).optima(
            min(rounds, 6) if several else rounds
        )
        if not found:
            raise InputError(
                "the equations blow up or are undefined from every start that was tried; "
                "check them, or give --initial, --guess or --bounds"
            )
        equals = [one.point[: common + own] for one in _plainest_first(found)]
        points = np.array(
            [self._for_group(run, equals[0], rng, deadline) for run in self._runs] if several else equals[:1]
        )
        best = self._likeliest(points, deadline)
        if several or deadline.stop[0]:
            return best
        others = [
            best.likelihood.optimum(point[None], deadline.stop, best.pooled, 1) for point in _distinct(equals)
        ]
        nats = best.likelihood.nats(best.points)
        return best._replace(
            equivalents=tuple(own[0] for other, own in others if abs(other.nats(own) - nats) < 0.01)
        )

    def _search(
        self,
        runs: list[Trajectory],
        own: int,
        bounds: tuple[Floats, Floats],
        start: Floats | None,
        rng: np.random.Generator,
        deadline: Deadline,
    ) -> Multistart:
        runs = [_thinned(run, SEARCHED_ROWS // len(runs)) for run in runs]
        count = len(self._names)
        slots = np.concatenate([np.arange(count - own), np.tile(np.arange(count - own, count), len(runs))])
        hints = [self._hints(run, start) for run in runs]
        shooting = Shooting(runs, [self._roots(run) for run in runs], ROUGH, SEARCH_FLOOR)
        search = Multistart(
            shooting,
            self._likelihood.program,
            own,
            self._likelihood.scales,
            self._magnitudes,
            slots,
            np.concatenate([hints[0][: count - own], *(one[count - own :] for one in hints)]),
            bounds[0][slots],
            bounds[1][slots],
            rng,
            deadline,
        )
        self.searches.append(search)
        return search

    def _hints(self, run: Trajectory, start: Floats | None) -> Floats:
        firsts = zip(map(initial_name, self._system.rates), first_values(run), strict=False)
        measured = {name: value for name, value in firsts if np.isfinite(value)}
        hints = (
            measured | self._job.guess
            if start is None
            else dict(zip(self._names, start, strict=True)) | measured
        )
        return np.array([hints.get(name, np.nan) for name in self._names])

    def _roots(self, run: Trajectory) -> Floats:
        """Weights under which least squares has about the optimum of the loss."""
        roots = np.tile(np.sqrt(run.weights)[:, None], run.values.shape[1])
        for channel, noise in self._likelihood.noise.items():
            if noise.reweighted and (seen := run.seen[:, channel]).any():
                roots[seen, channel] = noise.pilot(run.values[seen, channel], run.weights[seen])[1]
        return roots

    def _for_group(
        self, run: Trajectory, start: Floats, rng: np.random.Generator, deadline: Deadline
    ) -> Floats:
        """A short search for one group's own parameters, around those of the first fit."""
        bounds = np.where(self._shared, start, self._lower), np.where(self._shared, start, self._upper)
        search = self._search(
            [run], len(self._system.rates) - len(self._system.given), bounds, start, rng, deadline
        )
        hinted = search.hints.clip(*bounds)
        if deadline.passed:
            return hinted
        nearest = search.polished(hinted)
        if search.leaves_noise(nearest):
            return nearest.point
        return _plainest_first(sorted([nearest, *search.optima(GROUP_ROUNDS, 1)], key=lambda one: one.cost))[
            0
        ].point

    def _likeliest(self, points: Floats, deadline: Deadline) -> Fitted:
        """Under the plainest model of the noise that the loss allows, unless another is clearly likelier."""
        job, plain = self._job, self._likelihood
        counts = [len(values) for values, _, _ in plain.rows(points, 0.0).values()]
        squares = all(isinstance(objectives[0], Normal) for objectives in self._objectives.values())
        scarce = min(counts) < len(self._names) + OWN_NOISE_ROWS
        poolings = [False]
        if len(counts) > 1 and squares and not job.sigma:
            poolings = [True] if job.loss == "squared" else [True, False]
        fits = [Fitted(*plain.optimum(points, deadline.stop, pooled), pooled) for pooled in poolings]
        prices = [0.0, BETTER * (1 + 2 * scarce) + (len(counts) - 1) * math.log(sum(counts)) / 2]
        best = fits[
            int(
                np.argmin(
                    [
                        fit.likelihood.nats(fit.points) + price
                        for fit, price in zip(fits, prices, strict=False)
                    ]
                )
            )
        ]
        for _ in range(2):
            rows = best.likelihood.rows(best.points, 0.0)
            noise = {
                channel: likeliest_noise(self._objectives[channel], *own) for channel, own in rows.items()
            }
            if all(type(own) is type(best.likelihood.noise[channel]) for channel, own in noise.items()):
                break
            best = Fitted(*replace(plain, noise=noise).optimum(best.points, deadline.stop))
        return best


def likeliest_noise(
    objectives: list[Objective], values: Floats, fitted: Floats, weights: Floats
) -> Objective:
    """The first stands unless another is clearly likelier."""
    if len(objectives) == 1 or not np.isfinite(fitted).all():
        return objectives[0]
    tried = [objective.fitted(values, fitted, weights) for objective in objectives]
    nats = [
        one.costs(values, fitted, weights).sum() + one.parameters * math.log(len(values)) / 2 for one in tried
    ]
    return tried[int(np.argmin([nats[0] - BETTER, *nats[1:]]))]


def _plainest_first(found: list[Optimum]) -> list[Optimum]:
    """Those that fit as well as the best, with the fewest negative parameters first."""
    equals = [one for one in found if one.cost <= found[0].cost + SAME]
    return sorted(equals, key=lambda one: np.count_nonzero(one.point < 0))


def _distinct(points: list[Floats], most: int = 3) -> list[Floats]:
    """A few after the first that are unlike all before them."""
    kept = points[:1]
    for point in points[1:]:
        if len(kept) <= most and not any(np.allclose(point, other, rtol=0.05, atol=0) for other in kept):
            kept.append(point)
    return kept[1:]


def _thinned(run: Trajectory, most: int) -> Trajectory:
    """Fewer rows, spread over all of it. Those of a system with inputs must stay."""
    run = run.take(slice(run.measured_rows))
    if len(run) <= most or np.ptp(run.pieces[..., 0], axis=0).any():
        return run
    rows = [np.flatnonzero(seen) for seen in run.seen.T]
    return run.take(np.unique(np.concatenate([[0], *(own[:: len(own) // most + 1] for own in rows)])))
