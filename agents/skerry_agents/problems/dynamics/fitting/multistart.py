"""A global fit without guesses: Levenberg-Marquardt from many starts, with basin hopping from the best.

Most starts move in the logarithms of the parameters, on a weak tether that keeps them off the plateaus where
a rate is zero or infinite. Some are first nudged towards the data, which finds the pace of an oscillation.
"""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.dynamics.fitting.magnitudes import Magnitudes
from skerry_agents.problems.dynamics.fitting.shooting import SETTLED, Deadline, Shooting
from skerry_agents.problems.dynamics.integration.program import Program
from skerry_agents.regression.inference.levenberg_marquardt import minimise
from skerry_agents.regression.inference.linearisation import Indices, Linearisation
from skerry_shared.record import Floats

DRAWS, STARTS, FINALISTS = 96, 12, 4  # in a round
WIDTHS = (0.7, 1.5, 3.0)  # of the draws, in natural logarithms
TETHERED_ROWS, TETHER = 24.0, 3.0  # the rows that the data counts for at first, and the tether's length
REACH = 30.0
GAINS = (0.0, 0.3, 0.0, 0.1)  # by round
SAME = 0.5  # in -2 log likelihood
LEAST_ROUNDS, CONFIRMATIONS = 4, 3
CORRELATED = 2.0  # standard deviations of the correlation of neighbours in white noise


class Optimum(NamedTuple):
    cost: float
    point: Floats


