"""Mutations that give a formula a new part. Each says whether it found anything to act on."""

import math

from skerry_agents.problems.formula.evaluation.workspace import (
    DECK,
    Workspace,
    below,
    chance,
    either_sign,
    log_uniform,
)
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    GROUP,
    KINDS,
    LOOSE,
    PINNED,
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
from skerry_agents.problems.formula.mutations import drafts, pieces
from skerry_agents.problems.formula.mutations.guidance import appeal, steer, study
from skerry_agents.problems.formula.mutations.pieces import any_gene, place
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

GUIDED = 0.75  # the share of new parts that are read from the residual
TUNED = 0.25  # of those with a function, the share that are waves tuned to it
MOST_DRAFTS = 48
SHIFT_POWERS = (1.0, -1.0, 0.5, -0.5, 2.0)


@subroutine
def _audition(workspace: Workspace, child: Genome, data: Floats, as_factor: bool, studied: bool) -> float:
    """Make the piece the most promising of several drafts, and return its best coefficient, or else 0."""
    if not studied or chance(TUNED):
        drafts.draft(workspace, child, data, as_factor, studied)
        return 0.0
    best, coefficient = -1.0, 0.0
    for _ in range(int(log_uniform(2.0, MOST_DRAFTS))):
        drafts.draft(workspace, child, data, as_factor, False)
        gain, length = appeal(workspace, data)
        if gain > best:
            best, coefficient = gain, length
            copy(workspace.favourite, workspace.piece)
    copy(workspace.piece, workspace.favourite)
    return coefficient


@subroutine
def add_term(workspace: Workspace, child: Genome, data: Floats) -> bool:
    """A new term: a monomial, alone or times a function."""
    piece, beside = workspace.piece, pieces.any_term(child, False)
    studied = chance(GUIDED) and study(workspace, child, data, beside, False)
    size = child.genes[beside].value * pieces.small_coefficient()
    if chance(0.5):
        coefficient = _audition(workspace, child, data, False, studied)
        piece.genes[0].value = coefficient or size
    elif studied:
        steer(workspace, data, pieces.monomial(workspace, child, 0, size, below(2)))
    else:
        pieces.monomial(workspace, child, 0, size, 0 if chance(0.25) else pieces.some_columns())
        if chance(0.3):
            piece.genes[0].value = either_sign(pieces.natural_coefficient(workspace, piece, 0))
    place(workspace, child, beside, child.genes[beside].depth)
    return True


@subroutine
def add_factor(workspace: Workspace, child: Genome, data: Floats) -> bool:
    """A term times f(...), (1 + monomial)**p or (1 + f(...))**p, perhaps in place of one of its factors."""
    piece, term = workspace.piece, pieces.any_term(child, True)
    if chance(0.25):
        old = any_gene(child, GROUP, KINDS)
        if old >= 0:
            term = owner_of(child, old)
            cut(child, old, end_of(child, old))
    studied = chance(GUIDED) and study(workspace, child, data, term, True)
    if chance(0.6):
        _audition(workspace, child, data, True, studied)
        cut(piece, 0, 1)
    else:
        pieces.one_plus(workspace, 1)
        added = pieces.monomial(
            workspace, child, 2, pieces.small_coefficient(), below(2) if studied else pieces.some_columns()
        )
        if studied:
            steer(workspace, data, added)
            slope = piece.genes[added].value / piece.genes[0].value
            piece.genes[added].value = max(slope, -0.5) if chance(0.7) else log_uniform(0.1, 3.0)
    child.genes[term].state = LOOSE
    place(workspace, child, term + 1, child.genes[term].depth + 1)
    return True


@subroutine
def shift(workspace: Workspace, child: Genome, data: Floats) -> bool:
    """x**p becomes (x + ...)**p, or (x**(p/q) + ...)**q."""
    index = any_gene(child, COLUMN, COLUMN)
    if index < 0:
        return False
    piece, gene, owner = workspace.piece, child.genes[index], owner_of(child, index)
    outer = gene.value if chance(0.6) else math.copysign(SHIFT_POWERS[below(len(SHIFT_POWERS))], gene.value)
    if chance(0.35):
        push(piece, GROUP, 1, gene.value if chance(0.5) else pieces.bracket_exponent() * 2.0)
        pieces.difference(workspace, data, 2, gene.column, 1.0, pieces.CENTRED)
    else:
        studied = chance(GUIDED) and study(workspace, child, data, owner, True)
        push(piece, GROUP, 1, outer)
        push(piece, TERM, 2, 1.0)
        push_column(piece, 3, gene.column, gene.value / outer)
        added = pieces.monomial(workspace, child, 2, pieces.small_coefficient(), 0 if studied else below(3))
        if studied:
            push_column(piece, 3, gene.column, -gene.value / outer)
            steer(workspace, data, added)
            push_column(piece, 3, gene.column, gene.value / outer)
            piece.genes[added].value = max(piece.genes[added].value / outer, -0.7)
    if gene.state != PINNED:
        piece.genes[0].state = LOOSE
    depth = gene.depth
    child.genes[owner].state = LOOSE
    cut(child, index, index + 1)
    place(workspace, child, index, depth)
    return True


@subroutine
def wrap(workspace: Workspace, child: Genome) -> bool:
    """Put some of a term's factors, or some terms, inside a function or under a power."""
    piece, term, kind = workspace.piece, pieces.any_term(child, True), workspace.rules.deck[below(DECK)]
    depth, kept = child.genes[term].depth + 1, 1.0 if chance(0.4) else 0.6
    push(piece, kind, 1, pieces.bracket_exponent() if kind == GROUP else 1.0)
    push(piece, TERM, 2, log_uniform(0.2, 2.0))
    factor = term + 1
    while factor < end_of(child, term):
        end = end_of(child, factor)
        if chance(kept):
            graft(piece, piece.length, 3, child, factor, end)
            cut(child, factor, end)
        else:
            factor = end
    if chance(0.4):
        piece.genes[1].value = pieces.natural_coefficient(workspace, piece, 1)
    if kind == GROUP:
        push(piece, TERM, 2, pieces.small_coefficient())
    child.genes[term].state = LOOSE
    place(workspace, child, term + 1, depth)
    return piece.length > 2


@subroutine
def cross(child: Genome, mate: Genome) -> bool:
    """A term or a factor of the mate joins the child, or takes the place of one of its own."""
    given = below(mate.length) if chance(0.4) else any_gene(mate, GROUP, KINDS)
    if given < 0:
        return False
    term = pieces.any_term(child, mate.genes[given].kind != TERM)
    at = term if mate.genes[given].kind == TERM else term + 1
    depth = child.genes[term].depth + at - term
    if chance(0.3) and at < end_of(child, term):
        cut(child, at, end_of(child, at))
    graft(child, at, depth, mate, given, end_of(mate, given))
    child.genes[term].state = LOOSE
    return True


@subroutine
def echo(workspace: Workspace, child: Genome) -> bool:
    index = below(child.length)
    if any_gene(child, COLUMN, COLUMN) < 0 or (child.genes[index].kind == TERM and is_constant(child, index)):
        return False
    drafts.echo(workspace, child, index, child.genes[index].depth)
    place(workspace, child, index, child.genes[index].depth)
    return True
