"""Model selection by minimum description length, and the Pareto front of size against error."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skerry_agents.problems.formula.data import noise_models
from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.data.view import nats_per_unit
from skerry_agents.problems.formula.evaluation.workspace import EXACT
from skerry_agents.problems.formula.selection.linear_baseline import linear_model
from skerry_agents.problems.formula.selection.noise_model import effective_share, ranked_objectives
from skerry_agents.problems.formula.selection.refitting import SELECTION_ROWS, Candidate, Model, Refitter
from skerry_agents.problems.formula.selection.stepwise import curved_terms
from skerry_shared.data.norms import root_mean_square
from skerry_shared.evolution.population import Population
from skerry_shared.regression.objectives import LogNormal, Normal, Poisson, Relative

PLANE_SHARE = 0.6  # of the best formula's price, which the linear model is charged: it took no search
LINE = 6  # units of complexity
BENEFIT_OF_DOUBT = 1.5  # nats that a linear formula on fewer columns may be behind it
UNITS_PER_ROW = 3.0  # of complexity, that can fit one row
IMMATERIAL = 0.003  # a formula that leaves so little of the variance needs no such test
LAW_LIKE = 0.7  # nats a row gained on a constant, from which the kind of error is believed at any cost
WORSE = 0.01  # of the target's variance


@dataclass(frozen=True)
class Selection:
    refitter: Refitter
    pick: Candidate
    rivals: list[Candidate]

    @classmethod
    def of(cls, common: CommonView, champions: Population, hurried: bool) -> Self:
        """Under the likeliest kind of error, unless that gives worse predictions than a plane does."""
        for objective in (ranked_objectives(common, champions, hurried)[0], common.kinds[0]):
            selection = cls.under(Refitter(common, objective), champions, hurried)
            if selection and (common.job.loss != "auto" or objective.known or selection._predicts_well()):
                break
        assert selection  # the constant is among the champions
        return selection._polished(hurried)

    @classmethod
    def under(cls, refitter: Refitter, champions: Population, hurried: bool) -> Self | None:
        """The pick has the lowest score, of those that meet the user's tolerance if any does."""
        if not (rivals := _scored(refitter, refitter.candidates(champions, hurried))):
            return None
        bound = (refitter.common.job.tolerance or 0) * refitter.common.dataset.deviation
        pick = min(rivals, key=lambda rival: (not bound or rival.error > bound, rival.score))
        return cls(refitter, pick, rivals)

    def front(self) -> list[Candidate]:
        """The pick, and before and after it each formula that is more accurate than all smaller ones."""
        pick, front = self.pick, list[Candidate]()
        size = pick.model.formula.size
        fitting = [
            rival
            for rival in self.rivals
            if (rival.model.formula.size < size and rival.error > pick.error)
            or (rival.model.formula.size > size and rival.error < pick.error and pick.loss > EXACT)
        ]
        for rival in sorted([pick, *fitting], key=lambda rival: (rival.model.formula.size, rival.error)):
            if not front or rival.error < front[-1].error:
                front.append(rival)
        return front

    def _predicts_well(self) -> bool:
        """The likeliest errors of a skewed table can lead far from its mean, which is what people expect."""
        refitter, dataset = self.refitter, self.refitter.common.dataset
        rows = refitter.view.rows
        least = min(rival.complexity for rival in self.rivals if rival.genomes is not None)
        gain = max(rival.left_out for rival in self.rivals if rival.complexity == least) - self.pick.left_out
        if not refitter.objective.reweighted or gain > LAW_LIKE or dataset.groups:
            return True
        if (plane := linear_model(dataset, rows, Normal())) is None:
            return True
        linear = root_mean_square(dataset.target[rows] - plane.left_out, dataset.prior(rows))
        own = refitter.error(self.pick.model, dataset, rows) * math.sqrt(self.pick.optimism)
        return (own / dataset.deviation) ** 2 < (linear / dataset.deviation) ** 2 + WORSE

    def _polished(self, hurried: bool) -> Self:
        """With the pick's constants from as many rows as can be afforded, and its error from every row."""
        refitter, pick, common = self.refitter, self.pick, self.refitter.common
        more = len(common.training) > SELECTION_ROWS and not (common.job.group or hurried)
        if more and pick.genomes is not None and pick.loss > refitter.view.settings.resolution:
            pick = refitter.finished(pick, common.distinct.rows)
        choices = (pick, *sorted(self.rivals, key=lambda rival: rival.score))
        errors = ((choice, refitter.error(choice.model, common.whole)) for choice in choices)
        return replace(
            self, pick=next(replace(one, error=error) for one, error in errors if error < math.inf)
        )


