"""Cooperative coevolution under a template: an island seeks one unknown, while the others stand."""

from collections import Counter
from copy import copy
from dataclasses import replace

import numpy as np

from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.islands.semantic_backpropagation import (
    Context,
    Genes,
    split_off_subtree,
    split_off_unknown,
)

WHOLE_UNKNOWN = 0.6  # the share of gaps that take all of an unknown, and not one subtree of it
LARGER_PER_FUNCTION = 0.5  # of the complexity that an island allows, for each unknown function but one


def gap_in_template(
    elite: Genes, dataset: Dataset, rng: np.random.Generator
) -> tuple[Context, Genes, Dataset]:
    """The context, what the elite has in its gap, and the dataset for that part alone.

    The context has the columns that the gap may use: none if every function is called twice, since a change
    to such a one shows in two places.
    """
    template = dataset.job.bound_template
    assert template is not None
    calls, names = Counter(call.function for call in template.calls.values()), list(template.unknowns.items())
    single = [place for place, (name, own) in enumerate(names) if own and calls[name] == 1]
    unknown = int(rng.choice(single)) if single else 0
    context, part = split_off_unknown(elite, unknown)
    if rng.random() > WHOLE_UNKNOWN:
        inner, part = split_off_subtree(part, rng)
        before, after = inner.before.copy(), inner.after.copy()
        for genes in (before, after):
            genes["argument"][genes["depth"] == 0] = unknown
        argument = inner.argument if inner.depth else unknown
        context = Context(np.append(context.before, before), after, inner.depth, argument)
    own = [axis.name in names[unknown][1] and bool(single) for axis in dataset.axes[: dataset.inputs]]
    alone = copy(dataset)
    alone.job = dataset.job.model_copy(update={"template": None})
    return replace(context, columns=np.flatnonzero(own)), part, alone


def room_for_unknowns(dataset: Dataset) -> float:
    """How many times larger than usual a formula may be."""
    template = dataset.job.bound_template
    return 1 + LARGER_PER_FUNCTION * (sum(map(bool, template.unknowns.values())) - 1) if template else 1.0
