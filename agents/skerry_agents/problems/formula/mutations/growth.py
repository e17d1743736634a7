"""Insertion mutations and subtree crossover. Each says whether it found anything to act on."""

import math

from skerry_agents.problems.formula.evaluation.workspace import Workspace
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    GROUP,
    KINDS,
    PINNED,
    RELAXED,
    TERM,
    Genome,
    copy,
    cut,
    end_of,
    graft,
    is_constant,
    owner_of,
    push,
    push_column,
)
from skerry_agents.problems.formula.mutations import fragments, function_fragments, score_test
from skerry_agents.problems.formula.mutations.fragments import place
from skerry_agents.problems.formula.mutations.sampling import (
    any_gene,
    any_kind,
    below,
    chance,
    either_sign,
    log_uniform,
)
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

GUIDED = 0.75  # the share of new parts that are read from the residual
TUNED = 0.25  # of those with a function, the share that are waves tuned to it
MOST_CANDIDATES = 48
SHIFT_POWERS = (1.0, -1.0, 0.5, -0.5, 2.0)


@subroutine
def _best_of_several(
    workspace: Workspace, child: Genome, data: Floats, as_factor: bool, guided: bool
) -> float:
    """Make the fragment the most promising of several, and return its best coefficient, or else 0."""
    if not guided or chance(TUNED):
        function_fragments.term_with_function(workspace, child, data, as_factor, guided)
        return 0.0
    best, coefficient = -1.0, 0.0
    for _ in range(int(log_uniform(2.0, MOST_CANDIDATES))):
        function_fragments.term_with_function(workspace, child, data, as_factor, False)
        gain, length = score_test.score_fragment(workspace, data)
        if gain > best:
            best, coefficient = gain, length
            copy(workspace.best_fragment, workspace.fragment)
    copy(workspace.fragment, workspace.best_fragment)
    return coefficient


@subroutine
def add_term(workspace: Workspace, child: Genome, data: Floats) -> bool:
    """A new term: a monomial, alone or times a function."""
    fragment, beside = workspace.fragment, fragments.any_term(child, False)
    guided = chance(GUIDED) and score_test.prepare(workspace, child, data, beside, False)
    size = child.genes[beside].value * fragments.small_coefficient()
    if chance(0.5):
        coefficient = _best_of_several(workspace, child, data, False, guided)
        fragment.genes[0].value = coefficient or size
        if coefficient and chance(0.5):
            score_test.extend_whole_greedily(workspace, data)
    elif guided:
        score_test.extend_greedily(workspace, data, fragments.monomial(workspace, child, 0, size, below(2)))
    else:
        fragments.monomial(workspace, child, 0, size, 0 if chance(0.25) else fragments.some_columns())
        if chance(0.3):
            fragment.genes[0].value = either_sign(fragments.natural_coefficient(workspace, fragment, 0))
    place(workspace, child, beside, child.genes[beside].depth, child.genes[beside].argument)
    return True


@subroutine
def add_factor(workspace: Workspace, child: Genome, data: Floats) -> bool:
    """A term times f(...), (1 + monomial)**p or (1 + f(...))**p, perhaps in place of one of its factors."""
    fragment, term = workspace.fragment, fragments.any_term(child, True)
    if chance(0.25):
        old = any_gene(child, GROUP, KINDS)
        if old >= 0:
            term = owner_of(child, old)
            cut(child, old, end_of(child, old))
    guided = chance(GUIDED) and score_test.prepare(workspace, child, data, term, True)
    if chance(0.6):
        _best_of_several(workspace, child, data, True, guided)
        cut(fragment, 0, 1)
    else:
        fragments.one_plus(workspace, 1)
        added = fragments.monomial(
            workspace,
            child,
            2,
            fragments.small_coefficient(),
            below(2) if guided else fragments.some_columns(),
        )
        if guided:
            score_test.extend_greedily(workspace, data, added)
            slope = fragment.genes[added].value / fragment.genes[0].value
            fragment.genes[added].value = max(slope, -0.5) if chance(0.7) else log_uniform(0.1, 3.0)
    child.genes[term].state = RELAXED
    place(workspace, child, term + 1, child.genes[term].depth + 1, 0)
    return True