def _scored(refitter: Refitter, rivals: list[Candidate]) -> list[Candidate]:
    """With their description lengths in nats, and with the linear model where that has a chance."""
    view, objective, dataset = refitter.view, refitter.objective, refitter.common.dataset
    evidence = float(len(view.rows))
    precise = _ranked(rivals, evidence, dataset.inputs, noisy=False)
    if not rivals or (best := precise[0]).loss * best.optimism < IMMATERIAL:
        return precise
    if not (objective.resistant or objective.known):
        values = best.model.on(dataset).values(best.model.formula, view.rows)
        evidence *= effective_share(
            objective.residuals(dataset.target[view.rows], values, dataset.prior(view.rows))
        )
    ranked = _ranked(rivals, evidence, dataset.inputs, noisy=True)
    best, rows = ranked[0], len(view.rows)
    # A plane took no search, so it is spared some of the price, but pays at least that of a line.
    spared = min(1 - PLANE_SHARE, 1 - LINE / max(best.complexity, LINE)) * (not best.is_linear)
    for linear, nats in _linear_candidates(refitter):
        lead = (rows if best.is_linear else evidence) * (linear.left_out - best.left_out)
        score = best.score + lead + (nats or -spared * _price(best, evidence, dataset.inputs, noisy=True))
        for place, rival in enumerate(ranked):  # the shortest linear formula that matches it takes its place
            behind = rows * (rival.left_out - linear.left_out) - nats
            if rival.is_linear and behind < BENEFIT_OF_DOUBT:
                ranked[place] = replace(rival, score=min(rival.score, score))
                score = ranked[place].score + BENEFIT_OF_DOUBT - behind
                break
        ranked.append(replace(linear, score=score))
    return ranked


def _ranked(rivals: list[Candidate], evidence: float, inputs: int, noisy: bool) -> list[Candidate]:
    scored = (
        replace(rival, score=evidence * rival.misfit + _price(rival, evidence, inputs, noisy) - rival.saving)
        for rival in rivals
    )
    return sorted(scored, key=lambda rival: rival.score)


def _price(rival: Candidate, evidence: float, inputs: int, noisy: bool) -> float:
    """In nats. As in the corrected AIC, it rises as a formula's choices use up the rows of a noisy table."""
    spare = max(1 - noisy * rival.complexity / UNITS_PER_ROW / evidence, 0.5)
    return nats_per_unit(evidence, inputs) * rival.complexity / spare


def _linear_candidates(refitter: Refitter) -> Iterator[tuple[Candidate, float]]:
    """The plane on every column and the same with curved terms, each with the nats that its choice cost.

    They have the usual link for the kind of error.
    """
    common, objective, rows = refitter.common, refitter.objective, refitter.view.rows
    dataset, job = common.dataset, common.job
    log_link = isinstance(objective, Poisson | LogNormal | Relative)
    if (
        job.group
        or job.template
        or not {"add", "sub"} & job.allowed
        or (log_link and "exp" not in job.allowed)
    ):
        return
    if (plane := linear_model(dataset, rows, objective, log_link)) is None:
        return
    terms, nats = curved_terms(dataset, rows, plane)
    curved = linear_model(dataset, rows, objective, log_link, [*plane.terms, *terms]) if terms else None
    y, w, every = dataset.target[rows], dataset.prior(rows), np.arange(common.affordable(dataset.rows))
    for trained, price in ((plane, 0.0), (curved, nats)):
        if trained is None or objective.response(trained.formula).size > (job.max_size or math.inf):
            continue
        fitted, left_out = (
            noise_models.description_length(objective, y, values, w, asked=True)
            for values in (dataset.values(trained.formula, rows), trained.left_out)
        )
        final = (
            linear_model(dataset, every, objective, log_link, trained.terms)
            if len(every) > len(rows)
            else trained
        )
        if final and left_out < math.inf:
            optimism = math.exp(2 * min(left_out - fitted, 100))
            linear = Candidate(Model(final.formula), left_out=left_out, optimism=optimism)
            if (linear := refitter.measured(linear, Model(trained.formula))).error < math.inf:
                yield linear, price
