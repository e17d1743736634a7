"""The samples of one table, or of one group of it, on which a model is searched."""

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.fit.local_fit import LocalFitter
from skerry_agents.problems.fit.model.aliasing import Aliases
from skerry_agents.problems.fit.model.lowered import Model
from skerry_agents.problems.fit.sample import Sample
from skerry_shared.data.norms import deviation
from skerry_shared.regression.objective import Objective

COMMON_ROWS = 8192
SURVEY_ROWS = 16384


class FitContext:
    def __init__(self, model: Model, whole: Sample, objective: Objective) -> None:
        self.model, self.whole, self.objective = model, whole, objective
        rng = np.random.default_rng(model.job.seed)
        self.common = common = whole.thinned(COMMON_ROWS, rng, evenly=objective.reweighted)
        # Only many rows show a wave that is fast for the length of a large table.
        self.survey = whole.thinned(SURVEY_ROWS, rng, evenly=True) if model.structure.waves else common
        self.despiked = common
        if objective.resistant:
            self.despiked, self.survey = common.despiked(), self.survey.despiked()
        self.aliases = Aliases(model.job, model.structure, whole)

        shares = common.target / (deviation(whole.target, whole.weights) or model.spread)
        steps = np.diff(shares, prepend=shares[0]) ** 2
        # The share of the variance that looks like noise. To a robust fit, outliers are not noise.
        self.roughness = float(np.median(steps) if objective.resistant else common.weights @ steps) / 2

    def fitter(self, stop: Flag, sample: Sample | None = None, *, pilot: bool = False) -> LocalFitter:
        """On `sample`, or else on the common view."""
        return LocalFitter(self.model, sample or self.common, self.objective, stop, pilot=pilot)
