"""The choice among the variation operators, by fixed probabilities."""

import random
from enum import IntEnum

from skerry_agents.problems.formula.evaluation.workspace import Workspace
from skerry_agents.problems.formula.genome.genes import MAX_GENES, Genome, copy, end_of, graft
from skerry_agents.problems.formula.mutations import growth, reshaping
from skerry_agents.problems.formula.mutations.fragments import scope
from skerry_agents.problems.formula.mutations.function_replacement import replace_function
from skerry_agents.problems.formula.mutations.sampling import below
from skerry_agents.problems.formula.mutations.score_test import rejoin
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats


class Mutation(IntEnum):
    ADD_TERM = 0
    ADD_FACTOR = 1
    REPLACE_FUNCTION = 2
    SHIFT_COLUMN = 3
    WRAP = 4
    CROSSOVER = 5
    DUPLICATE = 6
    SUM_SERIES = 7
    SWAP_SYMBOL = 8
    DELETE = 9
    HOIST = 10
    CHANGE_EXPONENT = 11
    EXPAND = 12
    PERTURB_COEFFICIENT = 13


PROBABILITIES = (0.2, 0.2, 0.16, 0.07, 0.03, 0.05, 0.025, 0.05, 0.025, 0.08, 0.015, 0.045, 0.015, 0.035)
ROOM = 24  # genes that must be free before a mutation may add any


@subroutine
def any_mutation() -> int:
    mutation, draw = 0, random.random()
    while mutation < len(PROBABILITIES) - 1 and draw >= PROBABILITIES[mutation]:
        draw -= PROBABILITIES[mutation]
        mutation += 1
    return mutation


@subroutine
def _take_terms(taken: Genome, genome: Genome, unknown: int, of_it: bool) -> None:
    """The terms of one unknown function, or of all the others."""
    taken.length = term = 0
    while term < genome.length:
        end = end_of(genome, term)
        if (genome.genes[term].argument == unknown) == of_it:
            graft(taken, taken.length, 0, genome, term, end)
        term = end


@subroutine
def _apply(workspace: Workspace, mutation: int, child: Genome, data: Floats, mutation_scale: float) -> bool:
    if not scope(workspace).count or mutation == Mutation.PERTURB_COEFFICIENT:
        return reshaping.perturb_coefficient(workspace, child, mutation_scale)
    if mutation == Mutation.DELETE or child.length + workspace.other_terms.length + ROOM > MAX_GENES:
        return reshaping.delete(child)
    if mutation == Mutation.ADD_TERM:
        return growth.add_term(workspace, child, data)
    if mutation == Mutation.ADD_FACTOR:
        return growth.add_factor(workspace, child, data)
    if mutation == Mutation.REPLACE_FUNCTION:
        return replace_function(workspace, child, workspace.original, data)
    if mutation == Mutation.SHIFT_COLUMN:
        return growth.shift_column(workspace, child, data)
    if mutation == Mutation.WRAP:
        return growth.wrap(workspace, child)
    if mutation == Mutation.CROSSOVER:
        return growth.crossover(child, workspace.donor)
    if mutation == Mutation.DUPLICATE:
        return growth.duplicate(workspace, child)
    if mutation == Mutation.SUM_SERIES:
        return reshaping.sum_series(workspace, child)
    if mutation == Mutation.SWAP_SYMBOL:
        return reshaping.swap_symbol(workspace, child)
    if mutation == Mutation.HOIST:
        return reshaping.hoist(child)
    if mutation == Mutation.CHANGE_EXPONENT:
        return reshaping.change_exponent(workspace, child)
    return reshaping.expand(workspace, child)


@subroutine
def mutate(
    workspace: Workspace,
    mutation: int,
    child: Genome,
    parent: Genome,
    mate: Genome,
    data: Floats,
    scale: float,
) -> bool:
    """Make `child` a changed copy of `parent`, and say whether that came off."""
    workspace.unknown = below(workspace.space.unknown_count)
    if not scope(workspace).count:  # a constant of the template seldom needs more than its fit
        workspace.unknown = below(workspace.space.unknown_count)
    _take_terms(workspace.original, parent, workspace.unknown, True)
    _take_terms(workspace.other_terms, parent, workspace.unknown, False)
    _take_terms(workspace.donor, mate, workspace.unknown, True)
    copy(child, workspace.original)
    workspace.fragment.length = workspace.score_test.width = 0
    if not (child.length and workspace.donor.length) or not _apply(workspace, mutation, child, data, scale):
        return False
    rejoin(workspace, child)
    return True