@subroutine
def shift_column(workspace: Workspace, child: Genome, data: Floats) -> bool:
    """x**p becomes (x + ...)**p, or (x**(p/q) + ...)**q."""
    index = any_gene(child, COLUMN, COLUMN)
    if index < 0:
        return False
    fragment, gene, owner = workspace.fragment, child.genes[index], owner_of(child, index)
    outer = gene.value if chance(0.6) else math.copysign(SHIFT_POWERS[below(len(SHIFT_POWERS))], gene.value)
    if chance(0.35):
        push(fragment, GROUP, 1, gene.value if chance(0.5) else fragments.bracket_exponent() * 2.0)
        fragments.difference(workspace, data, 2, gene.column, 1.0, fragments.CENTRED)
    else:
        guided = chance(GUIDED) and score_test.prepare(workspace, child, data, owner, True)
        push(fragment, GROUP, 1, outer)
        push(fragment, TERM, 2, 1.0)
        push_column(fragment, 3, gene.column, gene.value / outer)
        added = fragments.monomial(
            workspace, child, 2, fragments.small_coefficient(), 0 if guided else below(3)
        )
        if guided:
            push_column(fragment, 3, gene.column, -gene.value / outer)
            score_test.extend_greedily(workspace, data, added)
            push_column(fragment, 3, gene.column, gene.value / outer)
            fragment.genes[added].value = max(fragment.genes[added].value / outer, -0.7)
    if gene.state != PINNED:
        fragment.genes[0].state = RELAXED
    depth = gene.depth
    child.genes[owner].state = RELAXED
    cut(child, index, index + 1)
    place(workspace, child, index, depth, 0)
    return True


@subroutine
def wrap(workspace: Workspace, child: Genome) -> bool:
    """Put some of a term's factors, or some terms, inside a function or under a power."""
    fragment, term, kind = workspace.fragment, fragments.any_term(child, True), any_kind(workspace.space)
    depth, kept = child.genes[term].depth + 1, 1.0 if chance(0.4) else 0.6
    push(fragment, kind, 1, fragments.bracket_exponent() if kind == GROUP else 1.0)
    push(fragment, TERM, 2, log_uniform(0.2, 2.0))
    factor = term + 1
    while factor < end_of(child, term):
        end = end_of(child, factor)
        if chance(kept):
            graft(fragment, fragment.length, 3, child, factor, end)
            cut(child, factor, end)
        else:
            factor = end
    if chance(0.4):
        fragment.genes[1].value = fragments.natural_coefficient(workspace, fragment, 1)
    if kind == GROUP:
        push(fragment, TERM, 2, fragments.small_coefficient())
    child.genes[term].state = RELAXED
    place(workspace, child, term + 1, depth, 0)
    return fragment.length > 2


@subroutine
def crossover(child: Genome, mate: Genome) -> bool:
    """A term or a factor of the mate joins the child, or takes the place of one of its own."""
    given = below(mate.length) if chance(0.4) else any_gene(mate, GROUP, KINDS)
    if given < 0:
        return False
    term = fragments.any_term(child, mate.genes[given].kind != TERM)
    at = term if mate.genes[given].kind == TERM else term + 1
    depth, argument = child.genes[term].depth + at - term, child.genes[term].argument
    if chance(0.3) and at < end_of(child, term):
        cut(child, at, end_of(child, at))
    graft(child, at, depth, mate, given, end_of(mate, given))
    child.genes[term].state, child.genes[term].argument = RELAXED, argument
    return True


@subroutine
def duplicate(workspace: Workspace, child: Genome) -> bool:
    """A term or a factor again, with another power or on other columns."""
    index = below(child.length)
    if any_gene(child, COLUMN, COLUMN) < 0 or (child.genes[index].kind == TERM and is_constant(child, index)):
        return False
    function_fragments.duplicate(workspace, child, index, child.genes[index].depth)
    place(workspace, child, index, child.genes[index].depth, child.genes[index].argument)
    return True
