"""The job's common view: the training rows and the costs by which formulas from all islands are compared."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.formula.data import noise_models, screening, validation
from skerry_agents.problems.formula.data.dataset import Dataset, known_rows
from skerry_agents.problems.formula.data.precision import MARGIN, Precision
from skerry_agents.problems.formula.data.view import View
from skerry_agents.problems.formula.evaluation.evaluator import Evaluator, genomes_of
from skerry_agents.problems.formula.genome.genes import COLUMN, MAX_GENES, Genomes
from skerry_shared.data.category import Rows
from skerry_shared.data.norms import root_mean_square
from skerry_shared.data.table import Table
from skerry_shared.evolution.population import Population
from skerry_shared.models.formula import inputs
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective
from skerry_shared.regression.objectives import objectives_for

COMMON_ROWS = 1024
COMMON_GROUPS = 8
MOST_CELLS = 1_000_000  # in one view of the data
SURVEY_ROWS = 256  # enough to tell the kind of error
LAW_LOSS = 1e-3  # no look-up table fits so well, so a formula that does may compute with a label
NOISE = "noise"  # the metric that says under which of the `objectives` a chromosome was scored


class Columns(NamedTuple):
    """What the screening made of the inputs."""

    searched: list[str]
    labels: list[str]
    too_sparse: list[str]


class CommonView:
    def __init__(self, job: FormulaJob, table: Table) -> None:
        self.job = job
        self.indicators = inputs.indicators_for(table, job.features or ())
        self.features = inputs.input_names(job.features or (), self.indicators)
        weights = _prior_weights(job, table)
        alike = table.only([name for name in table.columns if name != job.weights], table.categories)
        order = validation.shuffled(alike, job.targets[0], weights)
        self.table = inputs.with_indicators(table, self.indicators)
        self._drawn, drawn = order.rows, self.table.take(order.rows)
        groups = drawn.categories[job.group].codes if job.group else None
        self.held_out_by = job.held_out_by if job.held_out_by in drawn.columns else None
        held, self.unseen_below = self._split(drawn, order.places, groups)
        self.columns = self._screened(drawn.take(~held))
        if self.columns.labels and not (job.resumed or job.group) and held.any():
            finest = max(self.columns.labels, key=lambda name: len(np.unique(drawn.columns[name])))
            whole, bound = validation.held_out(validation.places_of(drawn.columns[finest]), job.unseen_below)
            if 2 * whole.sum() >= held.sum():  # or else the groups are too large to spare
                self.held_out_by, held, self.unseen_below = finest, whole, bound
        complete = known_rows(drawn, self.columns.searched)
        self.dataset = Dataset(
            job,
            drawn if complete.all() else drawn.take(complete),
            None if order.weights is None else order.weights[complete],
            self.columns.searched,
            self.columns.labels,
        )
        self.distinct = self.dataset.over(drawn, order.weights)  # with the rows that have gaps
        self.whole = self.dataset.over(self.table, weights)  # as the user gave it
        self.held_out = np.flatnonzero(held[complete])[: validation.MOST_HELD_OUT]
        self.training = np.flatnonzero(~held[complete])

        self.precision = Precision(self.dataset)
        self.kinds = objectives_for(
            job.loss, self.distinct.target, sigma=bool(job.sigma), logit=True, define=job.define
        )
        self.objectives = noise_models.with_shapes(self.kinds, self.dataset.target)
        self._probes = self.dataset.probes(np.random.default_rng(job.seed))
        self.view = cache(self._view)

    def evaluator(self, stop: Flag | None = None, dataset: Dataset | None = None) -> Evaluator:
        stop = np.zeros(1, np.uint8) if stop is None else stop
        return Evaluator(self.job, dataset or self.dataset, self._probes, stop)

    def affordable(self, rows: int) -> int:
        """So many rows, or fewer if the table is very wide."""
        return min(rows, MOST_CELLS // (len(self.dataset.axes) + 2))

    def training_view(self, objective: Objective, most_rows: int, most_groups: int = COMMON_GROUPS) -> View:
        blocks = self.dataset.by_group(self.training)[:most_groups]
        each = self.affordable(most_rows) // len(blocks)
        blocks = [rows[:each] for rows in blocks if 2 * len(rows) >= min(len(blocks[0]), each)]
        return View(self.dataset, blocks, objective, self.precision)

    def scored(self, evaluator: Evaluator, genomes: Genomes, noise: int, **changes: float) -> Population:
        """The genomes, fitted in place under one of the `objectives`."""
        view = self.view(noise)
        population = view.fit(evaluator, genomes, **changes).population
        population.cost[:] += noise_models.price(view.objective, self.kinds[0]) / len(view.rows)
        population.cost[self.uses_labels(genomes) & (genomes["loss"] > LAW_LOSS)] = np.inf
        return Population(population.traits, population.genomes, {NOISE: np.full(len(genomes), float(noise))})

    def likeliest_noise(self, evaluator: Evaluator, population: Population) -> int:
        """The place among the `objectives` that best describes the residuals of the cheapest chromosome."""
        best = population[np.argmin(population.cost, keepdims=True)]
        if len(self.objectives) == 1 or best.cost[0] == np.inf:
            return self.noise_of(best)
        view = self.view(self.noise_of(best))
        y, f, w = self.observed(view, view.predictions(evaluator, genomes_of(best)), SURVEY_ROWS)
        lengths = [
            noise_models.description_length(objective, y, f, w, self.job.loss != "auto")
            + noise_models.price(objective, self.kinds[0]) / len(y)
            for objective in self.objectives
        ]
        return int(np.argmin(lengths))

    def observed(self, view: View, values: Floats, most: int) -> tuple[Floats, Floats, Floats]:
        """Targets, predictions and weights of some rows. No prediction is nearer than the digits can show.

        Where the rounding of the largest rows hides all else, the errors are taken to be the rounding itself.
        That leads to the kind of error under which the small rows count.
        """
        chosen = slice(None, None, len(values) // most or 1)
        y, w = self.dataset.target[view.rows[chosen]], self.dataset.prior(view.rows[chosen])
        with np.errstate(all="ignore"):
            misses, rounding = values[chosen] - y, self.precision.rounding(y)
            hidden = root_mean_square(misses) < MARGIN * root_mean_square(rounding)
            return y, y + np.copysign(rounding if hidden else np.maximum(np.abs(misses), rounding), misses), w

    def noise_of(self, population: Population) -> int:
        """Under which objective the first chromosome was scored."""
        place = population.metric(NOISE)[0]
        return int(place) if 0 <= place < len(self.objectives) else 0

    def uses_labels(self, genomes: Genomes) -> NDArray[np.bool_]:
        genes = genomes["genes"]
        used = (genes["kind"] == COLUMN) & (np.arange(MAX_GENES) < genomes["length"][:, None])
        return np.asarray(
            (used & (genes["column"] >= self.dataset.inputs)).any(axis=1) & bool(self.columns.labels)
        )

    def sample(self, names: Sequence[str], most: int) -> Table:
        """Some rows that are complete in these columns, with any group's labels, in the table's own order."""
        words = [name for name in names if name in self.indicators] + [self.job.group or ""] * bool(
            self.job.group
        )
        table = self.table.only([name for name in names if name not in words], words)
        if table.rows > most:
            table = table.take(np.sort(self._drawn[:most]))
        return table.complete_rows()

    def _view(self, noise: int) -> View:
        return self.training_view(self.objectives[noise], COMMON_ROWS)

    def _split(self, drawn: Table, places: Floats, groups: Rows | None) -> tuple[NDArray[np.bool_], float]:
        if self.held_out_by:
            places = validation.places_of(drawn.columns[self.held_out_by])
        lost = self.job.held_out_by and not self.held_out_by  # so there is no telling which rows were seen
        return validation.held_out(places, 0.0 if lost else self.job.unseen_below, groups)

    def _screened(self, training: Table) -> Columns:
        job, target = self.job, training.columns[self.job.targets[0]]
        started = {name for start in job.starts for name in start.names()}
        columns = {name: training.columns[name] for name in self.features}
        optional = [name for name, feature in self.features.items() if feature in job.optional]
        optional = [name for name in optional if name not in started]
        kept = screening.worth_their_gaps(columns, target, optional)
        searched = [name for name in columns if name in kept or name not in optional]
        labels = job.labels
        if labels is None:
            rows = np.flatnonzero(known_rows(training, searched))[: screening.SCREENED_ROWS]
            labels = screening.numbered_labels({name: columns[name][rows] for name in searched}, target[rows])
            labels = [name for name in labels if job.resumed or name not in started]
        return Columns(searched, labels, [name for name in columns if name not in searched])


def _prior_weights(job: FormulaJob, table: Table) -> Floats | None:
    if job.sigma:
        return np.asarray(table.columns[job.sigma] ** -2.0)
    return table.columns[job.weights] if job.weights else None
