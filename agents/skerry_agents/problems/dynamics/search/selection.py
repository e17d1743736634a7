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
from skerry_shared.data.norms import root_mean_square
from skerry_shared.errors import InputError
from skerry_shared.expression.tree import ONE
from skerry_shared.models.dynamics.system import System
from skerry_shared.record import Floats

GAINS = (0.0, 0.003, 0.03, 0.1, 0.3, 0.6, 1.0)
STEADY_GAIN = 0.3  # under which a rough candidate takes its first steps
GAIN_NATS = 2.0  # to say that the state drifts from its equations, beyond the price of one constant
PROPOSALS, POLISHED = 10, 4
MOST_CONSTANTS = 12  # in one rate
FEW_TERMS, LAST_DIGITS = 3, 3e-8
FIRST_ROWS = 150
MOST_ROUNDS = 8
CLEARLY_WORSE, HOPELESS = 20.0, 400.0  # in -2 log likelihood
ASTRAY = 0.1  # of the variance of the rows: the misses of a trajectory that has lost them
EVIDENCE = 5.0  # nats by which equations must beat a random walk or a constant
LEAST_SAVING, PLAIN_SAVING = 0.02, 0.35  # nats for each row
FITTED_SHARE = 2 / 3
LEAST_TEMPER = 0.1
STRETCHES = (0.1, 0.15, 0.22, 0.33, 0.5, 0.7)  # of the rows


@dataclass(frozen=True)
class Candidate:
    rates: tuple[Rate, ...]
    initial: Floats  # of each run
    gain: float = 0.0
    cost: float = math.inf  # -2 log likelihood
    cancellation: float = 0.0  # in nats

    @property
    def point(self) -> Floats:
        return np.concatenate([*(rate.values for rate in self.rates), self.initial])

    @cached_property
    def key(self) -> tuple[tuple[str, ...], ...]:
        return tuple(rate.key for rate in self.rates)

    @property
    def size(self) -> int:
        return sum(len(rate.values) for rate in self.rates)

    @property
    def is_trivial(self) -> bool:
        """Whether it says no more than that the series stand still, or wander with a drift."""
        return not self.size or (
            self.gain > 0 and all(term.shape == ONE for rate in self.rates for term in rate.terms)
        )

    def at(self, point: Floats, gain: float, cost: float) -> "Candidate":
        values = iter(point.tolist())
        rates = tuple(rate.with_values(values) for rate in self.rates)
        return Candidate(rates, np.array(list(values)), gain, cost)

    def with_rate(self, place: int, rate: Rate) -> "Candidate":
        return replace(self, rates=(*self.rates[:place], rate, *self.rates[place + 1 :]), cost=math.inf)


