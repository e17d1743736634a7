"""Score the candidates by description length, and against the linear models, whose form took no search."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skerry_agents.problems.formula.data import noise_models
from skerry_agents.problems.formula.data.view import nats_per_unit
from skerry_agents.problems.formula.selection.linear_baseline import LinearModel, linear_model
from skerry_agents.problems.formula.selection.refitting import Candidate, Model, Refitter
from skerry_agents.problems.formula.selection.stepwise import curved_terms
from skerry_shared.expression.tree import Apply, Expression, Name, Number
from skerry_shared.record import Floats

IMMATERIAL = 0.003  # a formula that leaves so little of the variance needs no test against a plane
LAW_LIKE = 0.6  # nats a row that a formula gains on a constant, if it explains 70% of the variance
NOISY_PRICE = (
    0.8  # of the usual one, since a noisy table's leave-one-out misfit already charges its constants
)
UNITS_PER_ROW = 3.0  # of complexity, that can fit one row

# What the luck of a search may explain of a formula's lead over the plane.
LUCK_SHARE, FREE_UNITS = 0.5, 3  # of the price of its complexity beyond a single term
LUCK_PER_COLUMN, FREE_COLUMNS = 0.7, 2  # nats
LUCK_OF_CLASSES = 1.5  # times as much, since a yes or no tells so little
BENEFIT_OF_DOUBT = 1.5  # nats that a linear formula on fewer columns may be behind the plane


def scored(refitter: Refitter, rivals: list[Candidate]) -> list[Candidate]:
    """With their scores in nats, and with the linear models where those have a chance."""
    rows, inputs = len(refitter.view.rows), refitter.common.dataset.inputs
    ranked = _ranked(rivals, rows, nats_per_unit(rows, inputs), math.inf)
    if not ranked or ranked[0].loss * ranked[0].optimism < IMMATERIAL:
        return ranked
    evidence = _evidence(refitter, ranked[0].trained)
    unit = NOISY_PRICE * nats_per_unit(evidence, inputs)
    ranked = _ranked(rivals, evidence, unit, UNITS_PER_ROW * evidence)
    best, log_link = ranked[0], refitter.objective.log_link
    column_luck = LUCK_PER_COLUMN * max(inputs - FREE_COLUMNS, 0)
    column_luck *= LUCK_OF_CLASSES if refitter.objective.two_classes else 1
    luck = column_luck + LUCK_SHARE * unit * max(best.complexity - FREE_UNITS, 0)
    subsets = [place for place, rival in enumerate(ranked) if is_linear(rival.model.formula, log_link)]

    for linear, model, nats in _linear_candidates(refitter):
        behind = linear.left_out - best.left_out
        score = best.score + behind * (_evidence(refitter, model.left_out) if behind > 0 else rows)
        score += nats or -luck * (0 not in subsets)
        # Where much is unexplained but the plane does explain something, many small effects are the rule.
        dense = gain(best, rivals) < LAW_LIKE and gain(linear, rivals) > 0
        for place in subsets:  # the shortest that matches the plane takes its place
            lead = (
                BENEFIT_OF_DOUBT
                + nats
                - column_luck * dense
                - rows * (ranked[place].left_out - linear.left_out)
            )
            if lead > 0:
                ranked[place] = replace(ranked[place], score=min(ranked[place].score, score))
                score = ranked[place].score + lead
                break
            score = min(score, best.score + lead) if place == 0 else score
        ranked.append(replace(linear, score=score))
    return ranked


def gain(candidate: Candidate, rivals: list[Candidate]) -> float:
    """Over the simplest formula, which is the constant, in nats for each row that is left out."""
    simplest = min(
        (rival for rival in rivals if rival.genomes is not None), key=lambda rival: rival.complexity
    )
    return simplest.left_out - candidate.left_out


def _ranked(rivals: list[Candidate], evidence: float, unit: float, capacity: float) -> list[Candidate]:
    """As in the corrected AIC, the price rises as the complexity nears the `capacity` of the rows."""

    def score(rival: Candidate) -> float:
        price = unit * rival.complexity / max(1 - rival.complexity / capacity, 0.5)
        return evidence * rival.misfit + price - rival.saving

    return sorted((replace(rival, score=score(rival)) for rival in rivals), key=lambda rival: rival.score)


def _evidence(refitter: Refitter, values: Floats) -> float:
    """How many rows of normal errors would tell as much: fewer, if a few of these hold most of the error."""
    objective, dataset, rows = refitter.objective, refitter.common.dataset, refitter.view.rows
    if objective.resistant or objective.known:
        return len(rows)
    with np.errstate(all="ignore"):
        residuals = objective.residuals(dataset.target[rows], values, dataset.prior(rows))
        squares = np.square(residuals / np.abs(residuals).max())
        return float(np.fmin(len(rows), 3 * squares.sum() ** 2 / (squares @ squares)))


def is_linear(formula: Expression, log_link: bool = False) -> bool:
    """Whether the plane has it as a special case."""
    match formula:
        case _ if not formula.names():
            return True
        case Apply("mul", (factor, rest)) | Apply("div", (rest, factor)) if not factor.names():
            return is_linear(rest, log_link)
        case Apply("exp", (exponent,)) if log_link:
            return is_linear(exponent)
        case Apply("add" | "sub" | "neg", operands) if not log_link:
            return all(map(is_linear, operands))
    return isinstance(formula, Name | Number) and not log_link


def _linear_candidates(refitter: Refitter) -> Iterator[tuple[Candidate, LinearModel, float]]:
    """The plane on every column and the same with curved terms, each with the nats that its choice cost."""
    common, objective, rows = refitter.common, refitter.objective, refitter.view.rows
    dataset, job = common.dataset, common.job
    writable = {"add", "sub"} & job.allowed and ("exp" in job.allowed or not objective.log_link)
    if job.group or job.template or not writable or (plane := linear_model(dataset, rows, objective)) is None:
        return
    terms, nats = curved_terms(dataset, rows, plane)
    curved = linear_model(dataset, rows, objective, [*plane.terms, *terms]) if terms else None
    y, w, every = dataset.target[rows], dataset.prior(rows), np.arange(common.affordable(dataset.rows))
    for model, price in ((plane, 0.0), (curved, nats)):
        if model is None or objective.response(model.formula).size > (job.max_size or math.inf):
            continue
        fitted, left_out = (
            noise_models.description_length(objective, y, values, w, asked=True)
            for values in (dataset.values(model.formula, rows), model.left_out)
        )
        final = linear_model(dataset, every, objective, model.terms) if len(every) > len(rows) else model
        if final and left_out < math.inf:
            optimism = math.exp(2 * min(left_out - fitted, 100))
            linear = Candidate(Model(final.formula), left_out=left_out, optimism=optimism)
            if (linear := refitter.measured(linear, Model(model.formula))).error < math.inf:
                yield linear, model, price
