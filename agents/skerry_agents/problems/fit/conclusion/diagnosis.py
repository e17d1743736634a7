"""Regression diagnostics: whether a fit may be called a solution, and the remarks that say why not."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.fit.conclusion.losses import advice
from skerry_agents.problems.fit.conclusion.optimum import Optimum
from skerry_agents.problems.fit.conclusion.residuals import CLEAR, UNLIKELY, pattern
from skerry_agents.problems.fit.context import COMMON_ROWS
from skerry_agents.problems.fit.model.lowered import Model
from skerry_agents.regression.inference.estimation import Inference

ADVICE_ROWS = 1024
LARGEST_DECADE = 295
NO_MISS = 1e-7  # of a probability

PATTERN = "The residuals show a pattern: the model misses part of what the data does."
SEPARATED = "The model parts the 0s from the 1s without one error, so steeper curves fit ever better."
UNCONVERGED = (
    "The fit has not reached an optimum. If a number is near the limits of floating point, "
    "count the input from a nearer origin, as in x - 2000."
)


def faults_of(model: Model, optimum: Optimum, inference: Inference, stop: Flag) -> Iterator[str]:
    """Remarks on all that keeps the fit from being an optimum that leaves only noise."""
    genes, target = optimum.genes, model.data.target
    if optimum.objective.two_classes and np.isin(target, (0, 1)).all() and optimum.error < NO_MISS:
        yield SEPARATED
    elif not optimum.exact:
        extreme = (np.abs(np.log10(np.abs(genes[genes != 0]))) > LARGEST_DECADE).any()
        if (extreme or not inference.converged) and not stop[0]:
            yield UNCONVERGED
        sample = model.data.excerpt(COMMON_ROWS)
        if pattern(model, sample, optimum.objective, genes[: len(sample.starts)]) >= CLEAR:
            yield PATTERN


def noise_remarks(
    model: Model, optimum: Optimum, inference: Inference, patterned: bool, stop: Flag
) -> list[str]:
    """Whether the rows scatter as the loss takes them to."""
    job, data = model.job, model.data
    if optimum.objective.known and (job.sigma is not None or (optimum.objective.two_classes and job.weights)):
        residuals = optimum.objective.residuals(data.target, optimum.curve, model.prior_weights(data))
        source = "binomial errors" if job.sigma is None else "the sigmas"
        return _dispersion(float(residuals @ residuals), len(data) - inference.rank, source)
    if job.loss not in (None, "squared") or optimum.exact or stop[0]:
        return []
    sample = data.excerpt(ADVICE_ROWS)
    noise = np.nan_to_num(inference.noise_ratios, posinf=1).clip(1e-3)[sample.groups]  # each group's own
    sample = sample.reweighted(sample.weights / noise**2)
    return advice(model, sample, optimum.genes[: len(sample.starts)], stop, patterned)


def _dispersion(chi_squared: float, freedom: int, source: str) -> list[str]:
    """Pearson's test, at both tails."""
    if freedom <= 0 or UNLIKELY < chdtrc(freedom, chi_squared) < 1 - UNLIKELY:
        return []
    ratio = math.sqrt(chi_squared / freedom)
    return [
        f"The rows scatter {ratio:.2g} times as much as {source} allow, "
        f"so the intervals are too {'narrow' if ratio > 1 else 'wide'} by about that."
    ]
