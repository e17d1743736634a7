"""Choose how a child differs from its parent."""

import random

from skerry_agents.problems.formula.evaluation.workspace import Workspace
from skerry_agents.problems.formula.genome.genes import MAX_GENES, Genome, copy
from skerry_agents.problems.formula.mutations import growth, reshaping
from skerry_agents.problems.formula.mutations.recasting import recast
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

MUTATIONS = 13
ADD_TERM, ADD_FACTOR, RECAST, SHIFT, WRAP, CROSS, ECHO, RESUM, SWAP, PRUNE, REPOWER, EXPAND, JOLT = range(
    MUTATIONS
)
SHARES = (0.2, 0.2, 0.16, 0.07, 0.03, 0.05, 0.025, 0.05, 0.03, 0.09, 0.045, 0.015, 0.035)
ROOM = 24  # genes that must be free before a mutation may add any


@subroutine
def mutate(
    workspace: Workspace, child: Genome, parent: Genome, mate: Genome, data: Floats, mutation_scale: float
) -> bool:
    """Make `child` a changed copy of `parent`, and say whether that came off."""
    copy(child, parent)
    workspace.piece.length = 0
    mutation, draw = 0, random.random()
    while mutation < MUTATIONS - 1 and draw >= SHARES[mutation]:
        draw -= SHARES[mutation]
        mutation += 1
    if mutation == PRUNE or child.length + ROOM > MAX_GENES:
        return reshaping.prune(child)
    if mutation == ADD_TERM:
        return growth.add_term(workspace, child, data)
    if mutation == ADD_FACTOR:
        return growth.add_factor(workspace, child, data)
    if mutation == RECAST:
        return recast(workspace, child, parent, data)
    if mutation == SHIFT:
        return growth.shift(workspace, child, data)
    if mutation == WRAP:
        return growth.wrap(workspace, child)
    if mutation == CROSS:
        return growth.cross(child, mate)
    if mutation == ECHO:
        return growth.echo(workspace, child)
    if mutation == RESUM:
        return reshaping.resum(workspace, child)
    if mutation == SWAP:
        return reshaping.swap(workspace, child)
    if mutation == REPOWER:
        return reshaping.repower(workspace, child)
    return (
        reshaping.expand(workspace, child)
        if mutation == EXPAND
        else reshaping.jolt(workspace, child, mutation_scale)
    )
