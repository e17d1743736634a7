"""The pick among systems by description length, on their integrated trajectories.

It is a coordinate descent: one state's rate is replaced at a time. Candidates come from sparse regression on
the weak form, from the islands, and from sparse regression on the sensitivities of the best system so far.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.dynamics.fitting.shooting import NEVER, Deadline
from skerry_agents.problems.dynamics.integration.program import Program, program_of
from skerry_agents.problems.dynamics.search.rates import Rate, Term, constant_names, library, structure_nats
from skerry_agents.problems.dynamics.search.sample import Sample
from skerry_agents.problems.dynamics.search.subsets import Subset, best_subsets
from skerry_shared.errors import InputError
from skerry_shared.expression.tree import ONE
from skerry_shared.models.dynamics.system import System
from skerry_shared.record import Floats

GAINS = (0.0, 0.03, 0.1, 0.3, 0.6, 1.0)
STEADY_GAIN = 0.3  # under which a rough candidate takes its first steps
GAIN_NATS = 2.0  # to say that the state drifts from its equations, beyond the price of one constant
PROPOSALS, POLISHED = 10, 4
MOST_CONSTANTS = 10  # in one rate
MOST_ROUNDS = 8
EVIDENCE = 5.0  # nats by which equations must beat a random walk or a constant
EXPLAINED = 0.1  # the least share of the variance of their misses that they must then remove
LEAST_TEMPER = 0.1


@dataclass(frozen=True)
class Candidate:
    rates: tuple[Rate, ...]
    initial: Floats  # of each run
    gain: float = 0.0
    cost: float = math.inf  # -2 log likelihood

    @property
    def point(self) -> Floats:
        return np.concatenate([*(rate.values for rate in self.rates), self.initial])

    @cached_property
    def key(self) -> tuple[tuple[str, ...], ...]:
        return tuple(rate.key for rate in self.rates)

    @property
    def size(self) -> int:
        return sum(len(rate.terms) for rate in self.rates)

    @property
    def is_trivial(self) -> bool:
        """Whether it says no more than that the series stand still, or wander with a drift."""
        return not self.size or (
            self.gain > 0 and all(term.shape == ONE for rate in self.rates for term in rate.terms)
        )

    def with_rate(self, place: int, rate: Rate) -> "Candidate":
        return replace(self, rates=(*self.rates[:place], rate, *self.rates[place + 1 :]), cost=math.inf)


class Selection:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._variables = [*sample.states, *sample.known[1:]]
        self._library = library(self._variables)
        self._constant_nats = math.log(sample.shooting.counts.mean()) / 2
        self._tried: dict[tuple[object, float], Candidate] = {}
        self._temper = 1.0
        self.evaluations = 0

    def system(self, rates: Sequence[Rate]) -> System:
        names = constant_names([*self._variables, *self.sample.known])
        return System(
            {state: rate.formula(names) for state, rate in zip(self.sample.states, rates, strict=True)}
        )

    def nats(self, candidate: Candidate) -> float:
        return self._temper * candidate.cost / 2 + self._price(candidate)

    def _price(self, candidate: Candidate) -> float:
        constants = sum(len(rate.values) for rate in candidate.rates) + (candidate.gain > 0)
        shapes = structure_nats(candidate.rates, len(self._variables)) + GAIN_NATS * (candidate.gain > 0)
        return constants * self._constant_nats + shapes

    @property
    def best(self) -> Candidate:
        return min(self._tried.values(), key=self.nats)

    def residuals(self, candidate: Candidate) -> Floats:
        return self._weighted(candidate)[:, -1]

    def is_exact(self, candidate: Candidate) -> bool:
        shooting = self.sample.shooting
        return not candidate.gain and candidate.cost < shooting.counts.sum() * math.log(2 * shooting.floor**2)

    def begin(self) -> list[list[Rate]]:
        """Fit the trivial systems and the best of the weak form, whose candidates it returns by state."""
        pools = [self._from_weak_form(place) for place in range(len(self.sample.states))]
        still, drift = Rate(), Rate((Term(ONE),), (0.0,))
        for gain in GAINS:
            trivial = [Candidate((rate,) * len(pools), self.sample.initial) for rate in (still, drift)]
            self._fit(trivial, gain, 2, NEVER)
        first = Candidate(tuple(pool[0] if pool else still for pool in pools), self.sample.initial)
        self._vary_gain(self._fit([first], STEADY_GAIN, 8, NEVER)[0], NEVER)
        return pools

    def search(
        self, offered: Mapping[int, Sequence[Rate]], start: Sequence[Rate], deadline: Deadline
    ) -> None:
        """`offered` has further candidates for each state, and `start` is a whole system, if any."""
        pools, stop = self.begin(), deadline.stop
        if start:
            self._vary_gain(
                self._fit([Candidate(tuple(start), self.sample.initial)], STEADY_GAIN, 8, NEVER)[0], NEVER
            )
        for turn in range(MOST_ROUNDS):
            before = self._leader
            for place, pool in enumerate(pools):
                if deadline.passed:
                    return
                if turn < 2 and not self.is_exact(self.best):
                    self._try(place, [*offered.get(place, ()), *pool], stop, rough=True)
                rate = self._leader.rates[place]
                fewer = [rate.without(term) for term in range(len(rate.terms))]
                self._try(place, [*fewer, *self._from_sensitivities(self._leader, place)], stop)
            self._vary_gain(self._leader, stop)
            if turn and self._leader.key == before.key and self._leader.gain == before.gain:
                break

    def picked(self) -> tuple[Candidate, bool]:
        """The shortest description, and whether the data supports it over a trivial system.

        Residuals that follow each other count as fewer rows, or any further term would seem to pay.
        """
        shooting, self._temper = self.sample.shooting, 1.0
        squares = shooting.correlations(self.residuals(self.best)).clip(0) ** 2
        self._temper = max(float(np.mean((1 - squares) / (1 + squares))), LEAST_TEMPER)
        best = self.best
        trivial = min((one for one in self._tried.values() if one.is_trivial), key=self.nats)
        misses = [self.residuals(one) for one in (best, trivial)]
        variances = [shooting.variances(own) for own in misses]
        # A walk whose steps follow each other is smooth enough for some rates to fit it by chance.
        whitened = [
            own * (1 - shooting.correlations(miss) ** 2) for own, miss in zip(variances, misses, strict=True)
        ]
        saving = shooting.counts @ np.log(whitened[1] / whitened[0]) / 2
        supported = (
            self.nats(best) < self.nats(trivial) - EVIDENCE
            and saving > self._price(best) - self._price(trivial)
            and (not best.gain or bool((variances[0] < (1 - EXPLAINED) * variances[1]).any()))
        )
        return (best, True) if supported else (trivial, False)

    def front(self, pick: Candidate) -> list[Candidate]:
        """By size, each likelier than the last, and the pick among them."""
        bests = {one.size: one for one in sorted(self._tried.values(), key=self.nats, reverse=True)} | {
            pick.size: pick
        }
        front: list[Candidate] = []
        for _, one in sorted(bests.items()):
            if one is pick or (one.cost < min((other.cost for other in front), default=math.inf) - 1):
                front.append(one)
        return front

    @property
    def _leader(self) -> Candidate:
        """The best that is worth building on."""
        return min(
            self._tried.values(), key=lambda one: (one.is_trivial or one.cost == math.inf, self.nats(one))
        )

    def _program(self, rates: Sequence[Rate]) -> Program:
        system = self.system(rates)
        return program_of(system, self.sample.known, system.parameters(self.sample.known))

    @np.errstate(all="ignore")
    def _weighted(self, candidate: Candidate) -> Floats:
        scales = self.sample.scales
        return self.sample.shooting.weighted(
            self._program(candidate.rates), candidate.point, len(scales), scales, candidate.gain
        )

    def _fit(
        self, candidates: Sequence[Candidate], gain: float, iterations: int, stop: Flag
    ) -> list[Candidate]:
        """The shortest description first."""
        programs = {}
        for place, candidate in enumerate(candidates):
            with suppress(InputError):  # too long for the tape
                programs[place] = self._program(candidate.rates)
        if not programs:
            return list(candidates)
        starts = [candidates[place].point for place in programs]
        fits = self.sample.shooting.fitted(
            list(programs.values()), starts, self.sample.scales, gain, iterations, stop
        )
        self.evaluations += len(fits)
        fitted = []
        for place, (point, cost) in zip(programs, fits, strict=True):
            values = iter(point.tolist())
            rates = tuple(rate.with_values(values) for rate in candidates[place].rates)
            fitted.append(one := Candidate(rates, np.array(list(values)), gain, cost))
            if cost <= self._tried.get((one.key, gain), one).cost:
                self._tried[one.key, gain] = one
        return sorted(fitted, key=self.nats)

    def _try(self, place: int, rates: Sequence[Rate], stop: Flag, rough: bool = False) -> None:
        leader = self._leader
        every = [leader.with_rate(place, rate) for rate in rates if len(rate.values) <= MOST_CONSTANTS]
        new = list(
            {one.key: one for one in every[::-1] if (one.key, leader.gain) not in self._tried}.values()
        )
        if rough and leader.gain < STEADY_GAIN:
            new = self._fit(new, STEADY_GAIN, 3, stop)
        self._fit(self._fit(new, leader.gain, 5, stop)[:POLISHED], leader.gain, 25, stop)

    def _vary_gain(self, candidate: Candidate, stop: Flag) -> None:
        """Each gain starts from the fit at its neighbour, for as long as that does not get clearly worse."""
        place = GAINS.index(candidate.gain)
        for gains in (GAINS[:place][::-1], GAINS[place + 1 :]):
            last = candidate
            for gain in gains:
                before, last = last, self._fit([last], gain, 12, stop)[0]
                if last.cost > before.cost + 20 and (
                    gain > candidate.gain or self.nats(last) > self.nats(before) + 200
                ):
                    break

    def _prices(self, terms: Sequence[Term]) -> Floats:
        return np.array(
            [
                term.nats(len(self._variables)) + self._constant_nats * (1 + len(term.constants))
                for term in terms
            ]
        )

    def _from_weak_form(self, place: int) -> list[Rate]:
        matrix = self.sample.integrals(place, [term.shape for term in self._library])
        floor = 1e-9 * np.square(matrix[:, -1]).sum()
        return list(_proposals(best_subsets(matrix, self._prices(self._library), 2, floor), self._library))

    def _from_sensitivities(self, leader: Candidate, place: int) -> list[Rate]:
        """The best rates to first order, if all else in the system adapts to them."""
        shooting, own = self.sample.shooting, leader.rates[place]
        others = [term for rate in leader.rates for term in rate.terms]
        terms = list({term.key: term for term in [*self._library, *others, *own.terms]}.values())
        present = {term.key: value for term, value in zip(own.terms, own.coefficients, strict=True)}
        coefficients = np.array([present.get(term.key, 0.0) for term in terms])
        wide = Rate(tuple(Term(term.filled()) for term in terms), tuple(coefficients))
        try:
            cost, matrix = shooting.standardised(self._weighted(leader.with_rate(place, wide)))
        except InputError:  # too long for the tape
            return []
        if cost == math.inf:
            return []
        first = sum(len(rate.values) for rate in leader.rates[:place])
        columns = np.arange(first, first + len(terms))
        problem = np.column_stack([matrix[:, columns], matrix[:, -1] + matrix[:, columns] @ coefficients])
        basis = np.linalg.qr(np.delete(matrix[:, :-1], columns, axis=1))[0]
        problem -= basis @ (basis.T @ problem)
        floor = shooting.counts @ (shooting.floor**2 / shooting.variances(self.residuals(leader)))
        return list(_proposals(best_subsets(problem, self._prices(terms), 4, floor), terms))


def _proposals(subsets: Sequence[Subset], terms: Sequence[Term]) -> Iterator[Rate]:
    """The best of all, and the best of each smaller size."""
    sizes = set()
    for rank, subset in enumerate(subsets):
        size = len(subset.columns)
        if rank < PROPOSALS or (size not in sizes and size < len(subsets[0].columns)):
            sizes.add(size)
            if np.isfinite(subset.coefficients).all():
                yield Rate(
                    tuple(terms[column] for column in subset.columns), tuple(subset.coefficients.tolist())
                )
