"""Random subtrees that hold a function, with a monomial, a difference or a borrowed sum as its argument."""

import math

from skerry_agents.problems.formula.evaluation.workspace import Workspace
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    EXP,
    GROUP,
    KINDS,
    LOG,
    SIN,
    TERM,
    Genome,
    cut,
    end_of,
    graft,
    owner_of,
    push,
    push_column,
    set_argument,
)
from skerry_agents.problems.formula.genome.search_space import POSITIVE
from skerry_agents.problems.formula.mutations.fragments import (
    CENTRED,
    NATURAL_RANGE,
    difference,
    function_exponent,
    monomial,
    natural_coefficient,
    one_plus,
    plain_coefficient,
    scale_ratio,
    scope,
    small_coefficient,
    some_columns,
)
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
from skerry_agents.problems.formula.mutations.score_test import periodogram_peak
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

SHIFTED = 0.3  # the share of monomials under a function whose columns become differences
FASTEST_WAVE = 1e5  # in scaled units. No fit can find so fast a wave, but a plain number may hit it.
FREQUENCIES = 500  # tried for one wave, over all its monomials
FREQUENCIES_PER_ROW = 3.0


@subroutine
def _variable_exponent(workspace: Workspace, parent: Genome, depth: int, column: int) -> None:
    """m*log(x), whose exponential is x**m."""
    fragment = workspace.fragment
    term = monomial(workspace, parent, depth, 1.0, 1)
    fragment.genes[term].value = either_sign(natural_coefficient(workspace, fragment, term))
    push(fragment, LOG, depth + 1, 1.0)
    term = push(fragment, TERM, depth + 2, 1.0)
    push_column(fragment, depth + 3, column, 1.0)
    fragment.genes[term].value = natural_coefficient(workspace, fragment, term)


@subroutine
def _measured_from_elsewhere(workspace: Workspace, data: Floats, term: int) -> None:
    """Put differences in place of most columns of the last term: few quantities have a natural zero."""
    fragment, centred = workspace.fragment, 1.0 if chance(0.6) else 0.0
    for index in range(fragment.length - 1, term, -1):
        column, depth, exponent = (
            fragment.genes[index].column,
            fragment.genes[index].depth,
            fragment.genes[index].value,
        )
        if exponent > 0.0 and chance(0.9):
            cut(fragment, index, index + 1)
            push(fragment, GROUP, depth, exponent)
            difference(workspace, data, depth + 1, column, 1.0, centred)


@subroutine
def _argument(workspace: Workspace, parent: Genome, data: Floats, depth: int, kind: int) -> None:
    """A sum for a function of this kind to take."""
    fragment, column = workspace.fragment, any_column(scope(workspace))
    facts, spread = workspace.space.functions[kind], workspace.space.columns[column].spread
    periodic = facts.periodic
    model = any_gene(parent, GROUP, KINDS) if chance(0.2) else -1
    if model >= 0:
        graft(fragment, fragment.length, depth, parent, model + 1, end_of(parent, model))
    elif kind == EXP and chance(0.3):
        push(fragment, TERM, depth, -log_uniform(0.3, 30.0) / (spread * spread))
        push(fragment, GROUP, depth + 1, 2.0)
        difference(workspace, data, depth + 2, column, 1.0, CENTRED)
    elif (
        kind == EXP
        and workspace.space.columns[column].domain == POSITIVE
        and workspace.space.functions[LOG].allowed
        and chance(0.2)
    ):
        _variable_exponent(workspace, parent, depth, column)
    elif kind == GROUP or (kind != EXP and kind != LOG and chance(0.2 if periodic else 0.4)):
        unit = math.exp(workspace.space.columns[column].log_scale)
        natural = periodic and NATURAL_RANGE[0] < unit < NATURAL_RANGE[1]
        difference(
            workspace, data, depth, column, unit if natural else log_uniform(0.3, 3.0) / spread, CENTRED
        )
    else:
        shifted = chance(SHIFTED)
        columns = min(some_columns() + shifted, scope(workspace).count + (not shifted) * 2)
        term = monomial(workspace, parent, depth, log_uniform(0.1, facts.reach), columns)
        if shifted or chance(0.8 if periodic else 0.3):
            largest = FASTEST_WAVE if periodic else NATURAL_RANGE[1]
            fragment.genes[term].value = plain_coefficient(workspace, fragment, term, largest)
        if shifted:
            _measured_from_elsewhere(workspace, data, term)
        if kind == EXP and chance(0.6):
            fragment.genes[term].value *= -1.0
        if kind == LOG and chance(0.5):
            push(fragment, TERM, depth, 1.0)


