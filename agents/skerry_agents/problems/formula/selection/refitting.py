"""Refit the champions on all rows, and turn them into tidy formulas with their errors."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from skerry_agents.problems.formula.data.common_view import COMMON_ROWS, CommonView, nats_per_unit
from skerry_agents.problems.formula.data.dataset import Dataset, Rows
from skerry_agents.problems.formula.data.precision import NEAR_EXACT
from skerry_agents.problems.formula.evaluation.evaluator import genomes_of
from skerry_agents.problems.formula.evaluation.exponent_rounding import IN_ALL_TERMS
from skerry_agents.problems.formula.evaluation.workspace import EXACT
from skerry_agents.problems.formula.genome.decoding import Decoder, printable
from skerry_agents.problems.formula.genome.encoding import encode
from skerry_agents.problems.formula.genome.genes import COLUMN, TERM, Genome, Genomes
from skerry_agents.problems.formula.islands.initial_solutions import power_law
from skerry_agents.problems.formula.selection.constant_snapping import Tidied, tidy
from skerry_agents.regression.tape import GIVEN_WEIGHT
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import fittest, on_front
from skerry_shared.expression.tree import Expression
from skerry_shared.record import Floats

JUDGING_ROWS = 4096
SCORING_ROWS = 20_000  # for the errors of all but the pick
CONTENDERS = 16  # of the cheapest champions, besides the front
TIDY_REACH = 12.0  # nats that tidying can make up: only a formula this near to the best can overtake it
WIDE_RANGE, WIDEST_RANGE = 10.0, 1e100  # of a target whose errors may be relative
LAW_LOSS = 0.15  # with more, weights taken from a noisy target would bias the fit
CLEARLY_SHORTER = 0.25  # nats for each row
SAME_ERROR = 2.0  # a printed formula that does this much worse than its genome has overflowed
FLOAT_ERROR = 1e-9


@dataclass(frozen=True)
class Candidate:
    formula: Expression
    error: float
    held_out_error: float
    left_out: float = math.inf  # the leave-one-out loss, where a constant has about 1
    misfit: float = math.inf  # the cost less the price of complexity
    complexity: int = 0
    saving: float = 0.0  # nats, from tidy constants
    genomes: Genomes | None = None  # just one; none for a formula that the search did not find

    @property
    def loss(self) -> float:
        return math.inf if self.genomes is None else float(self.genomes[0].loss)

    @property
    def is_linear(self) -> bool:
        if self.genomes is None:
            return False
        genes = self.genomes[0].genes[: self.genomes[0].length]
        factor = genes["kind"] != TERM
        bare = (genes["kind"] == COLUMN) & (genes["value"] == 1) & ~np.roll(factor, 1)
        return bool(bare[factor].all())

    def cost(self, evidence: float, inputs: int) -> float:
        """Its description length for each row, if the table is worth `evidence` rows."""
        return self.misfit + (nats_per_unit(evidence, inputs) * self.complexity - self.saving) / evidence


def _relative_lanes(dataset: Dataset, rows: Rows) -> Floats:
    sizes = np.abs(dataset.target[rows])
    return dataset.lanes(rows, sizes.min() / sizes)


def _for_relative_errors(common: CommonView, champions: Population) -> Population:
    """The champions and a power law, with their exponents fitted afresh: the largest rows had set them."""
    data = _relative_lanes(common.dataset, common.searched[: common.affordable(COMMON_ROWS)])
    genomes = np.concatenate(
        [genomes_of(champions), encode([power_law(common.dataset, data)])], dtype=Genome.dtype
    )
    plan = replace(common.plan, relaxation=IN_ALL_TERMS, rounding_threshold=common.plan.prune_threshold)
    return fittest(common.evaluator().fit(genomes, data, plan).population, CONTENDERS)


class Judge:
    """The champions, refitted on many rows. Errors are taken as alike, or as `relative` to the target."""

    def __init__(self, common: CommonView, champions: Population, relative: bool = False) -> None:
        self.relative = relative
        self.rows = common.shuffled[: common.affordable(JUDGING_ROWS)]
        self.scoring_rows = (
            slice(None) if common.dataset.rows <= SCORING_ROWS else common.shuffled[:SCORING_ROWS]
        )
        self._common = common
        self._dataset = common.dataset
        self._evaluator = common.evaluator()
        self._data = self._lanes(self.rows)
        self._plan = common.plan_for(len(self.rows))
        self._champions = champions
        self._scored = self._evaluator.fit(genomes_of(champions).copy(), self._data, self._plan)
        self._ranked = fittest(self._scored.population, len(champions))

    @classmethod
    def of(cls, common: CommonView, champions: Population, hurried: bool) -> "Judge":
        """For the front and the cheapest, with relative errors if those describe the data much better."""
        champions = fittest(champions, len(champions))
        cheapest = np.arange(len(champions)) < (2 if hurried else CONTENDERS)
        champions = champions[on_front(champions.traits) | cheapest]
        plain, target = cls(common, champions), common.dataset.target
        low, high = sorted(map(abs, (target.min(), target.max())))
        wide = (target.min() > 0 or target.max() < 0) and WIDE_RANGE < high / low < WIDEST_RANGE
        noisy = genomes_of(plain._ranked)[0].loss > NEAR_EXACT**2
        if hurried or not (wide and noisy) or common.job.weights or common.job.tolerance:
            return plain
        relative = cls(common, champions + _for_relative_errors(common, champions), relative=True)
        precise = genomes_of(relative._ranked)[0].loss < LAW_LOSS
        return relative if precise and relative._length() < plain._length() - CLEARLY_SHORTER else plain

    def _length(self) -> float:
        """The best description's length for each row, on a scale that does not depend on the weights."""
        return float(self._ranked.cost[0] - np.log(self._data[GIVEN_WEIGHT]).mean())

    def _lanes(self, rows: Rows) -> Floats:
        return _relative_lanes(self._dataset, rows) if self.relative else self._dataset.lanes(rows)

    def candidates(self, hurried: bool) -> list[Candidate]:
        """The cheapest, then the front, as far as they keep to the size limit and survive being printed."""
        champions, scored, ranked = self._champions, self._scored, self._ranked
        near = ranked.cost < ranked.cost[0] + TIDY_REACH / len(self.rows)
        found = []
        for row in np.flatnonzero(on_front(ranked.traits) | near):
            traits, before = ranked.traits[row], int(ranked.traits["parent"][row])
            plain = Tidied(genomes_of(ranked[row : row + 1]))
            tidied = (
                plain
                if (hurried and row) or plain.genomes[0].length == 1
                else self._tidied(plain.genomes, self._data)
            )
            candidate = self._printed(tidied) or self._printed(plain)
            if candidate:
                left_out, complexity = float(scored.left_out[before]), int(traits["size"])
                found.append(
                    replace(
                        candidate,
                        held_out_error=self._held_out(genomes_of(champions)[before], candidate, left_out),
                        left_out=left_out,
                        misfit=float(traits["cost"]) - self._plan.price * complexity,
                        complexity=complexity,
                    )
                )
        return found

    def polished(self, pick: Candidate) -> Candidate:
        """With its constants from as many rows as can be afforded, if that is more than were judged on."""
        rows = self._common.shuffled[: self._common.affordable(self._dataset.rows)]
        if pick.genomes is None or len(rows) <= len(self.rows) or pick.loss <= self._plan.resolution:
            return pick
        better = self._printed(self._tidied(pick.genomes, self._lanes(rows)))
        return replace(pick, formula=better.formula, error=better.error) if better else pick

    def _tidied(self, genomes: Genomes, data: Floats) -> Tidied:
        return tidy(
            genomes, self._evaluator, self._dataset, data, replace(self._plan, iterations=30, gain=1e-9)
        )

    def _printed(self, tidied: Tidied) -> Candidate | None:
        genome, job = tidied.genomes[0], self._common.job
        formula = printable(genome, self._dataset, tidied.exact, job)
        if formula is None or formula.size > (job.max_size or math.inf):
            return None
        error = self._dataset.error(formula, self.scoring_rows)
        faithful = (SAME_ERROR * math.sqrt(genome.loss) + FLOAT_ERROR) * self._dataset.deviation
        comparable = job.loss == "squared" and not self.relative
        if error == math.inf or (comparable and self._dataset.error(formula, self.rows) > faithful):
            return None
        saving = tidied.saving if genome.loss > self._plan.resolution else 0.0
        return Candidate(formula, error, math.inf, saving=saving, genomes=tidied.genomes)

    def _held_out(self, as_searched: Genome, candidate: Candidate, left_out: float) -> float:
        """The error on the rows that were held out, with the constants as the search had them."""
        if len(self._common.held_out):
            with suppress(ArithmeticError, ValueError):
                formula = Decoder(as_searched, self._dataset, shrunk=True).formula({})
                return self._dataset.error(formula, self._common.held_out)
            return math.inf
        if self.relative or self._common.job.loss != "squared":  # the loss is not the square of the error
            return candidate.error * math.sqrt(max(1.0, left_out / (candidate.loss + EXACT)))
        return math.sqrt(left_out) * self._dataset.deviation
