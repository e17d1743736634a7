"""Tests of whether what a fit leaves over is noise: serial correlation, a periodogram, and lack of fit."""

import math

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import betainc

from skerry_agents.problems.fit.model.lowered import Model
from skerry_agents.problems.fit.sample import Sample
from skerry_agents.problems.fit.search.periodogram import strongest_frequencies
from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective

CORRELATED = 2.5  # standard deviations of the correlation of neighbours in white noise
PERIODIC = 5.0  # by which a peak of the periodogram tops the highest to be expected of white noise
CLEAR = 2.0  # the strength of a pattern that is beyond doubt
FEW_ROWS = 60  # these can hardly show a clear correlation, so a polynomial is tried on their residuals
UNLIKELY = 1e-3


def pattern(model: Model, sample: Sample, objective: Objective, genes: Floats) -> float:
    """Over 1 if neighbouring rows miss alike, or if the misses of a model with waves have a period."""
    misses = model.residuals(genes, sample) * np.sqrt(sample.weights)
    if objective.reweighted:
        rows = sample.target, model.values(genes, sample), model.prior_weights(sample)
        misses = np.nan_to_num(np.prod(objective.fitted(*rows).working(*rows), axis=0))
    products = misses[1:] * misses[:-1]
    strength = float(products.sum() / (math.sqrt(products @ products) or 1)) / CORRELATED
    if len(sample.starts) > 1:
        return strength
    if model.structure.waves:
        _, power = strongest_frequencies(next(iter(sample.inputs.values())), misses)
        strength = max(strength, (float(power.max()) - math.log(len(sample))) / PERIODIC)
    if len(sample) <= FEW_ROWS and strength > 0.5 and _lack_of_fit(misses, genes.size) < UNLIKELY:
        return max(strength, CLEAR)
    return strength


def _lack_of_fit(misses: Floats, parameters: int) -> float:
    """The p-value of an F-test of a polynomial in the order of the rows, a little freer than the model."""
    terms = parameters + 2
    if (freedom := len(misses) - terms - parameters) < 2:
        return 1.0
    basis = np.linalg.qr(legvander(np.linspace(-1, 1, len(misses)), terms - 1))[0]
    left = 1 - np.square(misses @ basis).sum() / (misses @ misses)
    return float(betainc(freedom / 2, terms / 2, max(left, 0)))
