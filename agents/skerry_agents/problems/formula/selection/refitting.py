"""Refit the champions: on the training rows for their scores and forms, and on all for their constants."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from skerry_agents.problems.formula.data.common_view import LAW_LOSS, CommonView
from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.data.view import NORMAL_ENTROPY, View
from skerry_agents.problems.formula.evaluation.evaluator import genomes_of
from skerry_agents.problems.formula.genome.decoding import Decoder, in_own_terms, printable
from skerry_agents.problems.formula.genome.genes import COLUMN, PINNED, Genomes
from skerry_agents.problems.formula.islands.initial_solutions import power_law_attempt
from skerry_agents.problems.formula.islands.semantic_backpropagation import columns_in, genes_of
from skerry_agents.problems.formula.selection.aliasing import is_aliased
from skerry_agents.problems.formula.selection.constant_snapping import Snapped, snapped
from skerry_agents.problems.formula.selection.groups import common_form
from skerry_shared.data.category import Rows
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import fittest, on_front
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.rewriting.simplification import simplify
from skerry_shared.expression.tree import Expression, Number
from skerry_shared.models.formula.inputs import GroupConstants
from skerry_shared.models.formula.knowledge.options import KnowledgeFindings
from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective

SELECTION_ROWS, SELECTION_GROUPS = 4096, 32
MANY_GROUPS = 256
SCORING_ROWS = 20_000  # for the errors of all but the pick
CONTENDERS = 16  # of the cheapest champions, besides the front
SNAPPING_REACH = 12.0  # nats that plain constants can make up: only a formula this near can overtake the best
THOROUGH: dict[str, Any] = {"iterations": 30, "gain": 1e-9, "prune_threshold": 0.0}
FAITHFUL = 1e-6  # of the target's size; a printed formula that is further from its genome has overflowed


@dataclass(frozen=True)
class Model:
    """A formula on the scale of the link, and each group's values for its named constants."""

    formula: Expression
    constants: GroupConstants = field(default_factory=dict)
    own_terms: KnowledgeFindings = field(default_factory=KnowledgeFindings)

    def response(self, objective: Objective) -> Expression:
        """What it predicts of the target."""
        formula = objective.response(self.formula)
        return formula if formula.names() else Number(float(evaluate(formula, {}, 1)[0]))

    def on(self, dataset: Dataset) -> Dataset:
        """The rows that have all its inputs."""
        dataset = dataset.with_constants(self.constants)
        return dataset.complete_in(self.formula.names()) if dataset.job.optional else dataset


@dataclass(frozen=True)
class Candidate:
    model: Model  # fitted to all rows
    error: float = math.inf
    held_out_error: float = math.inf
    trained: Floats = field(default_factory=lambda: np.zeros(0))  # its values on the training rows alone
    misfit: float = math.inf  # the cost for each training row, less the price of complexity
    left_out: float = math.inf  # the leave-one-out cost for each
    optimism: float = 1.0  # how many times the loss grows when each row is left out
    complexity: int = 0
    saving: float = 0.0  # nats, from plain constants
    score: float = math.inf
    genomes: Genomes | None = None  # just one; none for a formula that the search did not find

    @property
    def loss(self) -> float:
        """Where a constant has about 1."""
        return math.inf if self.genomes is None else float(self.genomes[0].loss)


