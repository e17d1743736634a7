"""Decoding: from a genome to a formula's tree in the user's units."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from skerry_agents.problems.formula.data.dataset import Axis, Dataset
from skerry_agents.problems.formula.genome.function_set import function_set
from skerry_agents.problems.formula.genome.genes import COLUMN, GROUP, TERM, Genome
from skerry_agents.problems.formula.genome.rewrite_rules import respelled
from skerry_agents.problems.formula.knowledge.template_analysis import analysis
from skerry_shared.expression.printing import SHORT, quoted, to_text
from skerry_shared.expression.rewriting.simplification import fold_signs, simplify
from skerry_shared.expression.tree import ZERO, Expression, Name, Number
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.models.formula.knowledge.options import KnowledgeFindings

SAFE_LOG = 300.0  # no product can overflow while the logs of all its scales add up to less
CHECKED_ROWS = slice(256)


@dataclass
class Node:
    """A gene with those under it."""

    index: int
    kind: int
    value: float
    argument: int
    column: int
    children: list["Node"] = field(default_factory=list)

    def leader(self) -> "Node":
        """The term that people would give the coefficient 1: x in x - 3, else the 1 in 1 + 0.4*x**2."""

        def bare(term: Node) -> bool:
            return [(factor.kind, factor.value) for factor in term.children] == [(COLUMN, 1)]

        return min(self.children, key=lambda term: (not bare(term), _order(term)))


class Decoder:
    """A genome as a tree, with the number that takes each coefficient to the user's units.

    In each pair of brackets one term, the leader, gets the coefficient 1. Columns that are `shrunk` are
    divided by a power of ten, so that their own powers stay within floats. With `calls`, the user's functions
    are not written out: each call is a name, which is its text.
    """

    def __init__(self, genome: Genome, dataset: Dataset, shrunk: bool = False, calls: bool = False) -> None:
        self._dataset = dataset
        self._shrunk, self._calls = shrunk, calls
        self._functions = function_set(dataset.job.define)
        self.nodes: list[Node] = []
        path = [Node(-1, GROUP, 1.0, 0, 0)]
        for value, kind, depth, _, argument, column in np.asarray(genome.genes)[: genome.length].tolist():
            self.nodes.append(node := Node(len(self.nodes), kind, value, argument, column))
            path[depth].children.append(node)
            path[depth + 1 :] = [node]
        self._terms = path[0].children
        self.leaders: list[int] = []
        self.units: dict[int, float] = {}
        scales, _, gauges, signed = analysis(dataset)
        for term in self._terms:
            self.units[term.index] = self._unit(term) * scales[term.argument]
        for unknown, powers in gauges.items():  # such an unknown of a template is like a pair of brackets
            if own := [term for term in self._terms if term.argument == unknown]:
                leader = Node(-1, GROUP, 1.0, 0, 0, own).leader()
                self.leaders.append(leader.index)
                scale = leader.value * self.units[leader.index]
                scale = scale if unknown in signed else abs(scale)
                for term in self._terms:
                    self.units[term.index] /= scale ** float(powers[term.argument])

    def _divisor(self, axis: Axis) -> float:
        decades = round(math.log10(abs(axis.scale)))
        return float(f"1e{decades}") if self._shrunk and abs(decades) > 3 else 1.0

    def _unit(self, term: Node) -> float:
        unit = 1.0
        for factor in term.children:
            if factor.kind == COLUMN:
                axis = self._dataset.axes[factor.column]
                unit *= (self._divisor(axis) / abs(axis.scale)) ** factor.value
                continue
            inside = {inner.index: self._unit(inner) for inner in factor.children}
            scale, function = 1.0, self._functions.get(factor.kind)
            if function is None or function.keeps_unit:
                leader = factor.leader()
                self.leaders.append(leader.index)
                scale = leader.value * inside[leader.index]
                scale = abs(scale) if factor.value % 1 or function else scale
                unit *= scale**factor.value
            elif (
                function.parity is not None and factor.value % 1 == 0
            ):  # so that no angle starts with a minus
                leader = min(factor.children, key=lambda inner: (not inner.children, _order(inner)))
                scale = math.copysign(1.0, leader.value * inside[leader.index])
                unit *= (scale**function.parity) ** factor.value
            self.units |= {index: inner / scale for index, inner in inside.items()}
        return unit

    def formula(self, exact: dict[int, float]) -> Expression:
        """The tree as it stands, with the `exact` coefficients of some terms."""
        bodies, template = self.bodies(exact), self._dataset.job.bound_template
        return template.filled(dict(zip(template.unknowns, bodies, strict=True))) if template else bodies[0]

    def bodies(self, exact: dict[int, float]) -> list[Expression]:
        """Of the template's unknowns; with no template, the formula is the only one."""
        template = self._dataset.job.bound_template
        coefficients = {index: self.nodes[index].value * unit for index, unit in self.units.items()}
        coefficients |= {index: math.copysign(1.0, coefficients[index]) for index in self.leaders} | exact
        return self._sums(self._terms, len(template.unknowns) if template else 1, coefficients)

    def _sums(self, terms: list[Node], count: int, coefficients: dict[int, float]) -> list[Expression]:
        arguments = [[term for term in terms if term.argument == argument] for argument in range(count)]
        return [self._sum(own, coefficients) if own else ZERO for own in arguments]

    def _sum(self, terms: list[Node], coefficients: dict[int, float]) -> Expression:
        products = []
        for term in sorted(terms, key=lambda term: (not term.children and len(terms) > 2, _order(term))):
            factors = [self._factor(factor, coefficients) for factor in sorted(term.children, key=_order)]
            lead = [] if coefficients[term.index] == 1 and factors else [Number(coefficients[term.index])]
            products.append(reduce(Expression.__mul__, [*lead, *factors]))
        return reduce(Expression.__add__, products)

    def _factor(self, factor: Node, coefficients: dict[int, float]) -> Expression:
        if factor.kind == COLUMN:
            axis = self._dataset.axes[factor.column]
            base = axis.written if self._divisor(axis) == 1 else axis.written / self._divisor(axis)
        elif function := self._functions.get(factor.kind):
            arguments = self._sums(factor.children, function.arity, coefficients)
            base = function.call(*arguments)
            if self._calls and function.operator is None:
                base = Name(
                    f"{function.name}({', '.join(_text_with_calls(one, self._dataset) for one in arguments)})"
                )
        else:
            base = self._sum(factor.children, coefficients)
        return base if factor.value == 1 else base**factor.value


