"""Ensemble selection: from the champions to a blend, by rolling-origin validation over the whole horizon.

The weights fall exponentially with the cost, and are shrunk towards a fixed classical combination.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.forecast.tuning.budget import FINAL_SHARE
from skerry_agents.problems.forecast.tuning.objective import CHANNEL_PRICE, Objective
from skerry_agents.problems.forecast.tuning.validation import EXACT
from skerry_shared.evolution.population import Population
from skerry_shared.models.forecast.forecaster import NEVER, forecasts
from skerry_shared.models.forecast.genome.description import described
from skerry_shared.models.forecast.genome.genes import BASELINES, MAX_ANALOGS, MAX_RANK, Genome
from skerry_shared.models.forecast.model import MAX_MEMBERS, Member, mixed
from skerry_shared.record import Floats

Ranked: TypeAlias = Sequence[tuple[Genome, float]]  # with their costs, the best first

THOROUGHNESS = 2.8  # leads in the final validation, for each in an evaluation
FINALISTS = 3  # of a family
BEHIND = 0.4  # the most that a finalist's cost may be above the best
TEMPERATURE = 6.0  # over the root of the rows tested; near-even weights did best on real series
LEAST_ODDS = 0.1  # of a member's weight against the heaviest's
LEAST_WEIGHT = 0.02
WILD = 3.0  # times the usual error: how far a finalist's forecast may lie from the others'
COMMITTEE_CREDIT = 0.15  # the best genome was tuned to the origins that judge its committee
ENLARGEMENTS = (1.6, 1.3, 1.0)  # of the best's analog count, in its committee
PARTNER_ANALOGS = 64  # the most for the others
LEAST_HELP = 0.02  # the fall in cost that a channel must bring
LUCK = 0.8  # over the root of the rows tested: the gain over a plain forecast that tuning finds in noise
CONVINCING = {"average": 30, "naive": 100}  # rows tested, from which one that nothing beats is believed

# The classical combination's weight falls as the rows tested pass PRIOR_ROWS, to one that lasts.
PRIOR_ROWS, LASTING_WEIGHT = 80, 0.25
OPTIMISM = 14.0  # over the rows tested: the gain in log error that tuning shows but cannot keep
DECISIVE = 0.2  # a gain beyond that
SHARPNESS = 2.0  # with which the combination follows a slope that fits


class Ensemble(NamedTuple):
    blend: list[Member]  # the heaviest first
    paths: Floats  # its forecasts in the validation


class Finalist(NamedTuple):
    cost: float
    genome: Genome
    paths: Floats


class EnsembleSelection:
    def __init__(self, objective: Objective, allowance: float, stop: Flag) -> None:
        """It spends about `allowance` of work, with what its choices will cost to forecast."""
        self._objective, self._allowance, self._stop = objective, allowance, stop
        data, budget = objective.data, objective.budget
        self.validation = objective.validation
        if not data.is_clean:
            self.validation = budget.validation_over(
                data.span, 0 if stop[0] else THOROUGHNESS * budget.leads, FINAL_SHARE
            )
        self._tested = min(
            len(data.history) - data.first, len(self.validation.origins) * self.validation.span
        )

    def selected(self, champions: Population) -> tuple[list[Member], list[str]]:
        """The blend, and any remark on it. A user who fixes genes gets one genome that has them."""
        ranked = list(zip(self._objective.genomes(champions), champions.cost.tolist(), strict=True))
        is_fixed = bool(self._objective.job.genes)
        ensemble = self._alone(ranked[0][0]) if is_fixed else self._decided(ranked)
        plains = {genome: self._alone(genome) for genome in (Genome(rule="average"), Genome(rule="naive"))}
        genome, plain = min(plains.items(), key=lambda pair: self.validation.error(pair[1].paths))
        is_exact = self.validation.error(plain.paths) <= EXACT
        if not is_exact and (self._tested < CONVINCING[genome.rule] or self._beats(ensemble, plain)):
            return ensemble.blend, []
        if self._objective.data.cleaned.effect:  # which is the forecast, if nothing foretells what it leaves
            return (ensemble if is_fixed else plain).blend, []
        remark = f"Nothing beat {described(genome)} in the trials"
        return (
            (ensemble.blend, [f"{remark}."])
            if is_fixed
            else (plain.blend, [f"{remark}, so that is the forecast."])
        )

    def _alone(self, genome: Genome) -> Ensemble:
        self._allowance -= self.validation.work(genome)
        return Ensemble([Member(weight=1, committee=(genome,))], self.validation.paths((genome,)))

    def _decided(self, ranked: Ranked) -> Ensemble:
        best, cost = ranked[0]
        # A few smooth rows look like a law, too.
        follows_a_law = self._objective.data.is_clean and self._tested >= PRIOR_ROWS
        if not follows_a_law and cost > math.log(2 * EXACT):
            best = self._pruned(best, cost) if self._objective.job.channels == "auto" else best
            rivals = [
                one for one in ranked[1:] if set(one[0].channels) <= set(best.channels) and one[0] != best
            ]
            return self._shrunk(self._averaged(_finalists([(best, cost), *rivals])))
        # The mean of two paths that have parted is on neither, so a law is followed by one path.
        ensemble = self._alone(best)
        if best.rule != "kernel" or self._stop[0]:
            return ensemble
        return ensemble._replace(blend=[Member(weight=1, committee=self._committee(best, cost))])

    def _beats(self, ensemble: Ensemble, plain: Ensemble) -> bool:
        """Whether by more than luck, over the whole horizon or at its first row."""
        error = self.validation.error
        return any(
            error(ensemble.paths, leads) < (1 - LUCK / math.sqrt(tested)) * error(plain.paths, leads)
            for leads, tested in ((None, self._tested), (1, len(self.validation.origins) / 2))
        )

    def _pruned(self, genome: Genome, cost: float) -> Genome:
        """Less each channel that it does about as well without: users are told that the rest help."""
        validation = self._objective.validation
        cost -= CHANNEL_PRICE * len(genome.channels)
        for name in genome.channels:
            fewer = genome.model_copy(
                update={"channels": tuple(one for one in genome.channels if one != name)}
            )
            self._allowance -= validation.work(fewer)
            without = float(validation.costs(validation.paths((fewer,), self._stop)).mean())
            if without < cost + LEAST_HELP:
                genome, cost = fewer, without
        return genome

    def _averaged(self, finalists: Sequence[Genome]) -> Ensemble:
        """Weight each by its cost alone, which beat fitted weights on real series."""
        validation = self.validation
        tried: list[Finalist] = []
        for genome in finalists:
            if not tried or (self._price(genome) <= self._allowance and not self._stop[0]):
                self._allowance -= self._price(genome)
                paths = validation.paths((genome,), self._stop if tried else NEVER)
                tried.append(Finalist(np.nan_to_num(validation.costs(paths).mean(), nan=1e3), genome, paths))
        tried.sort(key=lambda finalist: finalist.cost)
        temperature = TEMPERATURE / math.sqrt(self._tested)
        tried = [one for one in tried if one.cost <= tried[0].cost - temperature * math.log(LEAST_ODDS)]
        costs, genomes, kept = zip(*self._tame(tried[: MAX_MEMBERS - 1]), strict=True)
        odds = np.exp((costs[0] - np.array(costs)) / temperature)
        blend = [
            Member(weight=own, committee=(one,)) for own, one in zip(odds / odds.sum(), genomes, strict=True)
        ]
        return Ensemble(blend, mixed(blend, kept))

    def _tame(self, finalists: list[Finalist]) -> list[Finalist]:
        """Without those that run away from the end of the history, which no trial could show."""
        if len(finalists) < 3:
            return finalists
        history, horizon = self.validation.history, self._objective.data.horizon
        ahead = [forecasts(history, (one.genome,), np.array([len(history)]), horizon)[0] for one in finalists]
        apart = np.nan_to_num(np.abs(ahead - np.nanmedian(ahead, axis=0)).mean(axis=1), nan=np.inf)
        usual = max(self.validation.mean_absolute_error(finalists[0].paths), float(np.median(apart)))
        return [one for one, distance in zip(finalists, apart, strict=True) if distance <= WILD * usual]

    def _shrunk(self, tuned: Ensemble) -> Ensemble:
        """With the classical combination, whose weight only many rows or a large gain can take away."""
        validation, rows = self.validation, self._tested
        genome = Genome(rule="classical", periods=tuple(self._objective.data.seasons), sharpness=SHARPNESS)
        classical = self._alone(genome)
        gain = max(
            math.log((validation.error(classical.paths) + EXACT) / (validation.error(tuned.paths) + EXACT)),
            validation.costs(classical.paths).mean() - validation.costs(tuned.paths).mean(),
        )
        prior = LASTING_WEIGHT + (1 - LASTING_WEIGHT) / (1 + (rows / PRIOR_ROWS) ** 2)
        weight = prior * math.exp(-((max(gain - OPTIMISM / rows, 0.0) / DECISIVE) ** 2))
        members = [(weight, (genome,)), *(((1 - weight) * one.weight, one.committee) for one in tuned.blend)]
        members = sorted((one for one in members if one[0] > LEAST_WEIGHT), key=lambda one: -one[0])
        total = sum(share for share, _ in members)
        blend = [Member(weight=share / total, committee=committee) for share, committee in members]
        return Ensemble(blend, tuned.paths + weight * (classical.paths - tuned.paths))

    def _committee(self, best: Genome, cost: float) -> tuple[Genome, ...]:
        """The best kernel beside a shorter and a longer window, unless they harm it in the validation.

        Where one window folds distinct states together another does not, and the kriging variance tells
        which to believe at each step.
        """
        validation = self.validation
        shorter = {"window": max(round(0.6 * best.window), 1), "whiten": max(best.whiten, 0.2)}
        longer = {
            "window": max(round(1.6 * best.window), best.window + 1),
            "rank": min(round(1.4 * best.rank), MAX_RANK),
        }
        others = [
            best.model_copy(update={"degree": 0, "analogs": min(best.analogs, PARTNER_ANALOGS), **genes})
            for genes in (shorter, longer)
        ]
        others = [genome for genome in others if self._objective.budget.is_runnable(genome)]
        for enlargement in ENLARGEMENTS:
            lead = best.model_copy(update={"analogs": min(round(enlargement * best.analogs), MAX_ANALOGS)})
            committee = (lead, *others)
            if sum(map(self._price, committee)) <= self._allowance:
                own = validation.costs(validation.paths(committee, self._stop)).mean()
                return committee if own < cost + COMMITTEE_CREDIT else (best,)
        return (best,)

    def _price(self, genome: Genome) -> float:
        return self.validation.work(genome) + self._objective.budget.upkeep(
            genome, len(self.validation.history)
        )


def _finalists(ranked: Ranked) -> list[Genome]:
    """The best of each family, then the second best of each, and so on."""
    places: Counter[str] = Counter()
    finalists = []
    for genome, cost in ranked:
        family = genome.rule if genome.rule in BASELINES else genome.family
        if cost < ranked[0][1] + BEHIND and places[family] < FINALISTS:
            finalists.append((places[family], genome))
        places[family] += 1
    return [genome for _, genome in sorted(finalists, key=lambda finalist: finalist[0])]