class Refitter:
    def __init__(self, common: CommonView, objective: Objective) -> None:
        self.common, self.objective = common, objective
        self.view = common.training_view(objective, SELECTION_ROWS, SELECTION_GROUPS)
        self.evaluator = common.evaluator()
        self._larger_view = cache(self._view_of)

    def candidates(self, champions: Population, hurried: bool) -> list[Candidate]:
        """The front and the cheapest, as far as they keep to the size limit and survive being printed."""
        view, champions = self.view, fittest(champions, len(champions))
        cheapest = np.arange(len(champions)) < (2 if hurried else CONTENDERS)
        genomes = genomes_of(champions[on_front(champions.traits) | cheapest]).copy()
        genes = genomes["genes"]
        indicators = [column for column, axis in enumerate(view.dataset.axes) if axis.is_indicator]
        raised = (genes["kind"] == COLUMN) & np.isin(genes["column"], indicators)
        genes["value"][raised], genes["state"][raised] = 1.0, PINNED
        scored = view.fit(self.evaluator, genomes)
        population, left_out = scored.population, scored.left_out
        if self.objective.reweighted and not hurried:  # other weights had set the champions' exponents
            power_law, changes = power_law_attempt(view)
            extra = view.fit(self.evaluator, power_law, **changes)
            population, left_out = population + extra.population, np.append(left_out, extra.left_out)
        population.traits["parent"] = np.arange(len(population))
        ranked = fittest(population[self._are_laws(genomes_of(population))], len(population))
        near = ranked.cost < ranked.cost.min(initial=np.inf) + SNAPPING_REACH / len(view.rows)

        rows, found = np.flatnonzero(on_front(ranked.traits) | near), []
        if view.dataset.groups and len(view.dataset.groups.labels) > MANY_GROUPS and len(rows):
            rows = np.union1d(rows[:2], [ranked.traits["size"].argmin()])  # each is fitted to every group
        for row in rows:
            traits, genomes = ranked.traits[row], genomes_of(ranked[row : row + 1])
            loss = max(float(left_out[traits["parent"]]), view.settings.least_loss)
            candidate = Candidate(
                Model(Expression()),
                misfit=self._with_known_scale(float(traits["cost"] - view.settings.price * traits["size"])),
                left_out=self._with_known_scale(view.offset + 0.5 * math.log(loss)),
                optimism=loss / max(genomes[0].loss, view.settings.least_loss),
                complexity=int(traits["size"]),
                genomes=genomes,
            )
            found.append(self.finished(candidate, SELECTION_ROWS, snap=not (hurried and row)))
        return [candidate for candidate in found if candidate.error < math.inf]

    def finished(self, candidate: Candidate, most_rows: int, snap: bool = True) -> Candidate:
        """With its form settled on the training rows, tested on the others, and then fitted to both."""
        common, genomes = self.common, candidate.genomes
        assert genomes is not None
        small = not common.job.group and most_rows <= SELECTION_ROWS
        training = self.view if small else self._larger_view(None, most_rows)
        forms = [Snapped(genomes)]
        if snap and genomes[0].length > 1 and not common.job.group:
            settings = replace(training.settings, **THOROUGH)
            forms.insert(0, snapped(genomes, self.evaluator, common.dataset, training.data(), settings))
        for form in forms:
            if (trained := self._model(form, training)) is None:
                continue
            used = (common.dataset.axes[column].name for column in columns_in(genes_of(genomes[0])))
            gappy = frozenset(name for name in used if common.features[name] in common.job.optional)
            model = trained
            if len(common.held_out) or common.job.optional:
                model = self._model(form, self._larger_view(gappy, most_rows), refit=True) or trained
            saving = form.saving if form.genomes[0].loss > training.settings.resolution else 0.0
            return self.measured(replace(candidate, model=model, saving=saving), trained)
        return replace(candidate, error=math.inf)

    def measured(self, candidate: Candidate, trained: Model) -> Candidate:
        """With its errors. `trained` is its model before the held-out rows had a say in the constants."""
        common = self.common
        error = self.error(candidate.model, common.distinct, slice(SCORING_ROWS))
        held_out = error * math.sqrt(candidate.optimism)
        if len(common.held_out):
            held_out = self.error(trained, common.dataset, common.held_out)
        values = trained.on(common.dataset).values(trained.formula, self.view.rows)
        return replace(candidate, error=error, held_out_error=held_out, trained=values)

    def error(self, model: Model, dataset: Dataset, rows: Rows | slice = slice(None)) -> float:
        return model.on(dataset).error(model.response(self.objective), rows)

    def meets_the_digits(self, model: Model) -> bool:
        return self.common.precision.agrees(model.response(self.objective), model.on(self.common.whole))

    def _are_laws(self, genomes: Genomes) -> np.typing.NDArray[np.bool_]:
        """Which are precise, or else no look-up table."""
        dataset, laws = self.common.dataset, genomes["loss"] <= LAW_LOSS
        columns = {axis.name: dataset.table[axis.name][self.view.rows] for axis in dataset.axes}
        for row in np.flatnonzero(~laws & ~self.common.uses_labels(genomes) & (genomes["loss"] < math.inf)):
            with suppress(ArithmeticError, ValueError):
                laws[row] = not is_aliased(Decoder(genomes[row], dataset, shrunk=True).formula({}), columns)
        return np.asarray(laws)

    def _with_known_scale(self, cost: float) -> float:
        """Absolute sigmas give no credit for a smaller scale, so the cost is then half of chi-squared."""
        if not self.common.job.sigma or self.objective.reweighted:
            return cost
        expected = NORMAL_ENTROPY - 0.5 * float(np.log(self.common.dataset.prior(self.view.rows)).mean())
        return cost if cost > expected else expected + 0.5 * math.expm1(2 * (cost - expected))

    def _view_of(self, gappy: frozenset[str] | None, most_rows: int) -> View:
        """The training rows of every group or, for a formula with `gappy` inputs, all that it can use."""
        common = self.common
        dataset = common.dataset if gappy is None else common.distinct.complete_in(gappy)
        blocks = dataset.by_group(common.training if gappy is None else np.arange(dataset.rows))
        most = common.affordable(most_rows + len(common.held_out))
        return View(dataset, [rows[:most] for rows in blocks], self.objective, common.precision)

    def _model(self, form: Snapped, view: View, refit: bool = False) -> Model | None:
        job = self.common.job
        model = self._group_model(form.genomes, view) if job.group else self._printed(form, view, refit)
        too_long = model and model.response(self.objective).size > (job.max_size or math.inf)
        return None if too_long else model

    def _printed(self, form: Snapped, view: View, refit: bool) -> Model | None:
        dataset = self.common.dataset
        genomes = view.fit_each(self.evaluator, form.genomes, **THOROUGH) if refit else form.genomes
        if (formula := printable(genomes[0], dataset, form.exact, self.common.job)) is None:
            return None
        meant, printed = view.predictions(self.evaluator, genomes), view.dataset.values(formula, view.rows)
        slack = (FAITHFUL + math.sqrt(genomes[0].loss)) * dataset.deviation
        model = Model(formula, own_terms=in_own_terms(genomes[0], dataset, form.exact))
        return model if np.allclose(printed, meant, rtol=FAITHFUL, atol=slack) else None

    def _group_model(self, genomes: Genomes, view: View) -> Model | None:
        """Every group starts from the same constants, and again from their median, so all take one branch."""
        dataset = view.dataset
        assert dataset.groups is not None
        fits = view.fit_each(self.evaluator, genomes, **THOROUGH)
        typical = genomes.copy()
        typical["genes"]["value"] = np.median(fits["genes"]["value"], axis=0)
        again = view.fit_each(self.evaluator, typical, **THOROUGH)
        better = again["loss"] < fits["loss"]
        fits[better] = again[better]
        own = {
            dataset.groups.labels[dataset.groups.codes[rows[0]]]: fit
            for rows, fit in zip(view.blocks, fits, strict=True)
        }
        labels = self.common.table.categories[self.common.job.group or ""].labels
        with suppress(ArithmeticError, ValueError):
            formulas = {label: Decoder(own.get(label, typical[0]), dataset).formula({}) for label in labels}
            form, constants = common_form(formulas, self.common.table.names)
            return Model(simplify(form), constants)
        return None
