"""Replace the functions of a term, and refit the powers in front by a log-linear regression.

A series can come so close to 1/(exp(m) - 1) that no small step leads from one to the other. But on a log
scale the powers in front of any function are a linear fit, so many functions can be tried cheaply.
"""

import math

from skerry_agents.problems.formula.evaluation.workspace import MOST_POWERS, Workspace
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    EXP,
    FITTED,
    GROUP,
    RELAXED,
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
from skerry_agents.problems.formula.genome.search_space import POSITIVE, SIGNED, value_row
from skerry_agents.problems.formula.mutations import fragments, function_fragments
from skerry_agents.problems.formula.mutations.fragments import scope
from skerry_agents.problems.formula.mutations.sampling import (
    any_column,
    any_gene,
    any_kind,
    below,
    chance,
    either_sign,
    later_column,
    log_uniform,
)
from skerry_agents.problems.formula.mutations.score_test import linearise_at, set_basis, set_direction
from skerry_agents.regression import functions
from skerry_agents.regression.autodiff import dot
from skerry_agents.regression.solvers.normal_equations import substitute
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

BORROWED_POWERS = (1.0, 1.0, 1.0, 1.0, 1.0, -1.0, -1.0, 0.5, 0.5, -0.5, 2.0)
TRIES_PER_SHAPE = 8
MOST_TRIES = 80
ANY_FACTOR = 0.2  # the share of replacements that try factors of every sort
WRONG_SIGN = 4.0  # the squared error, relative to the wanted value, of its negative
ROUND_ENOUGH = 0.2


@subroutine
def _strip(child: Genome) -> int:
    """Take from some term one function or all, and perhaps its siblings; return where it is."""
    term, built = owner_of(child, max(any_gene(child, COLUMN, COLUMN), 1)), -1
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
    """Make the fragment f(m), (1 + m)**p or (1 + c*f(m))**p, and return the term that is m."""
    fragment, kind, depth = workspace.fragment, any_kind(workspace.space), 1
    fragment.length = 0
    push(fragment, TERM, 0, 1.0)
    if kind == GROUP or chance(0.7 if kind == EXP else 0.15):
        fragments.one_plus(workspace, 1)
        depth = 2
    if kind != GROUP:
        if depth > 1:
            fragment.genes[push(fragment, TERM, 2, -1.0 if chance(0.7) else 1.0)].state = (
                FITTED if chance(0.6) else RELAXED
            )
            depth = 3
        exponent = fragments.function_exponent()
        push(fragment, kind, depth, exponent if depth == 1 else 1.0)
        depth += 1
    if chance(0.25):
        return fragments.monomial(workspace, parent, depth, 1.0, fragments.some_columns())
    inner, model = (
        push(fragment, TERM, depth, 1.0),
        owner_of(parent, max(any_gene(parent, COLUMN, COLUMN), 0)),
    )
    power = BORROWED_POWERS[below(len(BORROWED_POWERS))]
    fragments.borrow_columns(workspace, parent, max(model, 0), depth + 1, power, 1.0 if chance(0.85) else 0.6)
    return inner


@subroutine
def _redraw(workspace: Workspace, inner: int) -> None:
    """New coefficients for the fragment's relaxed terms."""
    fragment = workspace.fragment
    for index in range(1, inner):
        if fragment.genes[index].kind == TERM and fragment.genes[index].state == RELAXED:
            fragment.genes[index].value = math.copysign(log_uniform(0.1, 10.0), fragment.genes[index].value)
    value = (
        fragments.natural_coefficient(workspace, fragment, inner) if chance(0.3) else log_uniform(0.03, 4.0)
    )
    fragment.genes[inner].value = (
        either_sign(value) if fragment.genes[owner_of(fragment, inner)].kind <= EXP else value
    )


