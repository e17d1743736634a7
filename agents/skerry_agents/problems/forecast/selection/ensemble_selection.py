"""Ensemble selection: from the champions to a blend, by rolling-origin validation over the whole horizon."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.forecast.tuning.cost_model import backtest_work, work
from skerry_agents.problems.forecast.tuning.objective import CHANNEL_PRICE, FINAL_SHARE, Ground, family_of
from skerry_shared.models.forecast.forecaster import NEVER
from skerry_shared.models.forecast.genome.genes import BASELINES, MAX_ANALOGS, MAX_RANK, Genome
from skerry_shared.models.forecast.model import MAX_MEMBERS, Member, mixed
from skerry_shared.record import Floats

Ranked: TypeAlias = Sequence[tuple[Genome, float]]  # with their costs, the best first

THOROUGHNESS = 2.8  # leads in the final trials, for each in an evaluation
FINALISTS = 3  # of a family
BEHIND = 0.4  # the most that a finalist's cost may be above the best
TEMPERATURE = 0.7  # in standard errors of a cost, roughly
LEAST_ODDS = 0.03  # of a member's weight against the heaviest's
COMMITTEE_CREDIT = 0.15  # the best genome was tuned to the trials that judge its committee
ENLARGEMENTS = (1.6, 1.3, 1.0)  # of the best's analog count, in its committee
PARTNER_ANALOGS = 64  # the most for the others
LEAST_HELP = 0.02  # the fall in cost that a channel must bring
LUCK = 0.8  # over the root of the rows tested: the gain over a plain forecast that tuning finds in noise


@dataclass(frozen=True)
class Ensemble:
    blend: list[Member]  # the heaviest first
    paths: Floats  # its forecasts in the final trials


class EnsembleSelection:
    def __init__(self, ground: Ground, allowance: float, stop: Flag) -> None:
        """It spends about `allowance` of work, with what its choices will cost to forecast and backtest."""
        self._ground, self._allowance, self._stop = ground, allowance, stop
        self.trials = ground.trials_over(
            ground.horizon, 0 if stop[0] else THOROUGHNESS * ground.leads, FINAL_SHARE
        )
        self._tested = min(len(ground.history) - ground.first, len(self.trials.origins) * ground.horizon)

    def alone(self, genome: Genome) -> Ensemble:
        self._allowance -= self.trials.work(genome)
        return Ensemble([Member(weight=1, committee=(genome,))], self.trials.paths((genome,)))

    def decided(self, ranked: Ranked) -> Ensemble:
        best, cost = ranked[0]
        if not self._ground.is_clean:
            best = self._pruned(best, cost) if self._ground.picks_channels else best
            rivals = [
                one for one in ranked[1:] if set(one[0].channels) <= set(best.channels) and one[0] != best
            ]
            return self._blended(_finalists([(best, cost), *rivals]))
        # The mean of two paths that have parted is on neither, so a law is followed by one path.
        ensemble = self.alone(best)
        if best.rule != "kernel" or self._stop[0]:
            return ensemble
        return replace(ensemble, blend=[Member(weight=1, committee=self._committee(best, cost))])

    def beats(self, ensemble: Ensemble, plain: Ensemble) -> bool:
        """Whether by more than luck, over the whole horizon or at its first row."""
        trials = self.trials
        return any(
            trials.error(ensemble.paths, leads)
            < (1 - LUCK / math.sqrt(tested)) * trials.error(plain.paths, leads)
            for leads, tested in ((None, self._tested), (1, len(trials.origins) / 2))
        )

    def _pruned(self, genome: Genome, cost: float) -> Genome:
        """Less each channel that it does about as well without: users are told that the rest help."""
        trials = self._ground.trials
        cost -= CHANNEL_PRICE * len(genome.channels)
        for name in genome.channels:
            fewer = genome.model_copy(
                update={"channels": tuple(one for one in genome.channels if one != name)}
            )
            self._allowance -= trials.work(fewer)
            if (
                without := float(trials.costs(trials.paths((fewer,), self._stop)).mean())
            ) < cost + LEAST_HELP:
                genome, cost = fewer, without
        return genome

    def _blended(self, finalists: Sequence[Genome]) -> Ensemble:
        """Weight each by how likely it is to be the best, which beat fitted weights on real series."""
        tried: list[tuple[float, Genome, Floats]] = []
        for genome in finalists:
            price = self.trials.work(genome) + self._upkeep(genome)
            if not tried or (price <= self._allowance and not self._stop[0]):
                self._allowance -= price
                paths = self.trials.paths((genome,), self._stop if tried else NEVER)
                tried.append((np.nan_to_num(self.trials.costs(paths).mean(), nan=1e3), genome, paths))
        tried = sorted(tried, key=lambda finalist: finalist[0])[:MAX_MEMBERS]
        costs, genomes, forecasts = zip(*tried, strict=True)
        temperature = TEMPERATURE / math.sqrt(self._tested / math.sqrt(self.trials.span))
        odds = np.exp((costs[0] - np.array(costs)) / temperature)
        odds = odds[odds > LEAST_ODDS]
        blend = [
            Member(weight=own / odds.sum(), committee=(genomes[place],)) for place, own in enumerate(odds)
        ]
        return Ensemble(blend, mixed(blend, forecasts[: len(blend)]))

    def _committee(self, best: Genome, cost: float) -> tuple[Genome, ...]:
        """The best kernel beside a shorter and a longer window, unless they harm it in the search's trials.

        Where one window folds distinct states together another does not, and the kriging variance tells
        which to believe at each step.
        """
        trials = self._ground.trials
        shorter = {"window": max(round(0.6 * best.window), 1), "whiten": max(best.whiten, 0.2)}
        longer = {
            "window": max(round(1.6 * best.window), best.window + 1),
            "rank": min(round(1.4 * best.rank), MAX_RANK),
        }
        others = [
            best.model_copy(update={"degree": 0, "analogs": min(best.analogs, PARTNER_ANALOGS), **genes})
            for genes in (shorter, longer)
        ]
        others = [genome for genome in others if self._ground.is_runnable(genome)]
        for enlargement in ENLARGEMENTS:
            lead = best.model_copy(update={"analogs": min(round(enlargement * best.analogs), MAX_ANALOGS)})
            committee = (lead, *others)
            if sum(trials.work(genome) + self._upkeep(genome) for genome in committee) <= self._allowance:
                is_sound = trials.costs(trials.paths(committee, self._stop)).mean() < cost + COMMITTEE_CREDIT
                return committee if is_sound else (best,)
        return (best,)

    def _upkeep(self, genome: Genome) -> float:
        """The work of its forecast and its backtest."""
        rows, horizon = len(self._ground.history), self._ground.horizon
        return work(genome, rows, 1, horizon) + backtest_work(genome, rows, self._ground.backtest, horizon)


def _finalists(ranked: Ranked) -> list[Genome]:
    """The best of each family, then the second best of each, and so on."""
    places: Counter[str] = Counter()
    finalists = []
    for genome, cost in ranked:
        family = genome.rule if genome.rule in BASELINES else family_of(genome)
        if cost < ranked[0][1] + BEHIND and places[family] < FINALISTS:
            finalists.append((places[family], genome))
        places[family] += 1
    return [genome for _, genome in sorted(finalists, key=lambda finalist: finalist[0])]
