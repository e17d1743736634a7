"""Where a search starts: a constant, a power law, linear models, and the user's formulas."""

from dataclasses import replace

import numpy as np

from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.evaluation.workspace import POSITIVE
from skerry_agents.problems.formula.genome.encoding import Factor, Term, encode, terms_of
from skerry_agents.problems.formula.genome.genes import COLUMN
from skerry_agents.regression.tape import FIRST_INPUT, GIVEN_WEIGHT, TARGET
from skerry_shared.evolution.population import Population
from skerry_shared.record import Floats

CONSTANT = (Term(1.0),)
START_ITERATIONS, START_GAIN = 100, 1e-7
MOST_POWERS = 16
MOST_LINEAR = 24
NEW_DIRECTION = 1e-12  # the least share of a column that those before it must leave unexplained


def forward_selection(columns: Floats, target: Floats, weights: Floats, most: int) -> list[int]:
    """Columns in order: each explains most of what a constant and those before it leave of the target."""
    unit = weights / np.linalg.norm(weights)
    columns, residual = np.nan_to_num(columns * weights), target * weights
    whole = np.einsum("ij,ij->i", columns, columns)
    chosen: list[int] = []
    for _ in range(min(most, len(columns), len(target) - 2)):
        columns -= np.outer(columns @ unit, unit)
        residual = residual - unit * (residual @ unit)
        novel = np.einsum("ij,ij->i", columns, columns)
        gains = np.divide(
            (columns @ residual) ** 2, novel, np.zeros(len(novel)), where=novel > NEW_DIRECTION * whole
        )
        if not gains.max() > 0:
            break
        chosen.append(int(gains.argmax()))
        unit = columns[chosen[-1]] / np.sqrt(novel[chosen[-1]])
    return chosen


def linear_models(dataset: Dataset, data: Floats) -> list[tuple[Term, ...]]:
    """One for each number of columns, with coefficients still to be fitted."""
    with np.errstate(all="ignore"):
        order = forward_selection(
            data[FIRST_INPUT::2][: dataset.inputs], data[TARGET], data[GIVEN_WEIGHT], MOST_LINEAR
        )
    terms = [Term(1.0, (Factor(COLUMN, column=column),)) for column in order]
    return [(*CONSTANT, *terms[:count]) for count in range(1, len(terms) + 1)]


def fitted_starts(common: CommonView, data: Floats) -> tuple[Population, Population]:
    """The user's formulas with their coefficients fitted, and again with their powers free as well."""
    evaluator, plan = common.evaluator(), common.plan_for(data.shape[1])
    plan = replace(plan, iterations=START_ITERATIONS, gain=START_GAIN, optimizer=common.job.optimizer)
    sums = [terms_of(start, common.dataset) for start in common.job.starts]
    as_given = evaluator.fit(encode(sums), data, plan)
    loosened = evaluator.fit(
        encode(sums, loose=True), data, replace(plan, rounding_threshold=plan.prune_threshold)
    )
    return as_given.population, loosened.population


def power_law(dataset: Dataset, data: Floats) -> tuple[Term, ...]:
    """The product of powers that fits the logarithm of the target's magnitude."""
    magnitude = np.abs(data[TARGET])
    weights = magnitude * data[GIVEN_WEIGHT]
    usable = np.flatnonzero(dataset.columns["domain"][: dataset.inputs] == POSITIVE)
    if not len(usable) or not weights.any():
        return CONSTANT
    logarithms, target = data[FIRST_INPUT + 1 :: 2], np.log(magnitude + 1e-300)
    if len(usable) > min(MOST_POWERS, len(target) - 2):
        usable = usable[forward_selection(logarithms[usable], target, weights, MOST_POWERS)]
    design = np.vstack([logarithms[usable], np.ones(len(target))]) * weights
    exponents = np.linalg.lstsq(design.T, target * weights)[0][:-1].clip(-8, 8)
    return (Term(1.0, tuple(map(Factor, [COLUMN] * len(usable), exponents.tolist(), usable.tolist()))),)
