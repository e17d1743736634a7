"""The choice among objectives by penalised likelihood, and high-breakdown starts for the robust one."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.fit.conclusion.groups import JOINT_GAIN
from skerry_agents.problems.fit.conclusion.jacobian import Scoring
from skerry_agents.problems.fit.conclusion.residuals import CLEAR, pattern
from skerry_agents.problems.fit.local_fit import NEVER, ROUGH, LocalFitter
from skerry_agents.problems.fit.model.lowered import Model
from skerry_agents.problems.fit.sample import Sample
from skerry_agents.regression.inference.shared_parameters import fit_jointly
from skerry_shared.record import Floats
from skerry_shared.regression.diagnostics import check_weights
from skerry_shared.regression.objective import SURVEY_ROWS, Objective
from skerry_shared.regression.objectives import Normal, objectives_for

BETTER, PLAINLY_BETTER = 2.0, 7.0  # nats by which an objective must beat a plainer one
TRIMMED = ((0.1, 1), (0, 0.9), (0.2, 1), (0, 0.8), (0.3, 1), (0, 0.7), (0.2, 0.8))  # what is kept
SUBSETS, SUBSET_ROWS = 48, 100_000  # random ones: at most so many, and so many rows over all of them
CORE, TIGHTER = 0.7, 1.2  # a share of the rows, and how much closer to them a less likely fit must be
LESS_LIKELY = 0.3  # the most nats for each row that it may lose
LEFT_OUT = 1e-24  # the weight of a row outside a subset


class Candidate(NamedTuple):
    objective: Objective  # fitted
    genes: Floats  # a row for each group
    cost: float  # in nats, with the price of the objective's own parameters


def likeliest(
    model: Model,
    sample: Sample,
    objectives: Sequence[Objective],
    genes: Floats,
    stop: Flag,
    margin: float = BETTER,
    jointly: bool = False,
) -> Candidate:
    """The fit under each objective, from `genes`; the first stands unless another beats it by `margin`.

    Shared parameters stay as they are, unless the groups are fitted `jointly`.
    """
    plainest = _candidate(model, sample, objectives[0], genes, stop, jointly)
    others = [
        _candidate(model, sample, other, genes, stop, jointly) for other in objectives[1:] if not stop[0]
    ]
    best = min(others, key=lambda other: other.cost, default=plainest)
    return best if best.cost < plainest.cost - margin else plainest


def advice(model: Model, sample: Sample, genes: Floats, stop: Flag, patterned: bool) -> list[str]:
    """A remark, if the residuals of this fit by least squares plainly call for another loss.

    If they are `patterned`, only a loss that removes the pattern is advised.
    """
    objectives = objectives_for("auto", sample.target)
    if objectives[0].two_classes:
        return ["The target is 0 or 1, which calls for a model of a probability, and --loss binomial."]
    if sample.weights.min() < sample.weights.max():  # they would pass for numbers of trials
        objectives = [objective for objective in objectives if not objective.counted]
    best, its_genes, _ = likeliest(model, sample, objectives, genes, stop, PLAINLY_BETTER)
    if patterned and not best.resistant and pattern(model, sample, best, its_genes) >= CLEAR:
        return []
    if best.reweighted and model.job.weights is not None:  # weights that are no precisions mimic outliers
        plain = sample.reweighted(np.ones(len(sample)))
        best = likeliest(model, plain, [objectives[0], best], genes, stop, PLAINLY_BETTER).objective
    return [f"The residuals look like {best.description}: try --loss {best.loss}."] * best.reweighted


def question_weights(model: Model, genes: Floats, name: str) -> None:
    sample = model.data.excerpt(SURVEY_ROWS)
    genes = genes[: len(sample.starts)]

    def refit(weights: Floats) -> Floats:
        moved = genes.copy()
        fitter = LocalFitter(model, sample.reweighted(weights), Normal(), NEVER)
        fitter.improve(moved, ROUGH, np.arange(len(genes)), model.structure.shared)
        return model.residuals(moved, sample)

    check_weights(name, sample.weights, model.residuals(genes, sample), refit)


def _candidate(
    model: Model, sample: Sample, objective: Objective, genes: Floats, stop: Flag, jointly: bool
) -> Candidate:
    target, weights, held = sample.target, model.prior_weights(sample), model.structure.shared
    for _ in range(1 + objective.parameters - (not objective.known)):  # a shape needs a second round
        fitter = LocalFitter(model, sample, objective, NEVER)
        if objective.resistant and not stop[0]:
            genes = _resistant(fitter, objective, genes)
        else:
            genes = fitter.best_of(genes[:, None], 0, held)[0]
        if jointly and held.any():
            scoring = Scoring(model, sample, objective.fitted(target, model.values(genes, sample), weights))
            genes = scoring.genes(
                fit_jointly(scoring.regression, scoring.points(genes), stop, JOINT_GAIN).points
            )
        fitted = model.values(genes, sample)
        objective = objective.fitted(target, fitted, weights)
    cost = objective.costs(target, fitted, weights).sum() + objective.parameters * math.log(len(sample)) / 2
    return Candidate(objective, genes, float(np.nan_to_num(cost, nan=np.inf, posinf=np.inf)))


def _resistant(fitter: LocalFitter, objective: Objective, genes: Floats) -> Floats:
    """The likeliest fit from many subsets, unless another optimum lies much closer to most of the rows.

    Wild rows at an end have such leverage that the likelihood alone may bend to them. So, as in an
    MM-estimator, the start with the least quantile of squares is followed to its own optimum too.
    """
    model, sample, groups, held = (
        fitter.model,
        fitter.sample,
        np.arange(len(genes)),
        fitter.model.structure.shared,
    )

    def core_scale(genes: Floats) -> Floats:
        misses = np.nan_to_num(np.abs(model.residuals(genes, sample)) * np.sqrt(sample.weights), nan=np.inf)
        core = np.maximum(CORE * sample.counts, (sample.counts + genes.shape[1]) / 2 + 1)
        return np.asarray(
            misses[np.lexsort((misses, sample.groups))][
                sample.starts + np.minimum(core.astype(int), sample.counts - 1)
            ]
        )

    starts = [genes]
    for subset in _subsets(sample, genes.shape[1]):
        starts.append(genes.copy())
        LocalFitter(model, subset, objective, NEVER, pilot=True).improve(starts[-1], ROUGH, groups, held)
    tightest = np.array(starts)[np.argmin([core_scale(start) for start in starts], axis=0), groups]
    tightest, its_costs = fitter.best_of(tightest[:, None], 0, held)
    genes, costs = fitter.best_of(np.stack(starts, axis=1), 4, held)
    better = (TIGHTER * core_scale(tightest) < core_scale(genes)) & (its_costs < costs + LESS_LIKELY)
    return np.where(better[:, None], tightest, genes)


def _subsets(sample: Sample, parameters: int) -> Iterator[Sample]:
    """Trimmed ends, and then random subsets of a few more rows than parameters, as in RANSAC."""
    rng, counts = np.random.default_rng(0), sample.counts[sample.groups]
    places = (np.arange(len(sample)) - sample.starts[sample.groups] + 0.5) / counts
    masks = [(low < places) & (places < high) for low, high in TRIMMED]
    for _ in range(min(SUBSETS, SUBSET_ROWS // len(sample))):
        masks.append(rng.random(len(sample)) * counts < parameters * rng.uniform(1.5, 3))
    for mask in masks:
        yield sample.reweighted(sample.weights * np.where(mask, 1, LEFT_OUT))