@dataclass
class Multistart:
    """Its arrays have an entry for each place in a point of `shooting`."""

    shooting: Shooting
    program: Program
    own: int
    scales: Floats
    magnitudes: Magnitudes
    slots: Indices  # the parameter at each place
    hints: Floats  # guesses and first measurements, or NaN
    lower: Floats
    upper: Floats
    rng: np.random.Generator
    deadline: Deadline
    evaluations: int = 0

    @np.errstate(all="ignore")
    def optima(self, most_rounds: int, least_rounds: int = LEAST_ROUNDS) -> list[Optimum]:
        """Best first. It ends early once several starts agree on a fit that leaves only noise."""
        found: list[Optimum] = []
        for turn in range(most_rounds):
            points = self._round(turn, found)
            if found and turn % LEAST_ROUNDS == 1:
                points = np.concatenate([points, self._swapped(found[0].point)])
            best = self._descended(points, 0.0, tethered=False, logarithmic=False, iterations=40)
            found = sorted([*found, *(one for one in best if one.cost < math.inf)], key=lambda one: one.cost)
            if self.deadline.passed or (turn + 1 >= least_rounds and self._settled(found)):
                break
        return found

    @np.errstate(all="ignore")
    def polished(self, point: Floats) -> Optimum:
        """The optimum nearest to a point."""
        near = self._descended(point[None], 0.0, tethered=True, logarithmic=True, iterations=15)[0]
        return self._descended(near.point[None], 0.0, tethered=False, logarithmic=True, iterations=30)[0]

    def leaves_noise(self, optimum: Optimum) -> bool:
        residuals = self.shooting.weighted(self.program, optimum.point, self.own, self.scales, 0.0)[:, -1]
        limit = CORRELATED / math.sqrt(self.shooting.counts.max())
        return optimum.cost < math.inf and bool(self.shooting.correlations(residuals).max() < limit)

    def _round(self, turn: int, found: list[Optimum]) -> Floats:
        signed, gain = turn % 3 == 2, GAINS[turn % len(GAINS)]
        draws = np.array([self._drawn(signed, found, plain=turn == draw == 0) for draw in range(DRAWS)])
        costs = []
        for draw in draws:
            costs.append(self._standardised(draw, gain)[0])
            if self.deadline.passed and min(costs) < math.inf:
                break
        # Half of the starts are taken by lot, since a draw that begins well often ends badly.
        order = np.argsort(costs)[: max(np.isfinite(costs).sum(), 1)]
        points = draws[[*order[: STARTS // 2], *self.rng.permutation(order[STARTS // 2 :])[: STARTS // 2]]]
        for own_gain in dict.fromkeys((gain, gain / 4, 0.0)):
            best = self._descended(points, own_gain, tethered=True, logarithmic=not signed, iterations=15)
            points = np.array([one.point for one in best])
        best = self._descended(points[:FINALISTS], 0.0, tethered=False, logarithmic=not signed, iterations=30)
        return np.array([one.point for one in best])

    def _swapped(self, point: Floats) -> Floats:
        """The optima nearest to a point with two parameters exchanged, as rates in a chain often can be."""
        pairs = self.rng.permutation(list(combinations(range(self._common), 2)))[:STARTS]
        starts = np.tile(point, (len(pairs) + 1, 1))
        for start, pair in zip(starts, pairs, strict=False):
            start[pair] = point[pair[::-1]]
        best = self._descended(
            starts.clip(self.lower, self.upper), 0.0, tethered=True, logarithmic=True, iterations=15
        )
        return np.array([one.point for one in best[: 2 * FINALISTS]])

    def _drawn(self, signed: bool, found: list[Optimum], plain: bool) -> Floats:
        rng, run, count = self.rng, self.shooting.runs[0], len(self.slots)
        span = run.times[-1] - run.times[0]
        shortest = min(np.diff(np.unique(run.times)).min(), span / 30)
        duration = span / 5 if plain else math.exp(rng.uniform(math.log(shortest), math.log(span)))
        sizes = self.magnitudes.parameters(duration)[self.slots]
        point = sizes * np.exp(rng.choice(WIDTHS) * rng.standard_normal(count) * (not plain))
        point *= np.where((self.upper <= 0) | (signed & (rng.random(count) < 0.3)), -1, 1)
        point = np.where(np.isfinite(self.hints) & (plain | (rng.random(count) < 0.8)), self.hints, point)
        if found and rng.random() < 0.15:
            parent = found[min(rng.geometric(0.3), len(found)) - 1].point
            point = np.where(rng.random(count) < 0.4, point, parent if signed else np.copysign(parent, point))
        anywhere = self.lower + rng.random(count) * (self.upper - self.lower)
        outside = (point < self.lower) | (point > self.upper)
        return np.where(outside & np.isfinite(anywhere), anywhere, point).clip(self.lower, self.upper)

    def _standardised(self, point: Floats, gain: float) -> tuple[float, Floats]:
        self.evaluations += 1
        return self.shooting.standardised(
            self.shooting.weighted(self.program, point, self.own, self.scales, gain)
        )

    def _descended(
        self, starts: Floats, gain: float, *, tethered: bool, logarithmic: bool, iterations: int
    ) -> list[Optimum]:
        """Best first. The search moves by steps from each start, in logarithms or in units of its size."""
        sizes = np.where(starts == 0, self.scales.max(), starts)
        curved = logarithmic & (starts != 0) & ~(np.isfinite(self.hints) & (self.slots >= self._common))
        ends = np.array(
            [
                np.where(
                    curved, np.log((bound / sizes).clip(0)).clip(-REACH, REACH), (bound - starts) / sizes
                )
                for bound in (self.lower, self.upper)
            ]
        )
        temper = min(TETHERED_ROWS / len(self.shooting.targets), 1.0) if tethered else 1.0
        tether = np.eye(starts.shape[1], starts.shape[1] + 1) * tethered / TETHER

        def points_at(moves: Floats, members: Indices) -> Floats:
            straight = starts[members] + moves * sizes[members]
            return np.where(curved[members], starts[members] * np.exp(moves), straight).clip(
                self.lower, self.upper
            )

        def linearise(moves: Floats, members: Indices) -> Linearisation:
            points = points_at(moves, members)
            costs, matrices = zip(*(self._standardised(point, gain) for point in points), strict=True)
            data, priors = math.sqrt(temper) * np.array(matrices), np.tile(tether, (len(moves), 1, 1))
            data[..., :-1] *= np.where(curved[members], points, sizes[members])[:, None]
            priors[..., -1] = -moves * tethered / TETHER
            factors = np.linalg.qr(
                np.nan_to_num(np.concatenate([data, priors], axis=1), posinf=0, neginf=0), "r"
            )
            return Linearisation(
                temper * np.array(costs) + np.square(priors[..., -1]).sum(axis=1), np.asarray(factors)
            )

        members, bounds = np.arange(len(starts)), (ends.min(axis=0), ends.max(axis=0))
        best = minimise(linearise, 0 * starts, members, bounds, SETTLED, self.deadline.stop, iterations)
        costs = best.costs - np.square(best.points * tethered / TETHER).sum(axis=1)
        return sorted(map(Optimum, costs, points_at(best.points, members)), key=lambda one: one.cost)

    @property
    def _common(self) -> int:
        return len(self.slots) - self.own * len(self.shooting.runs)

    def _settled(self, found: list[Optimum]) -> bool:
        confirmed = len(found) >= CONFIRMATIONS and found[CONFIRMATIONS - 1].cost <= found[0].cost + SAME
        return confirmed and self.leaves_noise(found[0])
