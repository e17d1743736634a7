"""The search for the L-system behind a series or a drawing, as the island engine sees it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import IslandContext, Searcher, SearchOutcome, SearchProblem
from skerry_agents.problems.lsystem.curve import aligned
from skerry_agents.problems.lsystem.evolution.searcher import (
    EvolutionConfig,
    EvolutionSearcher,
    evolution_role,
)
from skerry_agents.problems.lsystem.genome import Genome, are_sound, best_model
from skerry_agents.problems.lsystem.parikh.searcher import ParikhConfig, ParikhSearcher, parikh_role
from skerry_agents.problems.lsystem.parikh.windows import Windows
from skerry_agents.problems.lsystem.scoring.fit import Fit
from skerry_agents.problems.lsystem.scoring.scorer import Scorer
from skerry_agents.problems.lsystem.scoring.verdict import baseline_error, leaves_only_noise, verdict_on
from skerry_agents.problems.lsystem.series import Series, period_of
from skerry_agents.problems.lsystem.words.problem import WordProblem
from skerry_shared.data.table import Table
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.models.lsystem.findings import MOST_NAMED, HeldOut, LSystemFindings, Stray, Verdict, Wrap
from skerry_shared.models.lsystem.job import LSystemJob
from skerry_shared.models.lsystem.model import LSystem
from skerry_shared.models.lsystem.turtle import FULL_TURN, Strokes, corners_in
from skerry_shared.protocol.results import Highlight

FLAT = LSystem(axiom="f", rules={"f": "ff"}, depth=1)
PLOTTED = 2_000
NOISE_AS_ROUNDING = 6  # standard deviations of a heading: the turns are discrete if so much leaves them apart

# A model that holds may not be the shortest. The search goes on for some rounds of all islands: the
# larger the model, the more.
ONE_ROUND = 12  # symbols
SYMBOLS_PER_DOUBLING = 5
NOISY_DOUBLINGS = 1
LARGE_ALPHABET_DOUBLINGS = 2.5  # three rules take seconds to go through, and under noise so do two
DOUBLINGS_PER_RULE = 2.5  # at most


class Assessment(NamedTuple):
    key: int
    verdict: Verdict
    error: float
    final: bool  # nothing is left for a better model to explain


class LSystemProblem(SearchProblem[LSystemJob, ParikhConfig | EvolutionConfig]):
    @classmethod
    def of(cls, job: LSystemJob, table: Table) -> SearchProblem[LSystemJob, Any]:
        """Words have a search of their own."""
        return WordProblem(job, table) if job.words else cls(job, table)

    def __init__(self, job: LSystemJob, table: Table) -> None:
        super().__init__(job, table)
        self._strokes = Strokes.of(corners_in(table)) if job.path else None
        self._irregular = bool(self._strokes and self._strokes.noise == math.inf)
        if self._strokes and not self._irregular:
            self._series = Series(
                self._strokes.headings[None], FULL_TURN, NOISE_AS_ROUNDING * self._strokes.noise
            )
        elif self._strokes:
            self._series = Series(self._strokes.headings[None])
        else:
            values = np.array(list(table.columns.values()))
            self._series = Series(values, period_of(values[0]) if job.wrap is None else job.wrap)
        self._windows = Windows(self._series)
        self._flat = self._scorer().scored(FLAT.grown_to(self._series.points), self._series.training)
        self._round = sum(role.usual.stride for role in self.roles())
        self._latest: Assessment | None = None

    @classmethod
    def warm_up_jobs(cls) -> Iterator[LSystemJob]:
        model = LSystem(axiom="f", rules={"f": "f+f--f+f"}, depth=4, spread=0.2)
        yield LSystemJob(data={"y": model.sample(200, seed=0)[:, 0]}, generations=2)
        model = LSystem(axiom="f", rules={"f": "f+X-Y", "X": "Yf-X", "Y": "fXf+X"}, depth=6)
        yield LSystemJob(data={"y": model.sample(200)[:, 0]}, generations=6)
        yield from WordProblem.warm_up_jobs()

    def roles(self) -> Sequence[Role[ParikhConfig | EvolutionConfig]]:
        if self.job.method == "paper":
            return [evolution_role(64, 128), evolution_role(256, 1024)]
        return [
            parikh_role(letters=2, stride=4, patience=32),
            parikh_role(letters=3, stride=3, patience=150),
            parikh_role(letters=4, stride=3, patience=2000),
            evolution_role(128, 64, 1024),
        ]

    def initial_solutions(self) -> Population:
        if self.job.start is None:
            return self._flat
        return self._flat + self._scorer().scored(self.job.start, self._series.training)

    def searcher(self, view: IslandContext[Any]) -> Searcher:
        if isinstance(view.config, EvolutionConfig):
            return EvolutionSearcher(self._scorer(), view)
        return ParikhSearcher(self._scorer(), self._windows, self._flat, view)

    def well_formed(self, genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        return are_sound(genomes.view(Genome.dtype).reshape(-1))

    def solved(self, champions: Population, quiet: int) -> bool:
        best, series, tolerance = self._assessed(champions), self._series, self.job.tolerance
        allowed = (tolerance or 0) * series.deviation + 10 * series.resolution
        if best.verdict == "none" or not (best.final if tolerance is None else best.error <= allowed):
            return self._irregular
        model = best_model(champions)
        doublings = (model.size - ONE_ROUND) / SYMBOLS_PER_DOUBLING + NOISY_DOUBLINGS * (
            not series.noise_free
        )
        doublings += LARGE_ALPHABET_DOUBLINGS * (len(model.rules) > (2 if series.noise_free else 1))
        return bool(quiet >= self._round * 2 ** min(doublings, 1 + DOUBLINGS_PER_RULE * len(model.rules)))

    def highlight(self, champions: Population) -> Highlight:
        return Highlight(text=best_model(champions).text(), error=self._assessed(champions).error)

    def conclude(self, outcome: SearchOutcome) -> LSystemFindings:
        series, champions = self._series, outcome.champions + self._flat
        verdict = self._assessed(champions).verdict
        if verdict == "none" and series.period and self.job.wrap is None and not self.job.path:
            # No model bore out the guess that the values wrap.
            plain = LSystemProblem(self.job.model_copy(update={"wrap": 0}), self.table)
            return plain.conclude(replace(outcome, champions=Population.empty()))
        chosen = self._flat if verdict == "none" else champions
        fit, model = self._fit(chosen), best_model(chosen)
        if fit.exact:
            model = model.model_copy(update={"spread": 0.0, "spread_step": 0.0})
        wrap, drawing = self._wrap(), None
        strays = self._strays(fit)
        if self._strokes and not self._irregular and verdict != "none":
            model, drawing, strays = aligned(model, corners_in(self.table), self._strokes)
        deeper, path = model.deepened(series.points, series.points + self.job.horizon)
        forecast, recent = deeper.moments(path)[0][series.points :], series.observed[-PLOTTED:]
        return LSystemFindings(
            model=model,
            verdict=verdict,
            held_out=HeldOut(
                points=int(fit.series.known[series.training :].sum()),
                error=float(champions.metric("held_out_error")[0]),
                baseline_error=baseline_error(fit.series),
            ),
            error=_error(fit),
            size=model.size,
            points=series.points,
            realisations=series.realisations,
            forecast=(wrap(forecast) if wrap else forecast).tolist(),
            recent=wrap(recent) if wrap else recent,
            strays=strays[:MOST_NAMED],
            stray_count=len(strays),
            wrap=wrap,
            drawing=drawing,
        )

    def _scorer(self) -> Scorer:
        return Scorer(self._series, self.job.fitness)

    def _fit(self, champions: Population) -> Fit:
        return Fit.of(self._series, best_model(champions), self._series.points, self._series.points)

    def _assessed(self, champions: Population) -> Assessment:
        key, latest = int(champions.traits["key"][0]), self._latest
        if latest is None or latest.key != key:
            fit = self._fit(champions)
            verdict = "none" if self._irregular else verdict_on(fit, champions.metric("held_out_error")[0])
            # Under equation 4 the numbers of a noisy model go on evolving.
            final = fit.exact or (self.job.fitness == "likelihood" and leaves_only_noise(fit))
            latest = self._latest = Assessment(key, verdict, _error(fit), final)
        return latest

    def _wrap(self) -> Wrap | None:
        """The range that the headings were given in. Its ends are nudged, to keep the one that they use."""
        if not (period := self._series.period):
            return None
        nudge = period / 1000
        given = self._strokes.headings if self._strokes else np.array(list(self.table.columns.values()))
        low = -period / 2 if self._strokes or np.mean(given < -nudge) > 0.02 else 0.0
        uses_top = np.sum(np.abs(given - low - period) < nudge) > np.sum(np.abs(given - low) < nudge)
        return Wrap(low=low + nudge if uses_top else low - nudge, period=period)

    def _strays(self, fit: Fit) -> list[Stray]:
        values, expected = self._series.means[fit.strays], fit.numbers.means(fit.path)[fit.strays]
        if wrap := self._wrap():
            values, expected = wrap(values), wrap(expected)
        return [
            Stray(point=row + 1, value=value, expected=mean)
            for row, value, mean in zip(fit.strays.tolist(), values.tolist(), expected.tolist(), strict=True)
        ]


def _error(fit: Fit) -> float:
    series = fit.series
    squares = series.scatter.sum() + series.counts @ np.square(np.nan_to_num(fit.residuals))
    return math.sqrt(squares / series.counts.sum())
