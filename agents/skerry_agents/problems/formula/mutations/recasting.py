"""Build a term anew, as a monomial times some function of a monomial that has proved its worth.

A series can come so close to 1/(exp(m) - 1) that no small step leads from one to the other. But on a log
scale the powers in front of any function are a linear fit, so many functions can be tried cheaply.
"""

import math

from skerry_agents.problems.formula.evaluation.workspace import (
    DECK,
    POSITIVE,
    Workspace,
    below,
    chance,
    either_sign,
    log_uniform,
    value_lane,
)
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    EXP,
    FITTED,
    GROUP,
    LOOSE,
    TAN,
    TERM,
    Genome,
    copy,
    cut,
    end_of,
    graft,
    insert,
    keep_only,
    owner_of,
    push,
)
from skerry_agents.problems.formula.mutations import drafts, pieces
from skerry_agents.problems.formula.mutations.guidance import find_lever, levered_piece, make_basis
from skerry_agents.regression import functions
from skerry_agents.regression.autodiff import dot
from skerry_agents.regression.normal_equations import substitute
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

MOST_POWERS = 12
BORROWED_POWERS = (1.0, 1.0, 1.0, 1.0, 1.0, -1.0, -1.0, 0.5, 0.5, -0.5, 2.0)
TRIES_PER_SHAPE = 8
MOST_TRIES = 80
HYPERBOLIC = 0.25
ANY_FACTOR = 0.2  # the share of recastings that try factors of every sort
WRONG_SIGN = 4.0  # the squared error, relative to the wanted value, of its negative
WANTED, LOG_MISS = 1, 2  # lanes
ROUND_ENOUGH = 0.2


@subroutine
def _strip(child: Genome) -> int:
    """Take from some term one function or all, and perhaps its siblings; return where it is."""
    term, built = owner_of(child, max(pieces.any_gene(child, COLUMN, COLUMN), 1)), -1
    while term > 0 and child.genes[term].depth and (built < 0 or chance(0.8)):
        built = owner_of(child, term)
        term = owner_of(child, built)
    term, thorough = max(term, 0), chance(0.4)
    for factor in range(end_of(child, term) - 1, term, -1):
        gene = child.genes[factor]
        if gene.depth == child.genes[term].depth + 1 and (
            factor == built or (thorough and gene.kind != COLUMN)
        ):
            cut(child, factor, end_of(child, factor))
    return keep_only(child, term) if chance(0.6) else term


@subroutine
def _shape(workspace: Workspace, parent: Genome) -> int:
    """Make the piece f(m), (1 + m)**p or (1 + c*f(m))**p, and return the term that is m."""
    piece, kind, depth = workspace.piece, workspace.rules.deck[below(DECK)], 1
    piece.length = 0
    push(piece, TERM, 0, 1.0)
    if kind == GROUP or chance(0.7 if kind == EXP else 0.15):
        pieces.one_plus(workspace, 1)
        depth = 2
    if kind != GROUP:
        if depth > 1:
            piece.genes[push(piece, TERM, 2, -1.0 if chance(0.7) else 1.0)].state = (
                FITTED if chance(0.6) else LOOSE
            )
            depth = 3
        exponent = either_sign(1.0) if kind == TAN else pieces.function_exponent()
        push(piece, kind, depth, exponent if depth == 1 else 1.0)
        depth += 1
    if chance(0.25):
        return pieces.monomial(workspace, parent, depth, 1.0, pieces.some_columns())
    inner, model = (
        push(piece, TERM, depth, 1.0),
        owner_of(parent, max(pieces.any_gene(parent, COLUMN, COLUMN), 0)),
    )
    power = BORROWED_POWERS[below(len(BORROWED_POWERS))]
    pieces.borrow_columns(workspace, parent, max(model, 0), depth + 1, power, 1.0 if chance(0.85) else 0.6)
    return inner


@subroutine
def _redraw(workspace: Workspace, inner: int) -> None:
    """New coefficients for the piece's loose terms."""
    piece = workspace.piece
    for index in range(1, inner):
        if piece.genes[index].kind == TERM and piece.genes[index].state == LOOSE:
            piece.genes[index].value = math.copysign(log_uniform(0.1, 10.0), piece.genes[index].value)
    value = pieces.natural_coefficient(workspace, piece, inner) if chance(0.3) else log_uniform(0.03, 4.0)
    piece.genes[inner].value = (
        either_sign(value) if piece.genes[owner_of(piece, inner)].kind <= EXP else value
    )


