"""Coordinate descent over systems: one state's rate is replaced at a time, and the whole system refitted."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.dynamics.fitting.shooting import Deadline
from skerry_agents.problems.dynamics.search.archive import GAINS, Archive, Candidate
from skerry_agents.problems.dynamics.search.proposals import from_sensitivities, from_weak_form, pruned
from skerry_agents.problems.dynamics.search.rates import MOST_CONSTANTS, Rate, Term, library
from skerry_agents.problems.dynamics.search.sample import Sample
from skerry_agents.problems.dynamics.search.weak_form import WeakForm
from skerry_shared.expression.tree import ONE

STEADY_GAIN = 0.3  # under which a rough candidate takes its first steps
POLISHED = 4
MOST_ROUNDS = 8
CLEARLY_WORSE, HOPELESS = 20.0, 400.0  # in -2 log likelihood
ASTRAY = 0.1  # of the variance of the rows: the misses of a trajectory that has lost them
CLOSE = 1e-8  # the same, of one that needs no filter
STRETCHES = (0.1, 0.15, 0.22, 0.33, 0.5, 0.7)  # of the rows


class Descent(Archive):
    def __init__(self, sample: Sample, most_gain: float = 1.0) -> None:
        super().__init__(sample, most_gain)
        self._attempts: set[object] = set()

    @property
    def is_close(self) -> bool:
        """Whether some system follows the rows to several digits."""
        return any(not one.gain and one.cost < self._cost_at(CLOSE) for one in self.tried.values())

    def begin(self, starts: Sequence[Sequence[Rate]], deadline: Deadline) -> None:
        """Fit the trivial systems and these, each of which is fitted once at least."""
        states, stop = len(self.sample.states), deadline.flag
        still, drift = Rate(), Rate((Term(ONE),), (0.0,))
        for rates in starts:
            start = Candidate(tuple(rates), self.sample.initial)
            if self.fit([start], 0.0, 8, stop)[0].cost > self._cost_at(CLOSE):
                self._enter(rates, stop)
        for gain in (GAINS[0], *GAINS[:0:-1]):
            if gain in (0, 1) or not (deadline.passed or self.is_close):
                trivial = [Candidate((rate,) * states, self.sample.initial) for rate in (still, drift)]
                self.fit(trivial, gain, 2, stop)

    def search(
        self,
        forms: Sequence[WeakForm],
        offered: Mapping[int, Sequence[Rate]],
        restarts: int,
        deadline: Deadline,
    ) -> None:
        """`offered` has candidates for each state, beside those of sparse regression."""
        terms = library(self.sample.variables)
        pools = [from_weak_form(form, terms) for form in forms if not deadline.passed]
        if deadline.passed:
            return
        rng = np.random.default_rng(0)
        self._enter([pool[0] if pool else Rate() for pool in pools], deadline.flag)
        self._descend(pools, offered, deadline)
        if self.temper < 1:
            self.temper = 1.0
            self._descend([[] for _ in pools], {}, deadline)
        for _ in range(restarts):
            if deadline.passed or self.is_solved or not all(pools):
                break
            earlier, best = self.tried, self.leader
            self.tried = {key: one for key, one in earlier.items() if one.is_trivial}
            self._enter([pool[rng.integers(len(pool))] for pool in pools], deadline.flag)
            self._descend(pools, offered, deadline)
            confirmed = self.leader.key == best.key
            self.tried |= {
                key: one for key, one in earlier.items() if one.cost <= self.tried.get(key, one).cost
            }
            if confirmed:
                break

    def _cost_at(self, share: float) -> float:
        """That of misses with this share of the variance of the rows."""
        return len(self.sample.shooting.targets) * math.log(share)

    def _enter(self, rates: Sequence[Rate], stop: Flag) -> None:
        self._vary_gain(
            self.fit([Candidate(tuple(rates), self.sample.initial)], STEADY_GAIN, 8, stop)[0], stop
        )

    def _descend(
        self, pools: list[list[Rate]], offered: Mapping[int, Sequence[Rate]], deadline: Deadline
    ) -> None:
        stop = deadline.flag
        for turn in range(MOST_ROUNDS):
            before = self.leader
            for place, pool in enumerate(pools):
                if turn < 2 and not (deadline.passed or self.is_solved):
                    rates = [*offered.get(place, ()), *pool]
                    self._try([self.leader.with_rate(place, rate) for rate in rates], stop, rough=True)
                if deadline.passed:
                    return
                leader = self.leader
                rate = leader.rates[place]
                fewer = [leader.with_rate(place, rate.without(term)) for term in range(len(rate.terms))]
                self._try([*from_sensitivities(self, leader, place), *fewer], stop)
            if deadline.passed:
                return
            smaller = [
                one for one in pruned(self, self.leader) if self._is_worth_trying(one, self.leader, False)
            ]
            self.fit(smaller, self.leader.gain, 10, stop)
            self._vary_gain(self.leader, stop)
            if self.leader.gain:
                self._unheld(self.leader, stop)
            if turn and self.leader.key == before.key and self.leader.gain == before.gain:
                break

    def _try(self, candidates: Sequence[Candidate], stop: Flag, rough: bool = False) -> None:
        if stop[0]:
            return
        leader = self.leader
        every = [one for one in candidates if all(len(rate.values) <= MOST_CONSTANTS for rate in one.rates)]
        new = list(
            {one.key: one for one in every[::-1] if self._is_worth_trying(one, leader, rough)}.values()
        )
        self._attempts |= {(one.key, leader.gain, leader.key) for one in new}
        if rough and leader.gain < STEADY_GAIN:
            new = self.fit(new, STEADY_GAIN, 3, stop)
        screened = self.fit(new, leader.gain, 4 if rough else 2, stop)
        self.fit(screened[:POLISHED], leader.gain, 12, stop)

    def _is_worth_trying(self, candidate: Candidate, leader: Candidate, rough: bool) -> bool:
        """A system that fitted badly may only have started badly, so each leader gives it a new start."""
        earlier = self.tried.get((candidate.key, leader.gain))
        again = not rough and (candidate.key, leader.gain, leader.key) not in self._attempts
        return earlier is None or (again and earlier.cost > leader.cost + CLEARLY_WORSE)

    def _vary_gain(self, candidate: Candidate, stop: Flag) -> None:
        """Each gain starts from the fit at its neighbour, for as long as that does not get clearly worse."""
        place = GAINS.index(candidate.gain)
        for gains in (GAINS[:place][::-1], GAINS[place + 1 :]):
            last = candidate
            for gain in gains:
                if stop[0]:
                    return
                before, last = last, self.fit([last], gain, 12, stop)[0]
                if last.cost > before.cost + (CLEARLY_WORSE if gain > candidate.gain else HOPELESS):
                    break

    def _unheld(self, candidate: Candidate, stop: Flag) -> None:
        """Fit it without a gain, on ever longer stretches, so that a sensitive system stays near the rows."""
        sample, program, point = self.sample, self.program(candidate.rates, 0.0), candidate.point
        for share in STRETCHES:
            shooting = sample.shooting.shortened(share)
            if len(shooting.targets) > 3 * len(point):
                ((point, cost),) = shooting.fitted([program], [point], sample.scales, 0.0, 8, stop)
                if stop[0] or cost > len(shooting.targets) * math.log(ASTRAY):
                    return
        self.fit([candidate.at(point, 0.0, math.inf)], 0.0, 15, stop)
