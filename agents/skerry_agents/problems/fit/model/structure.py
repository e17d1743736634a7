"""Structure analysis for variable projection: which parameters are linear, and which terms are tied."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_shared.expression.grammar import parse
from skerry_shared.expression.operators import WAVES
from skerry_shared.expression.tree import Apply, Expression, Name
from skerry_shared.models.fit.job import FitJob

SUMS = ("add", "sub")
NOT_LINEAR = 2


class Edge(NamedTuple):
    """A step from an operator down to one of its operands."""

    node: Apply
    place: int

    @property
    def operand(self) -> Expression:
        return self.node.operands[self.place]

    @property
    def other(self) -> Expression:
        return self.node.operands[1 - self.place]


Path = tuple[Edge, ...]


class Wave(NamedTuple):
    """A sine or the like, with a parameter that sets how fast it turns."""

    angle: Expression
    frequency: str


class Structure:
    """Parameters take their slots in this order: linear and unbounded, other linear ones, nonlinear."""

    def __init__(self, job: FitJob, columns: Collection[str]) -> None:
        self.formula = parse(job.model).substituted(job.fixed)
        self.inputs = [name for name in self.formula.names() if name in columns]
        free = [name for name in self.formula.names() if name not in columns]
        bounded = {name for name in free if np.isfinite(job.limits(name)).any() or name in job.shared}

        linear: list[str] = []
        for name in sorted(free, key=bounded.__contains__):
            if degree(self.formula, [*linear, name]) < NOT_LINEAR:
                linear.append(name)
        self.linear = linear
        self.unbounded_linear = len(set(linear) - bounded)
        self.nonlinear = sorted((name for name in free if name not in linear), key=self._draw_order)
        self.parameters = [*linear, *self.nonlinear]
        self.lower, self.upper = np.array([job.limits(name) for name in self.parameters]).T
        self.guess = np.array([job.guess.get(name, np.nan) for name in self.parameters])
        self.shared = np.array(self.mask(job.shared))
        self.components = self._components()
        self.parts = self._parts()
        self.waves = list(self._waves())
        self.phases = [
            name
            for name in self.nonlinear
            if any(Name(name) in terms(node.operands[0]) for node in self.formula.walk() if is_a(node, WAVES))
        ]

    def varies(self, node: Expression) -> bool:
        """Whether it differs from row to row."""
        return any(name in self.inputs for name in node.names())

    def mask(self, names: Collection[str]) -> list[bool]:
        return [name in names for name in self.parameters]

    def _draw_order(self, name: str) -> tuple[int, bool]:
        """Inner parameters are drawn first, as a peak's place is before its width; slopes before offsets."""
        ranks = [(0, False)]
        for path in paths(self.formula, name):
            if sums := [depth for depth, edge in enumerate(path) if edge.node.operator in SUMS]:
                innermost = path[sums[-1]]
                nesting = sum(edge.node.operator not in SUMS for edge in path[: sums[-1]])
                ranks.append((-nesting, not self.varies(innermost.operand)))
        return min(ranks)

    def _components(self) -> list[list[Expression]]:
        """The terms of the model, in groups that share no parameter."""
        groups: list[list[Expression]] = []
        for term in terms(self.formula):
            own = set(term.names()) - set(self.inputs)
            joined = [group for group in groups if any(own.intersection(part.names()) for part in group)]
            groups = [group for group in groups if group not in joined]
            groups.append([*(part for group in joined for part in group), term])
        return groups

    def _parts(self) -> NDArray[np.bool_]:
        """Masks of the parameters that a mutation changes together. About half are whole components."""
        subtrees = {frozenset(node.names()).intersection(self.nonlinear) for node in self.formula.walk()}
        pieces = sorted(self.mask(names) for names in subtrees if names)
        groups = [{name for term in group for name in term.names()} for group in self.components]
        wholes = [self.mask(group) for group in groups if group.intersection(self.nonlinear or self.linear)]
        return np.array(wholes * max(len(pieces) // len(wholes), 1) + pieces)

    def _waves(self) -> Iterator[Wave]:
        for node in self.formula.walk():
            for term in terms(node.operands[0]) if is_a(node, WAVES) else ():
                for name in self.nonlinear if self.varies(term) else ():
                    if any(all(not is_a(edge.node, SUMS) for edge in path) for path in paths(term, name)):
                        yield Wave(node.operands[0], name)


def degree(node: Expression, names: Collection[str]) -> int:
    """0 if `node` is free of `names`, 1 if it is linear in all of them at once, and otherwise more."""
    if not isinstance(node, Apply):
        return int(isinstance(node, Name) and node.name in names)
    degrees = [degree(operand, names) for operand in node.operands]
    if node.operator in (*SUMS, "neg"):
        return max(degrees)
    if node.operator == "mul" or (node.operator == "div" and not degrees[1]):
        return sum(degrees)
    return NOT_LINEAR if any(degrees) else 0


def terms(node: Expression) -> list[Expression]:
    """The terms of a sum, without their signs."""
    return [term for part in node.operands for term in terms(part)] if is_a(node, SUMS) else [node]


def paths(node: Expression, name: str) -> Iterator[Path]:
    """The way down from `node` to each use of `name`."""
    if node == Name(name):
        yield ()
    elif isinstance(node, Apply):
        for place, operand in enumerate(node.operands):
            for rest in paths(operand, name):
                yield (Edge(node, place), *rest)


def is_a(node: Expression, operators: Collection[str]) -> bool:
    return isinstance(node, Apply) and node.operator in operators
