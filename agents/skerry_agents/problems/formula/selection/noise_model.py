"""Choose the kind of error along with the law: the pair with the shortest description."""

import math

from skerry_agents.problems.formula.data import noise_models
from skerry_agents.problems.formula.data.common_view import COMMON_ROWS, CommonView
from skerry_agents.problems.formula.evaluation.evaluator import genomes_of
from skerry_agents.problems.formula.islands.initial_solutions import power_law_attempt
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import fittest
from skerry_shared.regression.objective import Objective

CONTENDERS = 6  # that are fitted under each kind
REACH = 0.25, 15.0  # nats for each row, and in all, that a fit of its own may gain a kind


def likeliest_objective(common: CommonView, champions: Population, hurried: bool) -> Objective:
    """Of those that are credible, with its shape fitted."""
    view, evaluator = common.view(common.noise_of(champions)), common.evaluator()
    if hurried or len(common.objectives) == 1 or genomes_of(champions)[0].loss <= view.settings.resolution:
        return view.objective
    asked, rows = common.job.loss != "auto", len(view.rows)
    observed = common.observed(view, view.predictions(evaluator, genomes_of(champions)), COMMON_ROWS)
    kinds = [kind.fitted(*observed) if kind.shapes(observed[0]) else kind for kind in common.kinds]
    at_first = [noise_models.description_length(kind, *observed, asked=True) for kind in kinds]

    lengths = {}
    for place, kind in enumerate(kinds):
        if place and not at_first[place] < min(at_first) + REACH[0] + REACH[1] / rows:
            continue
        view = common.training_view(kind, COMMON_ROWS)
        genomes, changes = power_law_attempt(view)
        fitted = view.fit(evaluator, genomes, **changes).population
        fitted += view.fit(evaluator, genomes_of(champions[:CONTENDERS]).copy()).population
        if len(best := fittest(fitted, len(fitted))):
            own = common.observed(view, view.predictions(evaluator, genomes_of(best)), COMMON_ROWS)
            if noise_models.description_length(kind, *own, asked) < math.inf:
                lengths[place] = best.cost[0] + noise_models.price(kind, kinds[0]) / rows
    return kinds[min(lengths, key=lengths.__getitem__, default=0)]