def printable(
    genome: Genome, dataset: Dataset, exact: dict[int, float], job: FormulaJob
) -> Expression | None:
    """The genome's formula as people would write it; None if a constant is beyond floats.

    `exact` coefficients are those of the columns as they are, and are of no use to shrunk ones.
    """
    plain = shrunk = None
    with suppress(ArithmeticError, ValueError):
        plain = respelled(simplify(Decoder(genome, dataset).formula(exact)), job, dataset.table)
    genes = np.asarray(genome.genes)[: genome.length]
    columns = genes[genes["kind"] == COLUMN]
    reach = np.abs(columns["value"] * dataset.columns["log_scale"][columns["column"]]).sum()
    if reach + abs(math.log(dataset.target_scale)) < SAFE_LOG:
        return plain
    with suppress(ArithmeticError, ValueError):
        shrunk = respelled(fold_signs(Decoder(genome, dataset, shrunk=True).formula({})), job)
    if plain is None or shrunk is None:
        return plain or shrunk
    values = [dataset.values(formula, CHECKED_ROWS) for formula in (plain, shrunk)]
    return plain if np.allclose(values[0], values[1], rtol=1e-9, atol=1e-12 * dataset.deviation) else shrunk


def in_own_terms(genome: Genome, dataset: Dataset, exact: dict[int, float]) -> KnowledgeFindings:
    """The bodies of the template's unknowns, and the formula with its calls of the user's functions."""
    job, functions, with_calls = dataset.job, {}, None
    with suppress(ArithmeticError, ValueError):
        if template := job.bound_template:
            bodies = (
                respelled(simplify(body), job, dataset.table)
                for body in Decoder(genome, dataset).bodies(exact)
            )
            functions = dict(zip(template.heads, map(to_text, bodies), strict=True))
        elif job.define:
            formula = Decoder(genome, dataset, calls=True).formula(exact)
            with_calls = (
                _text_with_calls(formula, dataset) if set(formula.names()) - set(dataset.table) else None
            )
    return KnowledgeFindings(functions=functions, with_definitions=with_calls)


def _text_with_calls(formula: Expression, dataset: Dataset) -> str:
    text = to_text(simplify(formula), SHORT)
    for call in set(formula.names()) - set(dataset.table):
        text = text.replace(quoted(call), call)
    return text


def _order(node: Node) -> tuple[object, ...]:
    """Columns in the table's order before functions, and high powers before low."""
    return (
        node.kind,
        node.column,
        [_order(child) for child in node.children],
        -node.value * (node.kind != TERM),
    )
