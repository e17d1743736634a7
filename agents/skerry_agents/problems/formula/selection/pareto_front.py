"""Model selection by minimum description length, and the Pareto front of size against error."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.data.noise_models import description_length
from skerry_agents.problems.formula.data.view import FLOAT_LOSS
from skerry_agents.problems.formula.evaluation.workspace import EXACT
from skerry_agents.problems.formula.selection.description_length import LAW_LIKE, gain, is_linear, scored
from skerry_agents.problems.formula.selection.linear_baseline import linear_model
from skerry_agents.problems.formula.selection.noise_model import likeliest_objective
from skerry_agents.problems.formula.selection.refitting import SELECTION_ROWS, Candidate, Refitter
from skerry_shared.evolution.population import Population
from skerry_shared.record import Floats
from skerry_shared.regression.objectives import Normal

# How much more squared error than a plane's another kind of error may cost, as a share of the variance.
WORSE_FOR_MEANS, WORSE_FOR_MEDIANS, WORSE_FOR_LAWS = 0.002, -0.01, 0.005
CONSISTENT = 0.75  # standard errors by which a law must be behind
SEARCH_LUCK = 1.0  # nats that a search gains by chance, for each unit of complexity
TELLING = 1.0  # standard errors


@dataclass(frozen=True)
class Selection:
    refitter: Refitter
    pick: Candidate
    rivals: list[Candidate]

    @classmethod
    def of(cls, common: CommonView, champions: Population, hurried: bool) -> Self:
        """Under the likeliest kind of error, unless that gives worse predictions than a plane does."""
        for objective in (likeliest_objective(common, champions, hurried), common.kinds[0]):
            selection = cls.under(Refitter(common, objective), champions, hurried)
            if selection and (common.job.loss != "auto" or objective.known or selection._predicts_well()):
                break
        assert selection  # the constant is among the champions
        return selection._polished(hurried)

    @classmethod
    def under(cls, refitter: Refitter, champions: Population, hurried: bool) -> Self | None:
        """The pick has the lowest score, of those that meet the user's tolerance if any does."""
        if not (rivals := scored(refitter, refitter.candidates(champions, hurried))):
            return None
        bound = (refitter.common.job.tolerance or 0) * refitter.common.dataset.deviation
        pick = min(rivals, key=lambda rival: (not bound or rival.error > bound, rival.score))
        exact = [rival for rival in rivals if rival.loss <= FLOAT_LOSS]
        if not bound and pick.loss <= FLOAT_LOSS and len(exact) > 1:
            # Their scores are blind to the misfit, and a series that is shorter than its law misses rows.
            exact.sort(key=lambda rival: (round(rival.score, 1), rival.model.formula.size, rival.loss))
            pick = next((rival for rival in exact if refitter.meets_the_digits(rival.model)), pick)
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
        objective, dataset, rows = (
            self.refitter.objective,
            self.refitter.common.dataset,
            self.refitter.view.rows,
        )
        if not objective.reweighted or dataset.groups or not (plane := linear_model(dataset, rows, Normal())):
            return True
        y, f, is_law = dataset.target[rows], self.pick.trained, gain(self.pick, self.rivals) > LAW_LIKE
        if is_law and objective.gives_median and objective.log_link:
            f = f * np.mean(y / f)  # Duan's smearing: a law is not to blame for giving the median
        own, linear = (np.square((y - values) / dataset.deviation) for values in (f, plane.left_out))
        excess = (own * self.pick.optimism - linear) * dataset.prior(rows)
        if is_law and self._is_approximation(y, f, plane.left_out):
            return False
        if is_law:
            return bool(excess.mean() < max(WORSE_FOR_LAWS, CONSISTENT * excess.std() / math.sqrt(len(rows))))
        return bool(excess.mean() < (WORSE_FOR_MEDIANS if objective.gives_median else WORSE_FOR_MEANS))

    def _is_approximation(self, y: Floats, f: Floats, plane: Floats) -> bool:
        """Whether a curved pick only ties with the plane, which knows something that it does not.

        A law's residuals owe nothing to the plane (Davidson and MacKinnon's J test, with White's errors).
        """
        pick, dataset = self.pick, self.refitter.common.dataset
        if pick.genomes is None or self.refitter.objective.resistant or is_linear(pick.model.formula):
            return False
        w = dataset.prior(self.refitter.view.rows)
        if description_length(Normal(), y, plane, w, asked=True) - pick.left_out > LAW_LIKE:
            return False  # a tie in squares tells little of a target that spans decades
        roots = np.sqrt(w) / dataset.deviation
        own, linear = (y - f) * roots * math.sqrt(pick.optimism), (y - plane) * roots
        if (own @ own) * math.exp(2 * SEARCH_LUCK * pick.complexity / len(y)) <= linear @ linear:
            return False
        apart = own - linear
        rest = own - apart * (own @ apart) / (apart @ apart)
        return bool(own @ apart > TELLING * np.linalg.norm(rest * apart))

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
