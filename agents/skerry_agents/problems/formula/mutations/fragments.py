"""Random subtrees for mutations: monomials, differences and brackets, appended to `workspace.fragment`."""

import math

from skerry_agents.problems.formula.evaluation.workspace import Workspace
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    GROUP,
    PINNED,
    TERM,
    Genome,
    enclose,
    end_of,
    graft,
    owner_of,
    push,
    push_column,
    set_argument,
)
from skerry_agents.problems.formula.genome.search_space import POSITIVE, Unknown, value_row
from skerry_agents.problems.formula.mutations.sampling import (
    any_column,
    any_gene,
    below,
    chance,
    either_sign,
    later_column,
    log_uniform,
)
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

PLAIN_MULTIPLES = (1.0, 1.0, 1.0, 0.5, 2.0)
WITH_PI = 0.3  # the share of those that are multiplied or divided by pi
NATURAL_RANGE = (0.02, 200.0)  # beyond it, in scaled units, the user's units are no hint
BRACKET_EXPONENTS = (1.0, 1.0, 1.0, -1.0, -1.0, -1.0, -1.0, -0.5, 0.5, 2.0, -2.0)
FUNCTION_EXPONENTS = (1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 2.0, 2.0, -1.0, -2.0)
CENTRED = 0.3


@subroutine
def scope(workspace: Workspace) -> Unknown:
    """The function that is being mutated, with the columns that it may use."""
    return workspace.space.unknowns[workspace.unknown]


@subroutine
def any_term(child: Genome, may_gather: bool) -> int:
    """A term, or perhaps a new one that holds it and the siblings after it in brackets."""
    term = 0 if chance(0.2) else any_gene(child, TERM, TERM)
    if may_gather and chance(0.3):
        owner = owner_of(child, term)
        term, end = owner + 1 if chance(0.8) else term, end_of(child, owner) if owner >= 0 else child.length
        if end_of(child, term) < end:
            enclose(child, term, end, GROUP)
    return term


@subroutine
def place(workspace: Workspace, child: Genome, at: int, depth: int, argument: int) -> None:
    """Put the whole fragment into the child. If it is terms, they add to this argument."""
    set_argument(workspace.fragment, 0, workspace.fragment.length, argument)
    graft(child, at, depth, workspace.fragment, 0, workspace.fragment.length)


@subroutine
def bracket_exponent() -> float:
    return BRACKET_EXPONENTS[below(len(BRACKET_EXPONENTS))]


@subroutine
def borrow_columns(
    workspace: Workspace, source: Genome, term: int, depth: int, power: float, kept: float
) -> None:
    """The columns of a term, raised to a power and rounded to halves, each with the chance `kept`."""
    for index in range(term + 1, end_of(source, term)):
        gene = source.genes[index]
        if gene.kind == COLUMN and gene.depth == source.genes[term].depth + 1 and chance(kept):
            push_column(
                workspace.fragment, depth, gene.column, math.floor(2.0 * power * gene.value + 0.5) / 2.0
            )


@subroutine
def monomial(workspace: Workspace, parent: Genome, depth: int, coefficient: float, columns: int) -> int:
    """A term of so many random columns or, now and then, of most of those in one of the parent's terms."""
    fragment = workspace.fragment
    term = push(fragment, TERM, depth, coefficient)
    power = 2.0 if chance(0.15) else 1.0
    if columns and chance(0.25):
        model, kept = any_gene(parent, TERM, TERM), 1.0 if chance(0.5) else 0.6
        borrow_columns(workspace, parent, model, depth + 1, -power if chance(0.15) else power, kept)
        columns, power = below(2) if fragment.length > term + 1 else 1, 1.0
    column = any_column(scope(workspace))
    for drawn in range(columns):
        column = later_column(scope(workspace), column, 1 + below(scope(workspace).count - 1))
        divides = (
            workspace.space.divides
            and chance(0.4 if drawn else 0.15)
            and workspace.space.columns[column].domain == POSITIVE
        )
        push_column(fragment, depth + 1, column, -power if divides else power)
    return term


@subroutine
def some_columns() -> int:
    return 1 if chance(0.55) else 2 if chance(0.6) else 3


@subroutine
def plain_coefficient(workspace: Workspace, genome: Genome, term: int, largest: float) -> float:
    """A coefficient that is a plain number in the user's units, or else one of about the right size."""
    log_unit = 0.0
    for index in range(term + 1, end_of(genome, term)):
        gene = genome.genes[index]
        if gene.kind == COLUMN and gene.depth == genome.genes[term].depth + 1:
            log_unit += gene.value * workspace.space.columns[gene.column].log_scale
    value = math.exp(log_unit) * PLAIN_MULTIPLES[below(len(PLAIN_MULTIPLES))]
    value *= math.pi ** either_sign(1.0) if chance(WITH_PI) else 1.0
    return value if NATURAL_RANGE[0] < value < largest else log_uniform(0.3, 6.0)


@subroutine
def natural_coefficient(workspace: Workspace, genome: Genome, term: int) -> float:
    return plain_coefficient(workspace, genome, term, NATURAL_RANGE[1])


@subroutine
def scale_ratio(workspace: Workspace, column: int, other: int) -> float:
    """Of two columns' scales, if they are near enough to be in the same unit, and otherwise 1."""
    ratio = math.exp(workspace.space.columns[column].log_scale - workspace.space.columns[other].log_scale)
    return ratio if 0.1 < ratio < 10.0 else 1.0


@subroutine
def difference(
    workspace: Workspace, data: Floats, depth: int, column: int, scale: float, centred: float
) -> None:
    """A column less another, or, with the chance `centred`, less its value in some row, often rounded."""
    fragment = workspace.fragment
    push(fragment, TERM, depth, scale)
    push_column(fragment, depth + 1, column, 1.0)
    other = any_column(scope(workspace))
    if other == column or chance(centred):
        centre, unit = (
            data[value_row(column), below(data.shape[1])],
            math.exp(workspace.space.columns[column].log_scale),
        )
        step = 10.0 ** math.floor(math.log10(2.0 * workspace.space.columns[column].spread * unit)) / unit
        push(
            fragment,
            TERM,
            depth,
            -scale * (step * math.floor(centre / step + 0.5) if chance(0.6) else centre),
        )
        return
    push(
        fragment,
        TERM,
        depth,
        scale * scale_ratio(workspace, other, column) * (-1.0 if chance(0.75) else 1.0),
    )
    push_column(fragment, depth + 1, other, 1.0)


@subroutine
def function_exponent() -> float:
    return FUNCTION_EXPONENTS[below(len(FUNCTION_EXPONENTS))]


@subroutine
def one_plus(workspace: Workspace, depth: int) -> None:
    """The start of a factor (1 + ...)**p."""
    push(workspace.fragment, GROUP, depth, bracket_exponent())
    workspace.fragment.genes[push(workspace.fragment, TERM, depth + 1, 1.0)].state = PINNED


@subroutine
def small_coefficient() -> float:
    return either_sign(log_uniform(0.05, 1.0))