class Selection:
    def __init__(self, sample: Sample, most_gain: float = 1.0) -> None:
        self.sample, self._most_gain = sample, most_gain
        self._variables = [*sample.states, *sample.known[1:]]
        self._library = library(self._variables)
        self._constant_nats = math.log(sample.shooting.counts.mean()) / 2
        self._tried: dict[tuple[object, float], Candidate] = {}
        self._attempts: set[object] = set()
        # Many rows count as fewer at first, since large systems are slow to fit and hard to prune.
        self.temper = min(FIRST_ROWS / float(sample.shooting.counts.mean()), 1.0)
        self.evaluations = 0

    def system(self, rates: Sequence[Rate]) -> System:
        names = constant_names([*self._variables, *self.sample.known])
        return System(
            {state: rate.formula(names) for state, rate in zip(self.sample.states, rates, strict=True)}
        )

    def nats(self, candidate: Candidate) -> float:
        """With few rows, constants pay the further price of the corrected AIC."""
        constants = sum(len(rate.values) for rate in candidate.rates) + (candidate.gain > 0)
        shapes = structure_nats(candidate.rates, len(self._variables)) + GAIN_NATS * (candidate.gain > 0)
        scarcity = constants * (constants + 1) / max(self.sample.shooting.counts.sum() - constants - 1, 1)
        price = constants * self._constant_nats + scarcity + shapes + candidate.cancellation
        return float(self.temper * candidate.cost / 2 + price)

    @property
    def best(self) -> Candidate:
        return min(self._tried.values(), key=self.nats)

    def residuals(self, candidate: Candidate) -> Floats:
        return self._weighted(candidate)[:, -1]

    @property
    def is_solved(self) -> bool:
        """Whether the best system is more exact than so many terms could be by mere approximation."""
        best, shooting = self.best, self.sample.shooting
        if best.gain or best.cost > shooting.counts.sum() * math.log(2 * shooting.floor**2):
            return False
        few = all(len(rate.terms) <= FEW_TERMS for rate in best.rates)
        return few or root_mean_square(self.residuals(best)) < LAST_DIGITS

    def begin(self) -> list[list[Rate]]:
        """Fit the trivial systems and the best of the weak form, whose candidates it returns by state."""
        pools = [self._from_weak_form(place) for place in range(len(self.sample.states))]
        still, drift = Rate(), Rate((Term(ONE),), (0.0,))
        for gain in GAINS:
            trivial = [Candidate((rate,) * len(pools), self.sample.initial) for rate in (still, drift)]
            self._fit(trivial, gain, 2, NEVER)
        self._enter([pool[0] if pool else still for pool in pools], NEVER)
        return pools

    def search(
        self, offered: Mapping[int, Sequence[Rate]], start: Sequence[Rate], restarts: int, deadline: Deadline
    ) -> None:
        """`offered` has further candidates for each state, and `start` is a whole system, if any."""
        pools, rng = self.begin(), np.random.default_rng(0)
        if start:
            self._enter(start, NEVER)
        self._descend(pools, offered, deadline)
        if self.temper < 1:
            self.temper = 1.0
            self._descend([[] for _ in pools], {}, deadline)
        for _ in range(restarts):
            if deadline.passed or self.is_solved or not all(pools):
                break
            earlier = self._tried
            self._tried = {key: one for key, one in earlier.items() if one.is_trivial}
            self._enter([pool[rng.integers(len(pool))] for pool in pools], deadline.flag)
            self._descend(pools, offered, deadline)
            self._tried |= {
                key: one for key, one in earlier.items() if one.cost <= self._tried.get(key, one).cost
            }

    def _enter(self, rates: Sequence[Rate], stop: Flag) -> None:
        self._vary_gain(
            self._fit([Candidate(tuple(rates), self.sample.initial)], STEADY_GAIN, 8, stop)[0], stop
        )

    def _descend(
        self, pools: list[list[Rate]], offered: Mapping[int, Sequence[Rate]], deadline: Deadline
    ) -> None:
        stop = deadline.flag
        for turn in range(MOST_ROUNDS):
            before = self._leader
            for place, pool in enumerate(pools):
                if deadline.passed:
                    return
                if turn < 2 and not self.is_solved:
                    rates = [*offered.get(place, ()), *pool]
                    self._try([self._leader.with_rate(place, rate) for rate in rates], stop, rough=True)
                leader = self._leader
                rate = leader.rates[place]
                fewer = [leader.with_rate(place, rate.without(term)) for term in range(len(rate.terms))]
                self._try([*self._from_sensitivities(leader, place), *fewer], stop)
            self._vary_gain(self._leader, stop)
            if self._leader.gain:
                self._unheld(self._leader, stop)
            if turn and self._leader.key == before.key and self._leader.gain == before.gain:
                break

    def picked(self) -> tuple[Candidate, bool]:
        """The shortest description, and whether the data supports it over a trivial system.

        Residuals that follow each other count as fewer rows, or any further term would seem to pay.
        """
        shooting, self.temper = self.sample.shooting, 1.0
        squares = shooting.correlations(self.residuals(self.best)).clip(0) ** 2
        self.temper = max(float(np.mean((1 - squares) / (1 + squares))), LEAST_TEMPER)
        best = self.best
        trivial = min((one for one in self._tried.values() if one.is_trivial), key=self.nats)
        supported = self.nats(best) < self.nats(trivial) - EVIDENCE and (
            self._most_gain < 1 or self._foretells(best, trivial)
        )
        return (best, True) if supported else (trivial, False)

    def _foretells(self, system: Candidate, trivial: Candidate) -> bool:
        """Whether it beats a walk whose steps follow each other, which some rates fit by chance.

        Unless it does so by far, it must also beat it on the last rows when it is fitted to those before.
        """
        sample, shooting = self.sample, self.sample.shooting
        walk = self.residuals(trivial)

        def saving(candidate: Candidate, rows: Floats | float) -> float:
            """In nats for each row."""
            if not np.isfinite(misses := self.residuals(candidate)).all():
                return -math.inf
            ours, theirs = (shooting.variances(shooting.innovations(own) * rows) for own in (misses, walk))
            return float(np.average(np.log(theirs / ours), weights=shooting.counts)) / 2

        overall = saving(system, 1.0)
        if not system.gain or overall > PLAIN_SAVING:
            return overall > 0
        earlier, program = shooting.shortened(FITTED_SHARE), self._program(system.rates, system.gain)
        ((point, cost),) = earlier.fitted([program], [system.point], sample.scales, system.gain, 10, NEVER)
        later = np.concatenate([np.nonzero(run.seen)[0] >= FITTED_SHARE * len(run) for run in sample.runs])
        return overall > LEAST_SAVING and saving(system.at(point, system.gain, cost), later) > 0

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

    def _program(self, rates: Sequence[Rate], gain: float) -> Program:
        system, noise = self.system(rates), self.sample.noise if gain else None
        return program_of(system, self.sample.known, system.parameters(self.sample.known), noise)

    @np.errstate(all="ignore")
    def _weighted(self, candidate: Candidate) -> Floats:
        scales = self.sample.scales
        return self.sample.shooting.weighted(
            self._program(candidate.rates, candidate.gain),
            candidate.point,
            len(scales),
            scales,
            candidate.gain,
        )

    def _fit(
        self, candidates: Sequence[Candidate], gain: float, iterations: int, stop: Flag
    ) -> list[Candidate]:
        """The shortest description first."""
        programs = {}
        for place, candidate in enumerate(candidates):
            with suppress(InputError):  # too long for the tape
                programs[place] = self._program(candidate.rates, gain)
        if not programs:
            return list(candidates)
        starts = [candidates[place].point for place in programs]
        fits = self.sample.shooting.fitted(
            list(programs.values()), starts, self.sample.scales, gain, iterations, stop
        )
        self.evaluations += len(fits)
        fitted = []
        for place, (point, cost) in zip(programs, fits, strict=True):
            one = candidates[place].at(point, gain, cost)
            if cost < math.inf:
                one = replace(
                    one, cancellation=sum(rate.cancellation(self.sample.columns) for rate in one.rates)
                )
            fitted.append(one)
            if gain <= self._most_gain and cost <= self._tried.get((one.key, gain), one).cost:
                self._tried[one.key, gain] = one
        return sorted(fitted, key=self.nats)

    def _try(self, candidates: Sequence[Candidate], stop: Flag, rough: bool = False) -> None:
        leader = self._leader
        every = [one for one in candidates if all(len(rate.values) <= MOST_CONSTANTS for rate in one.rates)]
        new = list(
            {one.key: one for one in every[::-1] if self._is_worth_trying(one, leader, rough)}.values()
        )
        self._attempts |= {(one.key, leader.gain, leader.key) for one in new}
        if rough and leader.gain < STEADY_GAIN:
            new = self._fit(new, STEADY_GAIN, 3, stop)
        screened = self._fit(new, leader.gain, 4 if rough else 2, stop)
        self._fit(screened[:POLISHED], leader.gain, 12, stop)

    def _is_worth_trying(self, candidate: Candidate, leader: Candidate, rough: bool) -> bool:
        """A system that fitted badly may only have started badly, so each leader gives it a new start."""
        earlier = self._tried.get((candidate.key, leader.gain))
        again = not rough and (candidate.key, leader.gain, leader.key) not in self._attempts
        return earlier is None or (again and earlier.cost > leader.cost + CLEARLY_WORSE)

    def _vary_gain(self, candidate: Candidate, stop: Flag) -> None:
        """Each gain starts from the fit at its neighbour, for as long as that does not get clearly worse."""
        place = GAINS.index(candidate.gain)
        for gains in (GAINS[:place][::-1], GAINS[place + 1 :]):
            last = candidate
            for gain in gains:
                before, last = last, self._fit([last], gain, 12, stop)[0]
                if last.cost > before.cost + (CLEARLY_WORSE if gain > candidate.gain else HOPELESS):
                    break

    def _unheld(self, candidate: Candidate, stop: Flag) -> None:
        """Fit it without a gain, on ever longer stretches, so that a sensitive system stays near the rows."""
        sample, program, point = self.sample, self._program(candidate.rates, 0.0), candidate.point
        for share in STRETCHES:
            shooting = sample.shooting.shortened(share)
            if len(shooting.targets) > 3 * len(point):
                ((point, cost),) = shooting.fitted([program], [point], sample.scales, 0.0, 8, stop)
                if cost > len(shooting.targets) * math.log(ASTRAY):
                    return
        self._fit([candidate.at(point, 0.0, math.inf)], 0.0, 15, stop)

    def _prices(self, terms: Sequence[Term]) -> Floats:
        return (1 / self.temper) * np.array(
            [
                term.nats(len(self._variables)) + self._constant_nats * (1 + len(term.constants))
                for term in terms
            ]
        )

    def _from_weak_form(self, place: int) -> list[Rate]:
        matrix = self.sample.integrals(place, [term.shape for term in self._library])
        floor = 1e-9 * np.square(matrix[:, -1]).sum()
        subsets = best_subsets(matrix, self._prices(self._library), 2, floor)
        return [_rate(subset, self._library) for subset in _proposals(subsets)]

    def _from_sensitivities(self, leader: Candidate, place: int) -> list[Candidate]:
        """The best rates to first order, each with all else in the system adapted to it."""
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
        nuisance = np.delete(matrix[:, :-1], columns, axis=1)
        lengths = np.linalg.norm(nuisance, axis=0).clip(1e-150)
        moves = np.linalg.lstsq(nuisance / lengths, problem, rcond=1e-10)[0] / lengths[:, None]
        floor = shooting.counts @ (shooting.floor**2 / shooting.variances(self.residuals(leader)))
        rest, candidates = leader.with_rate(place, Rate()), []
        for subset in _proposals(best_subsets(problem - nuisance @ moves, self._prices(terms), 4, floor)):
            point = rest.point + moves[:, -1] - moves[:, list(subset.columns)] @ subset.coefficients
            candidates.append(rest.at(point, leader.gain, math.inf).with_rate(place, _rate(subset, terms)))
        return candidates


def _proposals(subsets: Sequence[Subset]) -> Iterator[Subset]:
    """The best of all, and the best of each smaller size."""
    sizes = set()
    for rank, subset in enumerate(subsets):
        size = len(subset.columns)
        if rank < PROPOSALS or (size not in sizes and size < len(subsets[0].columns)):
            sizes.add(size)
            yield subset


def _rate(subset: Subset, terms: Sequence[Term]) -> Rate:
    return Rate(tuple(terms[column] for column in subset.columns), tuple(subset.coefficients.tolist()))
