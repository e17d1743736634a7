"""Symbolic regression by genetic programming, as the island engine sees it."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import IslandContext, Problem, Searcher, SearchOutcome, SearchProblem
from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.data.precision import COARSEST
from skerry_agents.problems.formula.data.view import FLOAT_LOSS
from skerry_agents.problems.formula.evaluation.evaluator import genomes_of
from skerry_agents.problems.formula.genome.decoding import printable
from skerry_agents.problems.formula.genome.encoding import encode, well_formed
from skerry_agents.problems.formula.genome.genes import GROUP, Genome
from skerry_agents.problems.formula.islands.initial_solutions import CONSTANT, first_population
from skerry_agents.problems.formula.islands.roles import ROLES, TEMPLATE_ROLES, FormulaConfig
from skerry_agents.problems.formula.islands.searcher import FormulaSearcher
from skerry_agents.problems.formula.islands.semantic_backpropagation import genes_of
from skerry_agents.problems.formula.selection.conclusion import findings_of, is_solution
from skerry_agents.problems.formula.selection.pareto_front import Selection
from skerry_agents.problems.formula.selection.refitting import Refitter
from skerry_agents.problems.formula.several_targets import SeveralTargets
from skerry_agents.problems.formula.variables.substitution import Substitutions
from skerry_shared.data.table import Table
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.expression.printing import SHORT, to_text
from skerry_shared.expression.tree import ZERO
from skerry_shared.models.formula.findings import FormulaFindings
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.protocol.results import Highlight

PLAIN_SIZE, PLAIN_WITH_FUNCTIONS = 9, 7  # an exact formula of this complexity is not worth shortening
QUIET_PER_UNIT = 1.5  # generations spent on shortening, for each unit beyond
QUIET_IF_INEXACT = 30  # more, in case the digits hide a better one
MOST_EXACT = 4  # champions that are tried against the digits
LUCK = 1.2  # how far the error on the common rows may be above that on all


class FormulaProblem(SearchProblem[FormulaJob, FormulaConfig]):
    def __init__(self, job: FormulaJob, table: Table) -> None:
        super().__init__(job, table)
        self._common = CommonView(job, table)
        self._substitutions = Substitutions(self._common.dataset, self._common.training)
        self._solves = lru_cache(maxsize=16)(self._is_solution)

    @classmethod
    def of(cls, job: FormulaJob, table: Table) -> Problem[FormulaJob]:
        return cls(job, table) if job.has_islands else SeveralTargets(job, table)

    @classmethod
    def warm_up_jobs(cls) -> Iterator[FormulaJob]:
        x = np.linspace(0.5, 3, 24)
        yield FormulaJob(data={"x": x, "y": x * np.sin(3 * x) + 2}, target="y", generations=2)

    def roles(self) -> Sequence[Role[FormulaConfig]]:
        return TEMPLATE_ROLES if self.job.template else ROLES

    def initial_solutions(self) -> Population:
        return self._initial[np.arange(len(self._initial))]

    def searcher(self, view: IslandContext[FormulaConfig]) -> Searcher:
        best = self._initial[np.argmin(self._initial.cost, keepdims=True)]
        return FormulaSearcher(self._common, view, self._substitutions, self._common.noise_of(best))

    def well_formed(self, genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        return well_formed(genomes.view(Genome.dtype).reshape(-1), len(self._common.dataset.axes))

    def solved(self, champions: Population, quiet: int) -> bool:
        """Whether the best is a solution, and no shorter one has turned up for a while."""
        best, size, dataset = genomes_of(champions)[0], champions.traits["size"][0], self._common.dataset
        plain = PLAIN_WITH_FUNCTIONS if (genes_of(best)["kind"] > GROUP).any() else PLAIN_SIZE
        patience = QUIET_PER_UNIT * (size - plain)
        if self.job.tolerance is None and best.loss > FLOAT_LOSS:
            patience = max(patience, 0) + QUIET_IF_INEXACT
            if size > dataset.rows:
                return False  # so long a formula can meet the digits of so few rows by luck
        # A series can be shorter than its law, and as exact in all but a few rows.
        tried = (genomes_of(champions)["loss"] <= FLOAT_LOSS) | (np.arange(len(champions)) == 0)
        return quiet >= patience and self._solves(champions[tried][:MOST_EXACT].pack())

    def highlight(self, champions: Population) -> Highlight:
        dataset, view = self._common.dataset, self._common.view(self._common.noise_of(champions))
        formula = view.objective.response(printable(genomes_of(champions)[0], dataset, {}, self.job) or ZERO)
        return Highlight(text=to_text(formula, SHORT), error=dataset.error(formula, view.blocks[0]))

    def conclude(self, outcome: SearchOutcome, /) -> FormulaFindings:
        common, hurried = self._common, bool(outcome.stop[0])
        constant = (
            self._initial if self.job.template else common.scored(common.evaluator(), encode([CONSTANT]), 0)
        )
        return findings_of(Selection.of(common, outcome.champions + constant, hurried), hurried)

    @cached_property
    def _initial(self) -> Population:
        return first_population(self._common)

    def _is_solution(self, packed: bytes) -> bool:
        common, champion = self._common, Population.unpack(packed)
        bound = COARSEST if self.job.tolerance is None else self.job.tolerance
        if not self.highlight(champion).error <= LUCK * bound * common.dataset.deviation:
            return False
        refitter = Refitter(common, common.objectives[common.noise_of(champion)])
        selection = Selection.under(refitter, champion, hurried=False)
        return selection is not None and is_solution(selection)
