"""Encoding: from a formula's tree to a genome in normal form, in the scaled units of the kernels."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.genome.function_set import KIND_OF
from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    FITTED,
    GROUP,
    KINDS,
    MAX_ARGUMENTS,
    MAX_DEPTH,
    MAX_EXPONENT,
    MAX_GENES,
    PINNED,
    RELAXED,
    TERM,
    Genome,
    Genomes,
)
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.tree import Apply, Expression, Name, apply


class Factor(NamedTuple):
    kind: int
    exponent: float = 1.0
    column: int = 0
    terms: tuple["Term", ...] = ()
    raised: bool = False  # whether its exponent was written out


class Term(NamedTuple):
    coefficient: float
    factors: tuple[Factor, ...] = ()
    argument: int = 0


def encode(sums: Iterable[Sequence[Term]], loose: bool = False) -> Genomes:
    """A genome for each sum, empty if it would not fit. With `loose`, written exponents are relaxed."""
    rows = [list(_genes(terms, 0, loose)) for terms in sums]
    genomes = np.zeros(len(rows), Genome.dtype)
    for genome, row in zip(genomes, rows, strict=True):
        if len(row) < MAX_GENES and all(depth <= MAX_DEPTH for _, _, depth, *_ in row):
            genome.length = len(row)
            genome.genes[: len(row)] = row
    return genomes


def _genes(terms: Sequence[Term], depth: int, loose: bool) -> Iterator[tuple[float, int, int, int, int, int]]:
    for term in terms:
        yield term.coefficient, TERM, depth, FITTED, term.argument, 0
        for factor in term.factors:
            state = RELAXED if loose and factor.raised else FITTED if factor.exponent % 0.5 else PINNED
            yield factor.exponent, factor.kind, depth + 1, state, 0, factor.column
            yield from _genes(factor.terms, depth + 2, loose)


def terms_of(formula: Expression, dataset: Dataset) -> tuple[Term, ...]:
    """A formula in the user's units as a sum in the dataset's."""
    return scaled_terms(formula, dataset, dataset.target_scale)


def scaled_terms(formula: Expression, dataset: Dataset, unit: float) -> tuple[Term, ...]:
    return _times(1 / unit, _sum(formula, dataset))


def _sum(node: Expression, dataset: Dataset) -> tuple[Term, ...]:
    if not node.names():
        return (Term(_number(node)),)
    if isinstance(node, Name):
        column, axis = next(pair for pair in enumerate(dataset.axes) if pair[1].name == node.name)
        scaled = Term(axis.scale, (Factor(COLUMN, column=column),))
        return (scaled, Term(axis.origin)) if axis.origin else (scaled,)
    assert isinstance(node, Apply)
    first, last = node.operands[0], node.operands[-1]
    match node.operator:
        case "add" | "sub":
            return _sum(first, dataset) + _times(1 if node.operator == "add" else -1, _sum(last, dataset))
        case "neg":
            return _times(-1, _sum(first, dataset))
        case "mul" | "div":
            right = _power(_sum(last, dataset), 1 if node.operator == "mul" else -1)
            left = _power(_sum(first, dataset), 1)
            return (Term(left.coefficient * right.coefficient, left.factors + right.factors),)
        case "pow" if last.names():
            return _sum(apply("exp", last * apply("log", first)), dataset)
        case "pow" | "sqrt":
            power = _power(_sum(first, dataset), _number(last) if node.operator == "pow" else 0.5)
            factors = tuple(factor._replace(raised=node.operator == "pow") for factor in power.factors)
            return (Term(power.coefficient, factors),)
    terms = [
        term._replace(argument=argument)
        for argument, operand in enumerate(node.operands)
        for term in _sum(operand, dataset)
    ]
    return (Term(1.0, (Factor(KIND_OF[node.operator], terms=tuple(terms)),)),)


def _number(constant: Expression) -> float:
    return float(evaluate(constant, {}, 1)[0])


def _times(scale: float, terms: Sequence[Term]) -> tuple[Term, ...]:
    return tuple(Term(scale * term.coefficient, term.factors) for term in terms)


def _power(terms: tuple[Term, ...], exponent: float) -> Term:
    if len(terms) > 1:
        return Term(1.0, (Factor(GROUP, exponent, terms=terms),))
    with np.errstate(all="ignore"):
        coefficient = float(np.float64(terms[0].coefficient) ** exponent)
    return Term(
        coefficient, tuple(part._replace(exponent=part.exponent * exponent) for part in terms[0].factors)
    )


def well_formed(genomes: Genomes, columns: int) -> NDArray[np.bool_]:
    """Which genomes are trees that the kernels can walk without leaving their arrays."""
    length, genes = genomes["length"], genomes["genes"]
    kind, depth, value = genes["kind"], genes["depth"].astype(int), genes["value"]
    used = np.arange(MAX_GENES) < length[:, None]
    next_depth = np.where(np.roll(used, -1, axis=1), np.roll(depth, -1, axis=1), 0)
    is_term = kind == TERM
    checks = (
        (kind >= 0) & (kind < KINDS),
        (depth >= 0) & (depth <= MAX_DEPTH) & (is_term == (depth % 2 == 0)),
        (next_depth <= depth + 1) & (is_term | ((next_depth == depth + 1) == (kind != COLUMN))),
        (genes["column"] >= 0) & (genes["column"] < np.where(kind == COLUMN, columns, 1)),
        (genes["argument"] >= 0) & (genes["argument"] < np.where(is_term, MAX_ARGUMENTS, 1)),
        (genes["state"] == PINNED) | (genes["state"] == FITTED),
        np.abs(value) <= np.where(is_term, np.finfo(float).max, MAX_EXPONENT),
    )
    sound: NDArray[np.bool_] = (np.all(checks, axis=0) | ~used).all(axis=1)
    sound &= (length > 0) & (length < MAX_GENES) & (depth[:, 0] == 0) & (genomes["loss"] >= 0)
    return sound