@subroutine
def _tuned_wave(workspace: Workspace, parent: Genome, data: Floats, depth: int) -> None:
    """The sine that stands out most in the residual, of those of several monomials."""
    fragment = workspace.fragment
    start = push(fragment, SIN, depth, 1.0) + 1
    frequencies = int(log_uniform(8.0, 9.0 + FREQUENCIES_PER_ROW * workspace.score_test.width))
    strongest = its_phase = -1.0
    for _ in range(min(1 + FREQUENCIES // frequencies, 3 * scope(workspace).count)):
        term = monomial(workspace, parent, depth + 1, 1.0, 1 + below(3) if chance(0.7) else 1)
        power, phase = periodogram_peak(workspace, data, term, frequencies)
        if power > strongest:
            strongest, its_phase = power, phase
            cut(fragment, start, term)
        else:
            fragment.length = term
    push(fragment, TERM, depth + 1, its_phase)


@subroutine
def function(workspace: Workspace, parent: Genome, data: Floats, depth: int, tuned: bool) -> None:
    """A factor other than a column. A wave can be `tuned` to the residual of the score test."""
    kind = any_kind(workspace.space)
    if tuned and workspace.space.functions[SIN].allowed:
        _tuned_wave(workspace, parent, data, depth)
    else:
        push(workspace.fragment, kind, depth, 2.0 if kind == GROUP else function_exponent())
        for argument in range(workspace.space.functions[kind].arity):
            start = workspace.fragment.length
            if argument and chance(0.5):  # a function's later arguments are often its parameters
                push(workspace.fragment, TERM, depth + 1, log_uniform(0.3, 3.0))
            else:
                _argument(workspace, parent, data, depth + 1, kind)
            set_argument(workspace.fragment, start, workspace.fragment.length, argument)


@subroutine
def duplicate(workspace: Workspace, parent: Genome, index: int, depth: int) -> None:
    """A factor again, perhaps on other columns, as the symmetry of many laws has it."""
    fragment, start = workspace.fragment, workspace.fragment.length
    graft(fragment, start, depth, parent, index, end_of(parent, index))
    if chance(0.3):
        fragment.genes[start].value = function_exponent()
        return
    step = 1 + below(scope(workspace).count - 1)
    only = fragment.genes[max(any_gene(fragment, COLUMN, COLUMN), 0)].column if chance(0.3) else -1
    for inner in range(start, fragment.length):
        gene = fragment.genes[inner]
        if gene.kind == COLUMN and (only < 0 or gene.column == only):
            other, owner = later_column(scope(workspace), gene.column, step), owner_of(fragment, inner)
            if owner >= start:
                fragment.genes[owner].value *= scale_ratio(workspace, other, gene.column) ** gene.value
            gene.column = other


@subroutine
def term_with_function(
    workspace: Workspace, parent: Genome, data: Floats, as_factor: bool, tuned: bool
) -> None:
    """Make the fragment a term with a new function in it. To be a factor, it has no columns of its own."""
    workspace.fragment.length = 0
    monomial(workspace, parent, 0, 1.0, 0 if as_factor or chance(0.6) else some_columns())
    model = any_gene(parent, GROUP, KINDS) if not tuned and chance(0.2) else -1
    if model >= 0:
        duplicate(workspace, parent, model, 1)
    elif as_factor and chance(0.25):
        one_plus(workspace, 1)
        coefficient = either_sign(1.0) if chance(0.5) else small_coefficient()
        monomial(workspace, parent, 2, coefficient, 0 if chance(0.7) else 1)
        function(workspace, parent, data, 3, tuned)
    else:
        function(workspace, parent, data, 1, tuned)
        if not tuned and not as_factor and chance(0.15):
            function(workspace, parent, data, 1, False)