@subroutine
def _balance(workspace: Workspace, inner: int) -> None:
    """Make (1 + c*exp(m))**p a power of a hyperbolic sine or cosine, by the factor exp(-p*m/2)."""
    piece = workspace.piece
    if piece.genes[1].kind == GROUP and piece.genes[inner - 1].kind == EXP:
        piece.length = end_of(piece, 1)
        push(piece, EXP, 1, 1.0)
        push(piece, TERM, 2, -piece.genes[1].value * piece.genes[inner].value / 2.0)
        pieces.borrow_columns(workspace, piece, inner, 3, 1.0, 1.0)


@subroutine
def _design(workspace: Workspace, data: Floats, first: int) -> int:
    """Fill the Jacobian with a constant and logs of positive columns, weighted, and count them."""
    wanted, jacobian, count = workspace.lanes[WANTED], workspace.tape.jacobian, 1
    for row in range(workspace.width):
        jacobian[0, row] = wanted[row]
    for offset in range(workspace.inputs):
        column = (first + offset) % workspace.inputs
        if count <= MOST_POWERS and workspace.columns[column].domain == POSITIVE:
            logarithm, out = data[value_lane(column) + 1, workspace.start :], jacobian[count]
            for row in range(workspace.width):
                out[row] = wanted[row] * logarithm[row]
            workspace.prints[count] = column
            count += 1
    return count


@subroutine
def _log_loss(workspace: Workspace, data: Floats) -> float:
    """About what the loss would be with this piece, times the best monomial."""
    if not levered_piece(workspace, data):
        return math.inf
    values, wanted, miss = workspace.lanes[0], workspace.lanes[WANTED], workspace.lanes[LOG_MISS]
    agreeing = total = 0.0
    for row in range(workspace.width):
        ratio = wanted[row] / values[row]
        miss[row] = wanted[row] * functions.log(abs(ratio) + 1e-300)
        total += wanted[row] * wanted[row]
        agreeing += wanted[row] * wanted[row] if ratio > 0.0 else 0.0
    loss = dot(miss, miss, workspace.width) + WRONG_SIGN * min(agreeing, total - agreeing)
    for slot in range(workspace.basis):
        loss -= dot(miss, workspace.tape.jacobian[slot], workspace.width) ** 2
    return loss


@subroutine
def _fit_powers(workspace: Workspace, child: Genome, data: Floats, term: int, first: int) -> None:
    """Give the term the monomial that goes best with the piece."""
    tape = workspace.tape
    _log_loss(workspace, data)
    agreement = dot(workspace.lanes[0], workspace.lanes[WANTED], workspace.width)
    count = _design(workspace, data, first)
    for row in range(workspace.width):
        tape.jacobian[count, row] = workspace.lanes[LOG_MISS, row]
    make_basis(workspace, count)
    substitute(tape, count, count)
    child.genes[term].value *= math.copysign(math.exp(tape.move[0]), agreement)
    for slot in range(1, count):
        power = tape.move[slot]
        whole = float(math.floor(power + 0.5))
        index = insert(child, term + 1, COLUMN, child.genes[term].depth + 1, whole, workspace.prints[slot])
        if abs(power - whole) > ROUND_ENOUGH:
            child.genes[index].value, child.genes[index].state = power, LOOSE


@subroutine
def recast(workspace: Workspace, child: Genome, parent: Genome, data: Floats) -> bool:
    term, first = _strip(child), below(workspace.inputs)
    if not find_lever(workspace, child, data, term, True):
        return False
    residual = workspace.tape.jacobian[workspace.tape.count]
    for row in range(workspace.width):
        workspace.lanes[WANTED, row] = workspace.lever[row] + residual[row]
    make_basis(workspace, _design(workspace, data, first))
    least, inner, general, hyperbolic = math.inf, 0, chance(ANY_FACTOR), chance(HYPERBOLIC)
    for attempt in range(int(log_uniform(TRIES_PER_SHAPE, MOST_TRIES))):
        if general:
            drafts.draft(workspace, parent, data, True, False)
        else:
            inner = inner if attempt % TRIES_PER_SHAPE else _shape(workspace, parent)
            _redraw(workspace, inner)
            if hyperbolic:
                _balance(workspace, inner)
        loss = _log_loss(workspace, data)
        if loss < least:
            least = loss
            copy(workspace.favourite, workspace.piece)
    if least == math.inf:
        return False
    copy(workspace.piece, workspace.favourite)
    _fit_powers(workspace, child, data, term, first)
    graft(child, term + 1, child.genes[term].depth + 1, workspace.piece, 1, workspace.piece.length)
    child.genes[term].state = LOOSE
    return True
