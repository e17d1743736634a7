"""Point, hoist and deletion mutations, and algebraic rearrangements.

Each says whether it found anything to act on.
"""

import math
import random

from skerry_agents.problems.formula.evaluation.workspace import Workspace
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    EXP,
    FITTED,
    GROUP,
    KINDS,
    LOG,
    PINNED,
    RELAXED,
    TERM,
    Genome,
    cut,
    enclose,
    end_of,
    graft,
    insert,
    keep_only,
    owner_of,
    push,
)
from skerry_agents.problems.formula.mutations import fragments
from skerry_agents.problems.formula.mutations.fragments import place, scope
from skerry_agents.problems.formula.mutations.sampling import (
    any_column,
    any_gene,
    any_kind,
    below,
    chance,
    either_sign,
    log_uniform,
)
from skerry_shared.jit.decorators import subroutine

SIBLING_TRIES = 6
TINY_EXPONENT = 0.2


@subroutine
def _power_to_logarithm(child: Genome) -> bool:
    """The Box-Cox limit: c + x**p with a tiny p is p*log(k*x)."""
    index = any_gene(child, COLUMN, COLUMN)
    if index < 0 or not abs(child.genes[index].value) < TINY_EXPONENT:
        return False
    term, column = owner_of(child, index), child.genes[index]
    child.genes[term].value *= column.value
    column.value, column.state = 1.0, PINNED
    enclose(child, index, index + 1, LOG)
    if chance(0.5):
        keep_only(child, term)
    return True


@subroutine
def sum_series(workspace: Workspace, child: Genome) -> bool:
    """Take two terms for the start of a series: a + b becomes a*(1 + b/(a*p))**p, or a*exp(b/a).

    With p = 2, this completes a square. A tiny power is taken for a logarithm.
    """
    if _power_to_logarithm(child):
        return True
    fragment, first = workspace.fragment, any_gene(child, TERM, TERM)
    second = first
    for _ in range(SIBLING_TRIES):
        other = any_gene(child, TERM, TERM)
        second = other if other != first and owner_of(child, other) == owner_of(child, first) else second
    if second == first:
        return False
    ratio = child.genes[second].value / child.genes[first].value
    if chance(0.15):
        push(fragment, EXP, 1, 1.0)
    else:
        fragments.one_plus(workspace, 1)
        fragment.genes[0].value = 2.0 if chance(0.4) else fragment.genes[0].value
    push(fragment, TERM, 2, ratio / fragment.genes[0].value)
    fragments.borrow_columns(workspace, child, second, 3, 1.0, 1.0)
    fragments.borrow_columns(workspace, child, first, 3, -1.0, 1.0)
    first -= end_of(child, second) - second if second < first else 0
    cut(child, second, end_of(child, second))
    first = keep_only(child, first) if chance(0.2) else first
    place(workspace, child, first + 1, child.genes[first].depth + 1, 0)
    return True


@subroutine
def swap_symbol(workspace: Workspace, child: Genome) -> bool:
    """Another function, or none, in place of one; or another column."""
    index = any_gene(child, GROUP if chance(0.7) else COLUMN, KINDS)
    if index < 0:
        return False
    gene = child.genes[index]
    if gene.kind == COLUMN:
        gene.column = any_column(scope(workspace))
    else:
        gene.kind = any_kind(workspace.space)
        if chance(0.5):
            gene.value, gene.state = fragments.bracket_exponent() if gene.kind == GROUP else 1.0, PINNED
    child.genes[owner_of(child, index)].state = RELAXED
    return True


@subroutine
def hoist(child: Genome) -> bool:
    """A function's argument in place of the function."""
    index = any_gene(child, GROUP + 1, KINDS)
    if index >= 0:
        child.genes[index].kind = GROUP
    return index >= 0


@subroutine
def delete(child: Genome) -> bool:
    index = below(child.length)
    owner = owner_of(child, index)
    if child.genes[index].kind != TERM:
        child.genes[owner].state = RELAXED
    cut(child, index, end_of(child, index))
    return child.length > 0


@subroutine
def change_exponent(workspace: Workspace, child: Genome) -> bool:
    """Another exponent. Under a new root or square, the exponents inside make up for it."""
    index = any_gene(child, GROUP if chance(0.5) else COLUMN, KINDS)
    if index < 0:
        return False
    gene, how = child.genes[index], random.random()
    if how < 0.15 and workspace.space.powers and gene.kind < EXP:
        gene.state = FITTED
        return True
    old = gene.value
    gene.state, gene.value = PINNED, math.floor(2.0 * old + 0.5) / 2.0 + either_sign(1.0)
    if how < 0.6 and gene.kind == GROUP:
        gene.value = fragments.bracket_exponent()
        ratio = old / gene.value
        for inner in range(index + 1, end_of(child, index)):
            part = child.genes[inner]
            if part.depth == gene.depth + 1:
                part.value, part.state = math.copysign(abs(part.value) ** ratio, part.value), RELAXED
            elif part.depth == gene.depth + 2 and how < 0.45:
                part.value *= ratio
    child.genes[owner_of(child, index)].state = RELAXED
    return True


@subroutine
def expand(workspace: Workspace, child: Genome) -> bool:
    """Multiply out a pair of brackets, so that each term can go its own way."""
    fragment, group = workspace.fragment, any_gene(child, GROUP, GROUP)
    if group < 0 or child.genes[group].value < 1.0:
        return False
    owner, end = owner_of(child, group), end_of(child, group)
    depth, argument, inner = child.genes[owner].depth, child.genes[owner].argument, group + 1
    child.genes[group].value -= 1.0
    while inner < end:
        term = insert(
            fragment, fragment.length, TERM, 0, child.genes[owner].value * child.genes[inner].value, 0
        )
        graft(fragment, term + 1, 1, child, owner + 1, end_of(child, owner))
        graft(fragment, term + 1, 1, child, inner + 1, end_of(child, inner))
        inner = end_of(child, inner)
    cut(child, owner, end_of(child, owner))
    place(workspace, child, owner, depth, argument)
    return True


@subroutine
def perturb_coefficient(workspace: Workspace, child: Genome, mutation_scale: float) -> bool:
    """Throw a coefficient out of its local minimum."""
    term = any_gene(child, TERM, TERM)
    gene = child.genes[term]
    if chance(0.3):
        gene.value = math.copysign(fragments.natural_coefficient(workspace, child, term), gene.value)
    else:
        gene.value *= log_uniform(1.0, 2.0 + 4.0 * mutation_scale) ** either_sign(1.0) * (
            -1.0 if chance(0.25) else 1.0
        )
    gene.state = RELAXED
    return True
