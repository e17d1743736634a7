"""Forecasting, as the island engine sees it."""

from collections.abc import Iterator
from typing import cast

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import IslandContext, Searcher, SearchOutcome, SearchProblem
from skerry_agents.problems.forecast.islands.initial_genomes import baselines, guesses
from skerry_agents.problems.forecast.islands.searcher import ForecastSearcher
from skerry_agents.problems.forecast.selection.conclusion import findings
from skerry_agents.problems.forecast.tuning.cost_model import SECOND
from skerry_agents.problems.forecast.tuning.objective import Family, Ground, family_of, relative_errors
from skerry_agents.problems.forecast.tuning.validation import EXACT
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import fittest
from skerry_shared.limits import MAX_POPULATION
from skerry_shared.models.forecast.genome.description import described
from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.results import Highlight
from skerry_shared.record import Floats

# Nothing can stop the scoring of the starters, so the islands are left whatever would take longer than this.
STARTERS_SHARE, STARTERS_SECONDS = 0.2, 0.6
IN_CONTENTION = 0.35  # a family whose best starter costs this much more than the best gives up its island
# An error this small that hardly grows with the lead is the rounding of the file's digits.
ROUNDED, STEADY = 1e-4, 3.0


class ForecastProblem(SearchProblem):
    def __init__(self, job: Job, table: Table) -> None:
        self._job, self._table = cast(ForecastJob, job), table
        self._ground = Ground(self._job, table)
        scored_now, self._left_over = self._starting_rows()
        starters = self._ground.scored(scored_now)
        starters = starters[np.isfinite(starters.cost)]
        if not len(starters):
            raise InputError(
                "no forecaster with these genes suits this history and budget; leave `step` and `shift` "
                "free, give more seconds, or give `periods` to a seasonal rule"
            )
        self._starters = starters[np.argsort(starters.cost, kind="stable")]
        self._families = np.array([family_of(self._genome(row)) for row in self._starters.genes(float)])

    def _starting_rows(self) -> tuple[list[Floats], list[Floats]]:
        """Those to score at once, and the rest."""
        ground = self._ground
        earlier = [
            _in_step(genome, ground.periods) for member in self._job.start for genome in member.committee
        ]
        allowed = ground.space.fixed["rule"].values
        given = [*earlier, *(genome for genome in baselines(ground) if genome.rule in allowed)]
        allowance = SECOND * min(STARTERS_SHARE * ground.seconds, STARTERS_SECONDS)
        now: dict[Genome, Floats] = {}
        later: dict[Genome, Floats] = {}
        for place, wish in enumerate([*given, *guesses(ground)]):
            genome = self._genome(row := ground.affordable(ground.space.encoded(wish)))
            if genome not in now and ground.is_runnable(genome):
                allowance -= ground.trials.work(genome)
                (now if place < len(given) or not now or allowance > 0 else later)[genome] = row
        return list(now.values()), list(later.values())

    def _genome(self, row: Floats) -> Genome:
        return self._ground.space.decoded(row)

    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        times = np.arange(240.0)
        wave = np.sin(2 * np.pi * times / 12) + 0.2 * np.random.default_rng(0).standard_normal(len(times))
        yield ForecastJob(data={"y": wave}, horizon=6, generations=1)
        for distance in ("absolute", "rms"):
            genes = {"rule": "mean", "distance": distance, "smoothing": 0.5, "window": 12, "step": 6}
            yield ForecastJob.model_validate(
                {"data": {"y": wave}, "horizon": 6, "generations": 1, "genes": genes}
            )

    def initial_solutions(self) -> Population:
        return self._starters[np.arange(len(self._starters))]

    def searcher(self, view: IslandContext) -> Searcher:
        family = cast(Family, view.config.options["family"])
        untried = [row for row in self._left_over if family_of(self._genome(row)) == family]
        costs = self._starters.cost[self._families == family]
        is_behind = costs.min(initial=np.inf) > self._starters.cost[0] + IN_CONTENTION
        if is_behind and (self._ground.is_clean or not untried):
            family, untried = self._families[0], []
        founders = self._starters[self._families == family]
        if view.epoch and len(founders):
            untried = []
        variation = str(view.config.options["variation"])
        return ForecastSearcher(self._ground, family, founders, untried, variation, view.stop)

    def well_formed(self, genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        rows = genomes.view(float)
        sound = self._ground.space.holds(rows)
        for place in np.flatnonzero(sound):
            fits = np.array_equal(self._ground.affordable(rows[place]), rows[place])
            sound[place] = fits and self._ground.is_runnable(self._genome(rows[place]))
        return sound

    def solved(self, champions: Population, quiet: int) -> bool:
        error, at_first = relative_errors(champions)
        if self._job.tolerance is not None:
            return error <= self._job.tolerance
        return error <= EXACT or error <= min(ROUNDED, STEADY * at_first)

    def highlight(self, champions: Population) -> Highlight:
        text = described(self._genome(champions.genes(float)[0]))
        return Highlight(text=text[:1000], error=relative_errors(champions)[0] * self._ground.trials.scale)

    def conclude(self, closing: SearchOutcome) -> Findings:
        champions = fittest(closing.champions + self._starters, MAX_POPULATION)
        ranked = list(zip(map(self._genome, champions.genes(float)), champions.cost.tolist(), strict=True))
        return findings(self._job, self._table, self._ground, ranked, closing.stop)


def _in_step(genome: Genome, periods: list[float]) -> Genome:
    """An earlier genome with its periods as they are now measured."""
    close = [period for period in periods if any(abs(period / own - 1) < 0.02 for own in genome.periods)]
    return genome.model_copy(update={"periods": tuple(close)})
