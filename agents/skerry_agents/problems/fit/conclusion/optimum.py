"""From the champions to one definite optimum for each group, with the others that are as good."""

import math
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.fit.conclusion.equivalents import MOST_SWAPPED, Symmetries
from skerry_agents.problems.fit.conclusion.groups import GroupSearch
from skerry_agents.problems.fit.conclusion.jacobian import Scoring
from skerry_agents.problems.fit.conclusion.losses import likeliest
from skerry_agents.problems.fit.context import COMMON_ROWS, FitContext
from skerry_agents.problems.fit.local_fit import FINE, UTMOST, Effort, LocalFitter
from skerry_agents.problems.fit.model.lowered import Model
from skerry_agents.problems.fit.sample import Sample
from skerry_agents.problems.fit.search.initial_values import initial_values
from skerry_agents.regression.inference.identifiability import pinned
from skerry_agents.regression.inference.shared_parameters import fit_jointly
from skerry_shared.data.norms import root_mean_square
from skerry_shared.errors import InputError
from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective

NEGLIGIBLE, LAST_DIGIT = 1e-4, 1e-18  # squared steps, in standard errors
EXACT = 1e-8  # of the spread: below this error, any pattern is rounding
MULTISTARTS, MULTISTART_ROWS = 64, 1024  # in search of other optima, and the rows that they are drawn from
SCALE_ROUNDS, SETTLED = 12, 1e-5  # of fitting the errors and the model in turn, until the scale stays


class Optimum(NamedTuple):
    genes: Floats  # a row for each group
    objective: Objective  # at its likeliest scale
    scoring: Scoring
    sample: Sample  # on which it is the optimum: all of the data, unless time ran out
    equivalents: list[Floats]  # each like `genes`, with NaN for a group that has no such equivalent
    curve: Floats  # on all of the data
    error: float
    exact: bool


def optimum_of(context: FitContext, equals: Floats, labels: tuple[str, ...], stop: Flag) -> Optimum:
    """`equals` are the champions that share the lowest cost."""
    model, data, objective = context.model, context.model.data, context.objective
    genes, sample = _improved(context.fitter(stop), equals[:1], UTMOST), context.common
    if labels:
        genes, sample = GroupSearch(context, stop).fits(genes[0], labels), data
    objectives = model.job.objectives(data.target)
    if len(objectives) > 1 or objective.reweighted:
        if not labels:  # the likelihoods need a sample that favours no row
            sample = data.excerpt(COMMON_ROWS)
        objective, genes, _ = likeliest(model, sample, objectives, genes, stop, jointly=True)

    symmetries, strays = Symmetries(model, objective, genes), genes[:0]
    if labels:
        genes = symmetries.plainest(genes)
    else:
        optima = symmetries.plainest_of(genes, _starts(context, equals, stop), context.aliases)
        genes, strays = optima[:1], optima[1:]
    if sample is not data and not stop[0]:
        effort = Effort(FINE.iterations, 100 * NEGLIGIBLE / len(data))
        thorough = _improved(LocalFitter(model, data, objective, stop), genes, effort)
        genes, sample = (genes, sample) if stop[0] else (thorough, data)
    genes, objective, scoring = _finished(model, sample, objective, genes, stop)

    curve = model.values(genes, data)
    if not np.isfinite(error := root_mean_square(data.target - curve, data.weights)):
        raise InputError("the fitted model is undefined on a few rows; leave them out, or set bounds")
    scoring.calibrate(genes)
    others = Symmetries(model, objective, genes).orbit(genes, strays)
    return Optimum(genes, objective, scoring, sample, others, curve, error, error <= EXACT * model.spread)


def _improved(fitter: LocalFitter, genes: Floats, effort: Effort) -> Floats:
    improved = genes.copy()
    return improved if np.isfinite(fitter.improve(improved, effort)[0]) else genes


def _finished(
    model: Model, sample: Sample, objective: Objective, genes: Floats, stop: Flag
) -> tuple[Floats, Objective, Scoring]:
    """With the digits that normal equations lose, and with redundant parameters at plain values."""
    gain = (LAST_DIGIT if len(model.data) <= COMMON_ROWS else NEGLIGIBLE) / model.data.counts.max()
    scale = math.inf
    for _ in range(SCALE_ROUNDS if objective.reweighted else 1):
        objective = objective.fitted(sample.target, model.values(genes, sample), model.prior_weights(sample))
        scoring = Scoring(model, sample, objective)
        scoring.dither(genes)
        fit = fit_jointly(scoring.regression, scoring.points(genes), stop, gain)
        genes = scoring.genes(fit.points)
        if math.isclose(objective.scale, scale, rel_tol=SETTLED):
            break
        scale = objective.scale
    guess = scoring.points(model.structure.guess[None])[0]
    return scoring.genes(pinned(scoring.regression, fit, guess, stop)), objective, scoring


def _starts(context: FitContext, equals: Floats, stop: Flag) -> Floats:
    """Where other optima may lie. A small model gets draws of a fixed seed, for one answer at any other."""
    if stop[0] or not context.model.structure.nonlinear or equals.shape[1] > MOST_SWAPPED:
        return equals[:MULTISTARTS]
    sample = context.model.data.excerpt(MULTISTART_ROWS)
    return np.vstack(
        [equals[:MULTISTARTS], initial_values(context.model, sample, MULTISTARTS, np.random.default_rng(0))]
    )
