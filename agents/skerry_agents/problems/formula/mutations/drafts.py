"""Random functions for a formula, with arguments in the shapes that laws have."""

import math

from skerry_agents.problems.formula.evaluation.workspace import (
    DECK,
    POSITIVE,
    Workspace,
    below,
    chance,
    either_sign,
    log_uniform,
)
from skerry_agents.problems.formula.genome.genes import (
    ASIN,
    COLUMN,
    EXP,
    GROUP,
    KINDS,
    LOG,
    SIN,
    TAN,
    TERM,
    Genome,
    cut,
    end_of,
    graft,
    push,
    push_column,
)
from skerry_agents.problems.formula.mutations.guidance import tune
from skerry_agents.problems.formula.mutations.pieces import (
    CENTRED,
    NATURAL_RANGE,
    any_gene,
    difference,
    function_exponent,
    monomial,
    natural_coefficient,
    one_plus,
    small_coefficient,
    some_columns,
)
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

FREQUENCIES = 500  # tried for one wave, over all its monomials
FREQUENCIES_PER_ROW = 3.0


@subroutine
def _variable_exponent(workspace: Workspace, parent: Genome, depth: int, column: int) -> None:
    """m*log(x), whose exponential is x**m."""
    piece = workspace.piece
    term = monomial(workspace, parent, depth, 1.0, 1)
    piece.genes[term].value = either_sign(natural_coefficient(workspace, piece, term))
    push(piece, LOG, depth + 1, 1.0)
    term = push(piece, TERM, depth + 2, 1.0)
    push_column(piece, depth + 3, column, 1.0)
    piece.genes[term].value = natural_coefficient(workspace, piece, term)


@subroutine
def _product_of_differences(workspace: Workspace, data: Floats, depth: int, column: int) -> None:
    """(x - a)*(z - b), or (x - y)*z."""
    piece, other = workspace.piece, (column + 1 + below(workspace.inputs - 1)) % workspace.inputs
    term = push(piece, TERM, depth, 1.0)
    push_column(piece, depth + 1, other, 1.0)
    push_column(piece, depth + 1, column, 1.0)
    piece.genes[term].value = natural_coefficient(workspace, piece, term)
    both = workspace.inputs == 2 or chance(0.4)
    piece.length = term + (1 if both else 2)
    push(piece, GROUP, depth + 1, 1.0)
    difference(workspace, data, depth + 2, column, 1.0, 1.0 if both else 0.0)
    if both:
        push(piece, GROUP, depth + 1, 1.0)
        difference(workspace, data, depth + 2, other, 1.0, 1.0)


@subroutine
def _argument(workspace: Workspace, parent: Genome, data: Floats, depth: int, kind: int) -> None:
    """A sum for a function of this kind to take."""
    piece, column = workspace.piece, below(workspace.inputs)
    periodic, spread = SIN <= kind <= TAN, workspace.columns[column].spread
    model = any_gene(parent, GROUP, KINDS) if chance(0.2) else -1
    if model >= 0:
        graft(piece, piece.length, depth, parent, model + 1, end_of(parent, model))
    elif kind == EXP and chance(0.3):
        push(piece, TERM, depth, -log_uniform(0.3, 30.0) / (spread * spread))
        push(piece, GROUP, depth + 1, 2.0)
        difference(workspace, data, depth + 2, column, 1.0, CENTRED)
    elif (
        kind == EXP
        and workspace.columns[column].domain == POSITIVE
        and workspace.rules.kinds >> LOG & 1
        and chance(0.2)
    ):
        _variable_exponent(workspace, parent, depth, column)
    elif periodic and workspace.inputs > 1 and chance(0.22):
        _product_of_differences(workspace, data, depth, column)
    elif kind == GROUP or (kind != EXP and kind != LOG and chance(0.2 if periodic else 0.4)):
        unit = math.exp(workspace.columns[column].log_scale)
        natural = periodic and NATURAL_RANGE[0] < unit < NATURAL_RANGE[1]
        difference(
            workspace, data, depth, column, unit if natural else log_uniform(0.3, 3.0) / spread, CENTRED
        )
    else:
        term = monomial(
            workspace, parent, depth, log_uniform(0.1, 0.5 if kind == ASIN else 3.0), some_columns()
        )
        if chance(0.8 if periodic else 0.3):
            piece.genes[term].value = natural_coefficient(workspace, piece, term)
        if kind == EXP and chance(0.6):
            piece.genes[term].value *= -1.0
        if kind == LOG and chance(0.5):
            push(piece, TERM, depth, 1.0)


@subroutine
def _tuned_wave(workspace: Workspace, parent: Genome, data: Floats, depth: int) -> None:
    """The sine that stands out most in the residual, of those of several monomials."""
    piece = workspace.piece
    start = push(piece, SIN, depth, 1.0) + 1
    frequencies = int(log_uniform(8.0, 9.0 + FREQUENCIES_PER_ROW * workspace.width))
    strongest = its_phase = -1.0
    for _ in range(min(1 + FREQUENCIES // frequencies, 3 * workspace.inputs)):
        term = monomial(workspace, parent, depth + 1, 1.0, 1 + below(3) if chance(0.7) else 1)
        power, phase = tune(workspace, data, term, frequencies)
        if power > strongest:
            strongest, its_phase = power, phase
            cut(piece, start, term)
        else:
            piece.length = term
    push(piece, TERM, depth + 1, its_phase)


@subroutine
def function(workspace: Workspace, parent: Genome, data: Floats, depth: int, tuned: bool) -> None:
    """A factor other than a column. A wave can be `tuned` to the residual, once that is studied."""
    kind = workspace.rules.deck[below(DECK)]
    if tuned and workspace.rules.kinds >> SIN & 1:
        _tuned_wave(workspace, parent, data, depth)
    else:
        push(workspace.piece, kind, depth, 2.0 if kind == GROUP else function_exponent())
        _argument(workspace, parent, data, depth + 1, kind)


@subroutine
def echo(workspace: Workspace, parent: Genome, index: int, depth: int) -> None:
    """A factor again, perhaps on other columns, as the symmetry of many laws has it."""
    piece, start = workspace.piece, workspace.piece.length
    graft(piece, start, depth, parent, index, end_of(parent, index))
    if chance(0.3):
        piece.genes[start].value = function_exponent()
        return
    step = 1 + below(workspace.inputs - 1)
    only = piece.genes[max(any_gene(piece, COLUMN, COLUMN), 0)].column if chance(0.3) else -1
    for inner in range(start, piece.length):
        gene = piece.genes[inner]
        if gene.kind == COLUMN and (only < 0 or gene.column == only):
            gene.column = (gene.column + step) % workspace.inputs


@subroutine
def draft(workspace: Workspace, parent: Genome, data: Floats, as_factor: bool, tuned: bool) -> None:
    """Make the piece a term with a new function in it. To be a factor, it has no columns of its own."""
    workspace.piece.length = 0
    monomial(workspace, parent, 0, 1.0, 0 if as_factor or chance(0.6) else some_columns())
    model = any_gene(parent, GROUP, KINDS) if not tuned and chance(0.2) else -1
    if model >= 0:
        echo(workspace, parent, model, 1)
    elif as_factor and chance(0.25):
        one_plus(workspace, 1)
        coefficient = either_sign(1.0) if chance(0.5) else small_coefficient()
        monomial(workspace, parent, 2, coefficient, 0 if chance(0.7) else 1)
        function(workspace, parent, data, 3, tuned)
    else:
        function(workspace, parent, data, 1, tuned)
        if not tuned and not as_factor and chance(0.15):
            function(workspace, parent, data, 1, False)