@subroutine
def _design(workspace: Workspace, data: Floats, first: int, signed: bool) -> int:
    """Fill the Jacobian with a constant and the columns' log magnitudes, weighted, and count them."""
    test, log_fit, jacobian = workspace.score_test, workspace.log_fit, workspace.program.tape.jacobian
    for row in range(test.width):
        jacobian[0, row] = log_fit.wanted[row]
    count = 1
    for offset in range(scope(workspace).count):
        column = later_column(scope(workspace), first, offset)
        domain = workspace.space.columns[column].domain
        if count <= MOST_POWERS and (domain == POSITIVE or (signed and domain == SIGNED)):
            logarithm, out = data[value_row(column) + 1, test.start :], jacobian[count]
            for row in range(test.width):
                out[row] = log_fit.wanted[row] * logarithm[row]
            log_fit.columns[count] = column
            count += 1
    return count


@subroutine
def _log_loss(workspace: Workspace, data: Floats) -> float:
    """About what the loss would be with this fragment, times the best monomial."""
    if not set_direction(workspace, data):
        return math.inf
    test, wanted, miss = workspace.score_test, workspace.log_fit.wanted, workspace.log_fit.miss
    agreeing = total = 0.0
    for row in range(test.width):
        ratio = wanted[row] / test.direction[row]
        miss[row] = wanted[row] * functions.log(abs(ratio) + 1e-300)
        total += wanted[row] * wanted[row]
        agreeing += wanted[row] * wanted[row] if ratio > 0.0 else 0.0
    loss = dot(miss, miss, test.width) + WRONG_SIGN * min(agreeing, total - agreeing)
    for slot in range(test.rank):
        loss -= dot(miss, test.basis[slot], test.width) ** 2
    return loss


@subroutine
def _fit_powers(
    workspace: Workspace, child: Genome, data: Floats, term: int, first: int, signed: bool
) -> None:
    """Give the term the monomial that goes best with the fragment."""
    test, log_fit, tape = workspace.score_test, workspace.log_fit, workspace.program.tape
    _log_loss(workspace, data)
    agreement = dot(test.direction, log_fit.wanted, test.width)
    count = _design(workspace, data, first, signed)
    for row in range(test.width):
        tape.jacobian[count, row] = log_fit.miss[row]
    set_basis(test, tape, count)
    substitute(tape, count, count)
    child.genes[term].value *= math.copysign(math.exp(tape.move[0]), agreement)
    for slot in range(1, count):
        power, column = tape.move[slot], log_fit.columns[slot]
        step = 2.0 if workspace.space.columns[column].domain == SIGNED else 1.0  # which keeps the sign
        whole = step * math.floor(power / step + 0.5)
        index = insert(child, term + 1, COLUMN, child.genes[term].depth + 1, whole, column)
        if step == 1.0 and abs(power - whole) > ROUND_ENOUGH:
            child.genes[index].value, child.genes[index].state = power, RELAXED


@subroutine
def replace_function(workspace: Workspace, child: Genome, parent: Genome, data: Floats) -> bool:
    test, term, first = workspace.score_test, _strip(child), any_column(scope(workspace))
    signed = chance(0.5)  # whether even powers of signed columns are tried too
    if not linearise_at(workspace, child, data, term, True):
        return False
    for row in range(test.width):
        workspace.log_fit.wanted[row] = test.sensitivity[row] + test.residual[row]
    set_basis(test, workspace.program.tape, _design(workspace, data, first, signed))
    least, inner, general = math.inf, 0, chance(ANY_FACTOR)
    for attempt in range(int(log_uniform(TRIES_PER_SHAPE, MOST_TRIES))):
        if general:
            function_fragments.term_with_function(workspace, parent, data, True, False)
        else:
            inner = inner if attempt % TRIES_PER_SHAPE else _shape(workspace, parent)
            _redraw(workspace, inner)
        loss = _log_loss(workspace, data)
        if loss < least:
            least = loss
            copy(workspace.best_fragment, workspace.fragment)
    if least == math.inf:
        return False
    copy(workspace.fragment, workspace.best_fragment)
    _fit_powers(workspace, child, data, term, first, signed)
    graft(child, term + 1, child.genes[term].depth + 1, workspace.fragment, 1, workspace.fragment.length)
    child.genes[term].state = RELAXED
    return True
