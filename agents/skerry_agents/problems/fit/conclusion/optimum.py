"""From the champions to one definite optimum for each group, with the others that are as good."""

from typing import NamedTuple

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.fit.conclusion.equivalents import MOST_SWAPPED, Symmetries, alike
from skerry_agents.problems.fit.conclusion.groups import GroupSearch
from skerry_agents.problems.fit.conclusion.jacobian import Scoring
from skerry_agents.problems.fit.conclusion.losses import likeliest
from skerry_agents.problems.fit.context import FitContext
from skerry_agents.problems.fit.local_fit import FINE, NEVER, NONE, ROUGH, UTMOST, Effort, LocalFitter
from skerry_agents.problems.fit.sample import Sample
from skerry_agents.problems.fit.search.initial_values import initial_values
from skerry_agents.regression.inference.identifiability import pinned
from skerry_agents.regression.inference.shared_parameters import fit_jointly
from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective

NEGLIGIBLE, LAST_DIGIT = 1e-4, 1e-18  # squared steps, in standard errors
MULTISTARTS, MULTISTART_ROWS = 64, 1024  # in search of other optima, on tables of up to so many rows
SCALE_ROUNDS = 3  # of fitting the errors and the model in turn


class Optimum(NamedTuple):
    genes: Floats  # a row for each group
    objective: Objective  # at its likeliest scale
    scoring: Scoring
    sample: Sample  # on which it is the optimum: all of the data, unless time ran out
    equivalents: list[Floats]  # each like `genes`, with NaN for a group that has no such equivalent


def optimum_of(context: FitContext, equals: Floats, labels: tuple[str, ...], stop: Flag) -> Optimum:
    """`equals` are the champions that share the lowest cost."""
    model, data, objective = context.model, context.model.data, context.objective
    optima = _equal_optima(context, equals, stop)
    genes, sample = optima[:1], context.common
    if labels:
        genes, sample = GroupSearch(context, stop).fits(optima[0], labels), data
    objectives = model.job.objectives(data.target)
    if len(objectives) > 1 or objective.reweighted:
        if not labels:  # the likelihoods need a sample that favours no row
            sample = data.thinned(len(sample), np.random.default_rng(0), evenly=True)
        objective, genes, _ = likeliest(model, sample, objectives, genes, stop)

    symmetries = Symmetries(LocalFitter(model, sample, objective, NEVER), genes)
    genes = symmetries.plainest(genes) if labels or objective is not context.objective else genes
    if sample is not data and not stop[0]:
        thorough = genes.copy()
        costs = LocalFitter(model, data, objective, stop).improve(
            thorough, Effort(FINE.iterations, 100 * NEGLIGIBLE / len(data))
        )
        genes, sample = (
            (thorough if np.isfinite(costs[0]) else genes, data) if not stop[0] else (genes, sample)
        )

    gain = (LAST_DIGIT if len(data) <= len(context.common) else NEGLIGIBLE) / data.counts.max()
    for _ in range(SCALE_ROUNDS if objective.reweighted else 1):
        objective = objective.fitted(sample.target, model.values(genes, sample), model.prior_weights(sample))
        scoring = Scoring(model, sample, objective)
        scoring.dither(genes)
        fit = fit_jointly(scoring.regression, scoring.points(genes), stop, gain)
        genes = scoring.genes(fit.points)
    genes = scoring.genes(
        pinned(scoring.regression, fit, scoring.points(model.structure.guess[None])[0], stop)
    )

    others = [] if stop[0] else symmetries.orbit(genes, LocalFitter(model, sample, objective, stop))
    for other in optima[1:] if not labels and objective.name == context.objective.name else ():
        if not alike(other, np.vstack([optima[0], genes, *others])).any():
            others.append(other[None])
    return Optimum(genes, objective, scoring, sample, others)


def _equal_optima(context: FitContext, equals: Floats, stop: Flag) -> Floats:
    """The best fits, plainest first. A small model gets a multistart of a fixed seed, to find any more."""
    model, fitter, small = context.model, context.fitter(stop), len(context.whole) <= MULTISTART_ROWS
    optima = equals[: MULTISTARTS if small else 1].copy()
    if small and model.structure.nonlinear and optima.shape[1] <= MOST_SWAPPED and not stop[0]:
        starts = initial_values(model, context.common, MULTISTARTS, np.random.default_rng(0))
        starts = starts[fitter.improve(starts, ROUGH).argsort()[: MULTISTARTS // 4]]
        optima = np.vstack([optima, starts])
    fitter.improve(optima, FINE)
    fitter = context.fitter(NEVER)
    optima = np.vstack([optima[~context.aliases.among(optima)], equals[:1]])
    costs = fitter.improve(optima, NONE)
    optima = optima[costs <= costs.min() + fitter.tie(costs.min())]
    if not stop[0]:
        context.fitter(stop).improve(optima, UTMOST)
    return Symmetries(fitter, optima[:1], sharing=False).plainest_of(optima)
