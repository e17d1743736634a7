"""Initial solutions: a constant, linear models by forward selection, a power law, and the user's formulas."""

from typing import Any, TypeAlias

import numpy as np

from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.data.screening import forward_selection
from skerry_agents.problems.formula.data.view import View
from skerry_agents.problems.formula.evaluation.exponent_rounding import IN_ALL_TERMS
from skerry_agents.problems.formula.genome.encoding import Factor, Term, encode, terms_of
from skerry_agents.problems.formula.genome.genes import COLUMN, Genomes
from skerry_agents.problems.formula.genome.search_space import POSITIVE
from skerry_agents.problems.formula.islands.resummation import closed_forms
from skerry_agents.problems.formula.knowledge.template_solutions import template_solutions
from skerry_agents.regression.tape import FIRST_INPUT, GIVEN_WEIGHT, TARGET
from skerry_shared.errors import InputError
from skerry_shared.evolution.population import Population
from skerry_shared.record import Floats

CONSTANT = (Term(1.0),)
START_ITERATIONS, START_GAIN = 100, 1e-7
MOST_POWERS = 16
MOST_LINEAR = 24

Attempt: TypeAlias = tuple[Genomes, dict[str, Any]]  # with the settings by which they are fitted


def linear_models(dataset: Dataset, data: Floats) -> list[tuple[Term, ...]]:
    """One for each number of columns, with coefficients still to be fitted."""
    with np.errstate(all="ignore"):
        order = forward_selection(
            data[FIRST_INPUT::2][: dataset.inputs], data[TARGET], data[GIVEN_WEIGHT], MOST_LINEAR
        )
    terms = [Term(1.0, (Factor(COLUMN, column=column),)) for column in order]
    return [(*CONSTANT, *terms[:count]) for count in range(1, len(terms) + 1)]


def first_population(common: CommonView) -> Population:
    """All of them, under the plainest kind of error and under the one that the best of them shows."""
    evaluator = common.evaluator()
    closed = closed_forms(common.dataset, common.view(0).data())

    def under(noise: int) -> Population:
        view = common.view(noise)
        plain = encode([CONSTANT, *linear_models(common.dataset, view.data()), *closed])
        if common.job.template:
            plain = template_solutions(common.dataset, np.random.default_rng(common.job.seed))
        solutions = common.scored(evaluator, plain, noise)
        for genomes, changes in (*start_attempts(common, view), power_law_attempt(view)):
            solutions += common.scored(evaluator, genomes, noise, **changes)
        return solutions

    plainest = under(0)
    if common.job.template and plainest.cost.min() == np.inf:
        raise InputError(
            "the template is undefined on some rows, whatever its unknowns; check its logs and roots"
        )
    noise = common.likeliest_noise(evaluator, plainest)
    return plainest + under(noise) if noise else plainest


def start_attempts(common: CommonView, view: View) -> tuple[Attempt, Attempt]:
    """The user's formulas with their coefficients to be fitted, and again with their powers free as well."""
    sums = [terms_of(view.objective.link(start), common.dataset) for start in common.job.starts]
    patient = {"iterations": START_ITERATIONS, "gain": START_GAIN, "optimizer": common.job.optimizer}
    rounded = {"rounding_threshold": 2 * view.settings.price}
    return (encode(sums), patient), (encode(sums, loose=True), patient | rounded)


def power_law_attempt(view: View) -> Attempt:
    changes = {"relaxation": IN_ALL_TERMS, "rounding_threshold": 2 * view.settings.price}
    return encode([power_law(view.dataset, view.data())]), changes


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
