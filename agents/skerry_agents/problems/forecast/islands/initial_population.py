"""The initial population: earlier genomes, baselines and guesses, and the family that each island breeds."""

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.forecast.islands.initial_genomes import baselines, guesses
from skerry_agents.problems.forecast.islands.searcher import ForecastConfig, ForecastSearcher
from skerry_agents.problems.forecast.tuning.cost_model import SECOND
from skerry_agents.problems.forecast.tuning.objective import Objective
from skerry_shared.errors import InputError
from skerry_shared.evolution.population import Population
from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.record import Floats

# Nothing can stop the first scoring, so the islands are left whatever would take longer than this.
SCORING_SHARE, SCORING_SECONDS = 0.2, 0.6
IN_CONTENTION = 0.35  # a family whose best costs this much more than the best of all gives up its island


class InitialPopulation:
    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        now, self._unscored = _starting_rows(objective)
        scored = _scored_until_met(objective, now)
        scored = scored[np.isfinite(scored.cost)]
        if not len(scored):
            raise InputError(
                "no forecaster with these genes suits this history and budget; leave `step` and `shift` "
                "free, give more seconds, or give `periods` to a seasonal rule"
            )
        self.scored = scored[np.argsort(scored.cost, kind="stable")]
        self._families = np.array([genome.family for genome in objective.genomes(self.scored)])

    def searcher(self, config: ForecastConfig, epoch: int, stop: Flag) -> ForecastSearcher:
        objective, family = self._objective, config.family
        untried = [row for row in self._unscored if objective.space.decoded(row).family == family]
        best = self.scored.cost[self._families == family].min(initial=np.inf)
        if best > self.scored.cost[0] + IN_CONTENTION and (objective.data.is_clean or not untried):
            family, untried = self._families[0], []
        founders = self.scored[self._families == family]
        if epoch and len(founders):
            untried = []
        return ForecastSearcher(objective, family, founders, untried, config.variation, stop)


def _scored_until_met(objective: Objective, rows: list[Floats]) -> Population:
    """The cheapest first, since an exact one makes the rest needless."""
    scored = objective.scored([])
    for row in sorted(rows, key=lambda row: objective.validation.work(objective.space.decoded(row))):
        scored += (latest := objective.scored([row]))
        is_exact = objective.job.tolerance is None and objective.is_met(latest)
        if is_exact and latest.cost[0] <= np.nanmin(scored.cost):
            break
    return scored


def _starting_rows(objective: Objective) -> tuple[list[Floats], list[Floats]]:
    """Those to score at once, and the rest."""
    data, space, budget = objective.data, objective.space, objective.budget
    earlier = [
        _in_step(genome, data.periods) for member in objective.job.start for genome in member.committee
    ]
    given = [genome for genome in (*earlier, *baselines(data)) if genome.rule in data.fixed["rule"].values]
    allowance = SECOND * min(SCORING_SHARE * budget.seconds, SCORING_SECONDS)
    now: dict[Genome, Floats] = {}
    later: dict[Genome, Floats] = {}
    for place, wish in enumerate([*given, *guesses(data)]):
        genome = space.decoded(row := budget.affordable(space.encoded(wish)))
        if genome not in now and budget.is_runnable(genome):
            allowance -= objective.validation.work(genome)
            (now if place < len(given) or not now or allowance > 0 else later)[genome] = row
    return list(now.values()), list(later.values())


def _in_step(genome: Genome, periods: list[float]) -> Genome:
    """An earlier genome with its periods as they are now measured."""
    close = [period for period in periods if any(abs(period / own - 1) < 0.02 for own in genome.periods)]
    return genome.model_copy(update={"periods": tuple(close)})
