"""The search for an L-system, as the island engine sees it."""

import math
from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import IslandContext, Searcher, SearchOutcome, SearchProblem
from skerry_agents.problems.lsystem.census.lenses import Lenses
from skerry_agents.problems.lsystem.census.searcher import CensusSearcher
from skerry_agents.problems.lsystem.census.sweeps import SMALLEST
from skerry_agents.problems.lsystem.evolution.searcher import EvolutionSearcher
from skerry_agents.problems.lsystem.fit import Fit
from skerry_agents.problems.lsystem.genome import Genome, are_sound, decode, genomes_of
from skerry_agents.problems.lsystem.judge import Judge
from skerry_agents.problems.lsystem.series import Series
from skerry_agents.problems.lsystem.verdict import baseline_error, leaves_only_noise, verdict_on
from skerry_shared.data.table import Table
from skerry_shared.evolution.population import Population
from skerry_shared.models.lsystem.findings import HeldOut, LSystemFindings, Verdict
from skerry_shared.models.lsystem.job import LSystemJob
from skerry_shared.models.lsystem.model import LSystem
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.results import Highlight

FLAT = LSystem(axiom="f", rules={"f": "ff"}, depth=1)
PLOTTED = 2_000

# A model that holds may not be the shortest. The search goes on for some rounds of all islands: the
# larger the model, the more.
ONE_ROUND = 12  # symbols
SYMBOLS_PER_DOUBLING = 5
NOISY_DOUBLINGS = 1
LARGE_ALPHABET_DOUBLINGS = 2.5  # three rules take seconds to sweep, and under noise so do two
DOUBLINGS_PER_RULE = 2.5  # at most


class Assessment(NamedTuple):
    key: int
    verdict: Verdict
    error: float
    final: bool  # nothing is left for a better model to explain


class LSystemProblem(SearchProblem):
    def __init__(self, job: Job, table: Table) -> None:
        self._job = cast(LSystemJob, job)
        self._series = Series(table)
        self._lenses = Lenses(self._series)
        self._flat = self._judge().scored(FLAT.grown_to(self._series.points), self._series.training)
        self._round = sum(int(role["stride"][0]) for role in job.roles())
        self._latest: Assessment | None = None

    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        model = LSystem(axiom="f", rules={"f": "f+f--f+f"}, depth=4, spread=0.2)
        data = {"y": model.sample(200, seed=0)[:, 0]}
        yield LSystemJob(data=data, generations=2)

    def initial_solutions(self) -> Population:
        if self._job.start is None:
            return self._flat
        return self._flat + self._judge().scored(self._job.start, self._series.training)

    def searcher(self, view: IslandContext) -> Searcher:
        if view.config.options["searcher"] == "evolution":
            return EvolutionSearcher(self._judge(), view)
        strict = view.config.options["letters"] != SMALLEST  # that island makes sure, and the others dare
        lens = self._lenses.for_epoch(view.epoch, view.stop, strict)
        return CensusSearcher(self._judge(), lens, self._flat, view)

    def well_formed(self, genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        return are_sound(genomes.view(Genome.dtype).reshape(-1))

    def solved(self, champions: Population, quiet: int) -> bool:
        best, series, tolerance = self._assessed(champions), self._series, self._job.tolerance
        allowed = (tolerance or 0) * series.deviation + 10 * series.resolution
        if best.verdict == "none" or not (best.final if tolerance is None else best.error <= allowed):
            return False
        model = decode(genomes_of(champions)[0])
        doublings = (model.size - ONE_ROUND) / SYMBOLS_PER_DOUBLING + (0 if series.sharp else NOISY_DOUBLINGS)
        doublings += LARGE_ALPHABET_DOUBLINGS * (len(model.rules) > (2 if series.sharp else 1))
        return bool(quiet >= self._round * 2 ** min(doublings, 1 + DOUBLINGS_PER_RULE * len(model.rules)))

    def highlight(self, champions: Population) -> Highlight:
        return Highlight(text=decode(genomes_of(champions)[0]).text(), error=self._assessed(champions).error)

    def conclude(self, closing: SearchOutcome) -> LSystemFindings:
        series, champions = self._series, closing.champions + self._flat
        verdict = self._assessed(champions).verdict
        genome = genomes_of(self._flat if verdict == "none" else champions)[0]
        fit = self._fit(genome)
        model = decode(genome)
        if fit.exact:
            model = model.model_copy(update={"spread": 0.0, "spread_step": 0.0})
        deeper, path = model.deepened(series.points, series.points + self._job.horizon)
        return LSystemFindings(
            model=model,
            verdict=verdict,
            held_out=HeldOut(
                points=int(series.known[series.training :].sum()),
                error=float(genomes_of(champions)["held_out_error"][0]),
                baseline_error=baseline_error(series),
            ),
            error=self._error(fit),
            size=model.size,
            points=series.points,
            realisations=series.realisations,
            forecast=deeper.moments(path)[0][series.points :].tolist(),
            recent=series.observed[-PLOTTED:],
        )

    def _judge(self) -> Judge:
        return Judge(self._series, self._job.fitness)

    def _fit(self, genome: Genome) -> Fit:
        return Fit.of(self._series, decode(genome), self._series.points, self._series.points)

    def _error(self, fit: Fit) -> float:
        series = self._series
        squares = series.scatter.sum() + series.counts @ np.square(np.nan_to_num(fit.residuals))
        return math.sqrt(squares / series.counts.sum())

    def _assessed(self, champions: Population) -> Assessment:
        key, latest = int(champions.traits["key"][0]), self._latest
        if latest is None or latest.key != key:
            genome = genomes_of(champions)[0]
            fit = self._fit(genome)
            # Under equation 4 the numbers of a noisy model go on evolving.
            final = fit.exact or (self._job.fitness == "likelihood" and leaves_only_noise(fit))
            latest = self._latest = Assessment(
                key, verdict_on(fit, genome.held_out_error), self._error(fit), final
            )
        return latest
