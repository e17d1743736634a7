"""Random functions for a formula, with arguments in the shapes that laws have."""

import math

from skerry_agents.problems.formula.evolution.genome import (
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
from skerry_agents.problems.formula.evolution.guidance import tune
from skerry_agents.problems.formula.evolution.pieces import (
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
from skerry_agents.problems.formula.evolution.shop import (
    DECK,
    POSITIVE,
    Shop,
    below,
    chance,
    either_sign,
    log_uniform,
)
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

FREQUENCIES = 500  # tried for one wave, over all its monomials
FREQUENCIES_PER_ROW = 3.0


@subroutine
def _variable_exponent(shop: Shop, parent: Genome, depth: int, column: int) -> None:
    """m*log(x), whose exponential is x**m."""
    piece = shop.piece
    term = monomial(shop, parent, depth, 1.0, 1)
    piece.genes[term].value = either_sign(natural_coefficient(shop, piece, term))
    push(piece, LOG, depth + 1, 1.0)
    term = push(piece, TERM, depth + 2, 1.0)
    push_column(piece, depth + 3, column, 1.0)
    piece.genes[term].value = natural_coefficient(shop, piece, term)


@subroutine
def _product_of_differences(shop: Shop, data: Floats, depth: int, column: int) -> None:
    """(x - a)*(z - b), or (x - y)*z."""
    piece, other = shop.piece, (column + 1 + below(shop.inputs - 1)) % shop.inputs
    term = push(piece, TERM, depth, 1.0)
    push_column(piece, depth + 1, other, 1.0)
    push_column(piece, depth + 1, column, 1.0)
    piece.genes[term].value = natural_coefficient(shop, piece, term)
    both = shop.inputs == 2 or chance(0.4)
    piece.length = term + (1 if both else 2)
    push(piece, GROUP, depth + 1, 1.0)
    difference(shop, data, depth + 2, column, 1.0, 1.0 if both else 0.0)
    if both:
        push(piece, GROUP, depth + 1, 1.0)
        difference(shop, data, depth + 2, other, 1.0, 1.0)


@subroutine
def _argument(shop: Shop, parent: Genome, data: Floats, depth: int, kind: int) -> None:
    """A sum for a function of this kind to take."""
    piece, column = shop.piece, below(shop.inputs)
    periodic, spread = SIN <= kind <= TAN, shop.columns[column].spread
    model = any_gene(parent, GROUP, KINDS) if chance(0.2) else -1
    if model >= 0:
        graft(piece, piece.length, depth, parent, model + 1, end_of(parent, model))
    elif kind == EXP and chance(0.3):
        push(piece, TERM, depth, -log_uniform(0.3, 30.0) / (spread * spread))
        push(piece, GROUP, depth + 1, 2.0)
        difference(shop, data, depth + 2, column, 1.0, CENTRED)
    elif (
        kind == EXP
        and shop.columns[column].domain == POSITIVE
        and shop.rules.kinds >> LOG & 1
        and chance(0.2)
    ):
        _variable_exponent(shop, parent, depth, column)
    elif periodic and shop.inputs > 1 and chance(0.22):
        _product_of_differences(shop, data, depth, column)
    elif kind == GROUP or (kind != EXP and kind != LOG and chance(0.2 if periodic else 0.4)):
        unit = math.exp(shop.columns[column].log_scale)
        natural = periodic and NATURAL_RANGE[0] < unit < NATURAL_RANGE[1]
        difference(shop, data, depth, column, unit if natural else log_uniform(0.3, 3.0) / spread, CENTRED)
    else:
        term = monomial(shop, parent, depth, log_uniform(0.1, 0.5 if kind == ASIN else 3.0), some_columns())
        if chance(0.8 if periodic else 0.3):
            piece.genes[term].value = natural_coefficient(shop, piece, term)
        if kind == EXP and chance(0.6):
            piece.genes[term].value *= -1.0
        if kind == LOG and chance(0.5):
            push(piece, TERM, depth, 1.0)


@subroutine
def _tuned_wave(shop: Shop, parent: Genome, data: Floats, depth: int) -> None:
    """The sine that stands out most in the residual, of those of several monomials."""
    piece = shop.piece
    start = push(piece, SIN, depth, 1.0) + 1
    frequencies = int(log_uniform(8.0, 9.0 + FREQUENCIES_PER_ROW * shop.width))
    strongest = its_phase = -1.0
    for _ in range(min(1 + FREQUENCIES // frequencies, 3 * shop.inputs)):
        term = monomial(shop, parent, depth + 1, 1.0, 1 + below(3) if chance(0.7) else 1)
        power, phase = tune(shop, data, term, frequencies)
        if power > strongest:
            strongest, its_phase = power, phase
            cut(piece, start, term)
        else:
            piece.length = term
    push(piece, TERM, depth + 1, its_phase)


@subroutine
def function(shop: Shop, parent: Genome, data: Floats, depth: int, tuned: bool) -> None:
    """A factor other than a column. A wave can be `tuned` to the residual, once that is studied."""
    kind = shop.rules.deck[below(DECK)]
    if tuned and shop.rules.kinds >> SIN & 1:
        _tuned_wave(shop, parent, data, depth)
    else:
        push(shop.piece, kind, depth, 2.0 if kind == GROUP else function_exponent())
        _argument(shop, parent, data, depth + 1, kind)


@subroutine
def echo(shop: Shop, parent: Genome, index: int, depth: int) -> None:
    """A factor again, perhaps on other columns, as the symmetry of many laws has it."""
    piece, start = shop.piece, shop.piece.length
    graft(piece, start, depth, parent, index, end_of(parent, index))
    if chance(0.3):
        piece.genes[start].value = function_exponent()
        return
    step = 1 + below(shop.inputs - 1)
    only = piece.genes[max(any_gene(piece, COLUMN, COLUMN), 0)].column if chance(0.3) else -1
    for inner in range(start, piece.length):
        gene = piece.genes[inner]
        if gene.kind == COLUMN and (only < 0 or gene.column == only):
            gene.column = (gene.column + step) % shop.inputs


@subroutine
def draft(shop: Shop, parent: Genome, data: Floats, as_factor: bool, tuned: bool) -> None:
    """Make the piece a term with a new function in it. To be a factor, it has no columns of its own."""
    shop.piece.length = 0
    monomial(shop, parent, 0, 1.0, 0 if as_factor or chance(0.6) else some_columns())
    model = any_gene(parent, GROUP, KINDS) if not tuned and chance(0.2) else -1
    if model >= 0:
        echo(shop, parent, model, 1)
    elif as_factor and chance(0.25):
        one_plus(shop, 1)
        coefficient = either_sign(1.0) if chance(0.5) else small_coefficient()
        monomial(shop, parent, 2, coefficient, 0 if chance(0.7) else 1)
        function(shop, parent, data, 3, tuned)
    else:
        function(shop, parent, data, 1, tuned)
        if not tuned and not as_factor and chance(0.15):
            function(shop, parent, data, 1, False)
