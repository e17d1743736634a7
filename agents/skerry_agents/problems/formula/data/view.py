"""Minimum description length: the cost of a formula on some rows, in nats a row, under one kind of error."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.data.precision import COARSEST, MARGIN, Precision
from skerry_agents.problems.formula.evaluation.evaluator import Evaluator, FitSettings, Scored
from skerry_agents.problems.formula.evaluation.workspace import EXACT
from skerry_agents.problems.formula.genome.genes import Genomes
from skerry_agents.regression.solvers.likelihood import lowered_objective
from skerry_agents.regression.tape import GIVEN_WEIGHT
from skerry_shared.data.category import Rows
from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective

NORMAL_ENTROPY = 0.5 * math.log(2 * math.pi * math.e)
EXACT_SHARE = 0.2  # of the rounding error, which an exact fit counts as: a few coarse values are hit by luck
FLOAT_LOSS = 1e-18  # an error of a billionth is as good as none


def nats_per_unit(rows: float, inputs: int) -> float:
    """The price of a unit of complexity: half a constant, or the choice of a column and its power."""
    choice = math.log(1 + inputs)
    return max(0.5 + 0.3 * math.log(rows) + 0.4 * choice, 1.0 + choice)


def fit_groups(
    evaluator: Evaluator, genomes: Genomes, groups: Sequence[Floats], settings: FitSettings, seed: int = 0
) -> Scored:
    """Fit the genomes to the first group's data, in place, and copies to each other's. Average the scores."""
    scored = evaluator.fit(genomes, groups[0], settings, seed)
    if len(groups) > 1:
        as_they_are = replace(settings, relaxation=0, prune_threshold=0.0)
        sound = np.isfinite(scored.population.cost)
        each = [evaluator.fit(genomes[sound], data, as_they_are) for data in groups[1:]]
        shares = np.array([data.shape[1] for data in groups]) / sum(data.shape[1] for data in groups)
        cost, left_out = scored.population.cost, scored.left_out
        cost[sound] = shares @ [cost[sound], *(one.population.cost for one in each)]
        left_out[sound] = shares @ [left_out[sound], *(one.left_out for one in each)]
    return scored


class View:
    """Rows, in one block for each group, with an objective. Its costs compare with those of any objective."""

    def __init__(self, dataset: Dataset, blocks: Sequence[Rows], objective: Objective, precision: Precision):
        self.dataset, self.blocks, self.objective = dataset, blocks, objective
        self.rows = np.concatenate(blocks)
        self._precision = precision
        self._data = [
            dataset.channels(rows, *objective.pilot(dataset.target[rows], dataset.prior(rows)))
            for rows in blocks
        ]
        self._lowered = None
        if objective.reweighted:
            target, prior = dataset.target[self.rows], dataset.prior(self.rows)
            self._lowered = lowered_objective(objective, target, prior, dataset.target_scale)
            self.offset = self._lowered.offset
        else:
            roots = np.concatenate([data[GIVEN_WEIGHT] * math.sqrt(data.shape[1]) for data in self._data])
            self.offset = NORMAL_ENTROPY + math.log(dataset.target_scale) - float(np.log(roots).mean())

    @cached_property
    def settings(self) -> FitSettings:
        price = nats_per_unit(len(self.rows), self.dataset.inputs) / len(self.rows)
        rounding = 0.0 if self.objective.known else self._loss_of_rounding()
        return FitSettings(
            iterations=12,
            gain=1e-4,
            price=price,
            prune_threshold=min(2 * price, 0.5) * (len(self.blocks) == 1),
            resolution=min(max(MARGIN**2 * rounding, FLOAT_LOSS), COARSEST**2),
            least_loss=max(EXACT_SHARE**2 * rounding, EXACT),
            cross_validated=True,
            objective=self._lowered,
        )

    def data(self) -> Floats:
        """The first block. A reweighted fit writes to it, so it gets a copy."""
        return self._data[0].copy() if self.objective.reweighted else self._data[0]

    def fit(self, evaluator: Evaluator, genomes: Genomes, **changes: Any) -> Scored:
        groups = [data.copy() for data in self._data] if self.objective.reweighted else self._data
        scored = fit_groups(evaluator, genomes, groups, replace(self.settings, **changes))
        scored.population.cost[:] += self.offset
        return scored

    def fit_each(self, evaluator: Evaluator, genome: Genomes, **changes: Any) -> Genomes:
        """One genome with the constants of each block. A block too small to fit leaves them as they were."""
        fits, settings = (
            np.repeat(genome, len(self._data)),
            replace(replace(self.settings, **changes), prune_threshold=0.0),
        )
        for block, data in enumerate(self._data):
            if evaluator.fit(own := genome.copy(), data.copy(), settings).population.cost[0] < math.inf:
                fits[block] = own[0]
        return fits

    def predictions(self, evaluator: Evaluator, genomes: Genomes) -> Floats:
        """Of the first of the genomes, which was fitted here, on every row."""
        fits = genomes[:1] if len(self._data) == 1 else self.fit_each(evaluator, genomes[:1])
        values = [
            evaluator.predictions(fits[block : block + 1], data)[0] for block, data in enumerate(self._data)
        ]
        return np.asarray(np.concatenate(values) * self.dataset.target_scale)

    def _loss_of_rounding(self) -> float:
        target, prior = self.dataset.target[self.rows], self.dataset.prior(self.rows)
        missed = target + self._precision.rounding(target)
        cost = float(self.objective.rescaled(target, missed, prior).costs(target, missed, prior).mean())
        return math.exp(2 * min(cost - self.offset, 0.0))
