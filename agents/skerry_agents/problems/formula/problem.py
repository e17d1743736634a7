"""The search for a formula, as the island engine sees it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import IslandContext, Searcher, SearchOutcome, SearchProblem
from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.data.precision import COARSEST, NEAR_EXACT
from skerry_agents.problems.formula.evaluation.evaluator import genomes_of
from skerry_agents.problems.formula.evaluation.exponent_rounding import IN_ALL_TERMS
from skerry_agents.problems.formula.genome.decoding import printable
from skerry_agents.problems.formula.genome.encoding import encode, well_formed
from skerry_agents.problems.formula.genome.genes import Genome
from skerry_agents.problems.formula.islands import initial_solutions as seeds
from skerry_agents.problems.formula.islands.searcher import FormulaSearcher
from skerry_agents.problems.formula.selection.pareto_front import conclude
from skerry_agents.problems.formula.selection.refitting import Judge
from skerry_shared.data.table import Table
from skerry_shared.evolution.population import Population
from skerry_shared.expression.printing import SHORT, to_text
from skerry_shared.expression.tree import ZERO, Expression
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.results import Highlight

PLAIN_SIZE = 9  # an exact formula of this complexity is not worth shortening
QUIET_PER_UNIT = 1.5  # generations spent on shortening, for each unit beyond
QUIET_IF_INEXACT = 30  # more, in case the digits hide a better one
CHECKED_ROWS = 20_000


class FormulaProblem(SearchProblem):
    def __init__(self, job: Job, table: Table) -> None:
        self._job = cast(FormulaJob, job)
        self._common = CommonView(self._job, table)
        self._dataset = self._common.dataset

    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        x = np.linspace(0.5, 3, 24)
        yield FormulaJob(data={"x": x, "y": x * np.sin(3 * x) + 2}, target="y", generations=2)

    def initial_solutions(self) -> Population:
        evaluator, data, plan = self._common.evaluator(), self._common.data(), self._common.plan
        plain = encode([seeds.CONSTANT, *seeds.linear_models(self._dataset, data)])
        loose = replace(plan, relaxation=IN_ALL_TERMS, rounding_threshold=plan.prune_threshold)
        power_law = evaluator.fit(encode([seeds.power_law(self._dataset, data)]), data, loose).population
        as_given, loosened = seeds.fitted_starts(self._common, data)
        return as_given + loosened + evaluator.fit(plain, data, plan).population + power_law

    def searcher(self, view: IslandContext) -> Searcher:
        return FormulaSearcher(self._common, view)

    def well_formed(self, genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        return well_formed(genomes.view(Genome.dtype).reshape(-1), len(self._dataset.axes))

    def solved(self, champions: Population, quiet: int) -> bool:
        if self._dataset.constant or not self._dataset.inputs:
            return self._dataset.constant
        best, tolerance = genomes_of(champions)[0], self._job.tolerance
        error = math.sqrt(best.loss)
        patience = QUIET_PER_UNIT * (champions.traits["size"][0] - PLAIN_SIZE)
        if tolerance is None and error > NEAR_EXACT:
            patience = max(patience, 0) + QUIET_IF_INEXACT
            if champions.traits["size"][0] > self._dataset.rows:
                return False  # so long a formula can meet the digits of so few rows by luck
        if error > (COARSEST if tolerance is None else tolerance) or quiet < patience:
            return False
        formula = self._formula(best)
        if self._job.max_size and not Judge(self._common, champions[:1]).candidates(hurried=False):
            return False  # even with tidy constants, it is too long
        if tolerance is None:
            tolerance = self._common.precision.of(formula)
        if self._job.loss == "robust" or error > tolerance:
            return error <= tolerance
        unseen = self._common.shuffled[:CHECKED_ROWS]
        return self._dataset.error(formula, unseen) <= tolerance * self._dataset.deviation

    def highlight(self, champions: Population) -> Highlight:
        best = genomes_of(champions)[0]
        return Highlight(
            text=to_text(self._formula(best), SHORT), error=math.sqrt(best.loss) * self._dataset.deviation
        )

    def conclude(self, closing: SearchOutcome) -> Findings:
        constant = self._common.evaluator().fit(
            encode([seeds.CONSTANT]), self._common.data(), self._common.plan
        )
        return conclude(self._common, closing.champions + constant.population, closing.stop)

    def _formula(self, genome: Genome) -> Expression:
        return printable(genome, self._dataset, {}, self._job) or ZERO
