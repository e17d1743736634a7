"""The systems that have been fitted, and the length of the description of each."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.dynamics.integration.program import Program, program_of
from skerry_agents.problems.dynamics.search.rates import Rate, constant_names, structure_nats
from skerry_agents.problems.dynamics.search.sample import Sample
from skerry_shared.data.norms import root_mean_square
from skerry_shared.errors import InputError
from skerry_shared.expression.tree import ONE
from skerry_shared.models.dynamics.system import System
from skerry_shared.record import Floats

GAINS = (0.0, 0.003, 0.03, 0.1, 0.3, 0.6, 1.0)
GAIN_NATS = 2.0  # to say that the state drifts from its equations, beyond the price of one constant
FEW_TERMS, LAST_DIGITS = 3, 3e-8
FIRST_ROWS = 150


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


class Archive:
    def __init__(self, sample: Sample, most_gain: float = 1.0) -> None:
        self.sample, self.most_gain = sample, most_gain
        self.tried: dict[tuple[object, float], Candidate] = {}
        # Many rows count as fewer at first, since large systems are slow to fit and hard to prune.
        self.temper = min(FIRST_ROWS / float(sample.shooting.counts.mean()), 1.0)

    def system(self, rates: Sequence[Rate]) -> System:
        names = constant_names([*self.sample.variables, *self.sample.known])
        return System(
            {state: rate.formula(names) for state, rate in zip(self.sample.states, rates, strict=True)}
        )

    def nats(self, candidate: Candidate) -> float:
        """With few rows, constants pay the further price of the corrected AIC."""
        constants = sum(len(rate.values) for rate in candidate.rates) + (candidate.gain > 0)
        shapes = structure_nats(candidate.rates, len(self.sample.variables)) + GAIN_NATS * (
            candidate.gain > 0
        )
        scarcity = constants * (constants + 1) / max(self.sample.shooting.counts.sum() - constants - 1, 1)
        price = constants * self.sample.constant_nats + scarcity + shapes + candidate.cancellation
        return float(self.temper * candidate.cost / 2 + price)

    @property
    def best(self) -> Candidate:
        return min(self.tried.values(), key=self.nats)

    def residuals(self, candidate: Candidate) -> Floats:
        return self.weighted(candidate)[:, -1]

    @property
    def is_solved(self) -> bool:
        """Whether the best system is more exact than so many terms could be by mere approximation."""
        best, shooting = self.best, self.sample.shooting
        if best.gain or best.cost > shooting.counts.sum() * math.log(2 * shooting.floor**2):
            return False
        few = all(len(rate.terms) <= FEW_TERMS for rate in best.rates)
        return few or root_mean_square(self.residuals(best)) < LAST_DIGITS

    @property
    def leader(self) -> Candidate:
        """The best that is worth building on."""
        return min(
            self.tried.values(), key=lambda one: (one.is_trivial or one.cost == math.inf, self.nats(one))
        )

    def program(self, rates: Sequence[Rate], gain: float) -> Program:
        system, noise = self.system(rates), self.sample.noise if gain else None
        return program_of(system, self.sample.known, system.parameters(self.sample.known), noise)

    @np.errstate(all="ignore")
    def weighted(self, candidate: Candidate) -> Floats:
        scales = self.sample.scales
        return self.sample.shooting.weighted(
            self.program(candidate.rates, candidate.gain),
            candidate.point,
            len(scales),
            scales,
            candidate.gain,
        )

    def fit(
        self, candidates: Sequence[Candidate], gain: float, iterations: int, stop: Flag
    ) -> list[Candidate]:
        """The shortest description first."""
        programs: dict[int, Program] = {}
        for place, candidate in enumerate(candidates):
            if programs and stop[0]:
                break
            with suppress(InputError):  # too long for the tape
                programs[place] = self.program(candidate.rates, gain)
        if not programs:
            return list(candidates)
        starts = [candidates[place].point for place in programs]
        fits = self.sample.shooting.fitted(
            list(programs.values()), starts, self.sample.scales, gain, iterations, stop
        )
        fitted = []
        for place, (point, cost) in zip(programs, fits, strict=True):
            one = candidates[place].at(point, gain, cost)
            if cost < math.inf:
                one = replace(
                    one, cancellation=sum(rate.cancellation(self.sample.columns) for rate in one.rates)
                )
            fitted.append(one)
            if gain <= self.most_gain and cost <= self.tried.get((one.key, gain), one).cost:
                self.tried[one.key, gain] = one
        return sorted(fitted, key=self.nats)
