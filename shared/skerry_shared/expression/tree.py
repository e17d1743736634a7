"""The immutable tree of a formula: the one source for its score, its predictions and its printed forms."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from skerry_shared.expression.operators import OPERATORS


class Expression:
    """A number, a name, or an operator applied to expressions. Python's arithmetic builds larger ones."""

    operands: tuple["Expression", ...] = ()
    size: int = 1  # nodes
    depth: int = 1

    def walk(self) -> Iterator["Expression"]:
        """Every node from left to right, each before its operands."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(reversed(node.operands))

    def names(self) -> tuple[str, ...]:
        """The names used, in order of first appearance."""
        return tuple(dict.fromkeys(node.name for node in self.walk() if isinstance(node, Name)))

    def rewritten(self, rule: Callable[["Expression"], "Expression"]) -> "Expression":
        """The tree with `rule` applied to every node, from the leaves up."""
        if isinstance(self, Apply):
            return rule(apply(self.operator, *[operand.rewritten(rule) for operand in self.operands]))
        return rule(self)

    def substituted(self, values: Mapping[str, "Expression | float"]) -> "Expression":
        return self.rewritten(
            lambda node: _lifted(values.get(node.name, node)) if isinstance(node, Name) else node
        )

    def __add__(self, other: "Expression | float") -> "Expression":
        return apply("add", self, other)

    def __radd__(self, other: float) -> "Expression":
        return apply("add", other, self)

    def __sub__(self, other: "Expression | float") -> "Expression":
        return apply("sub", self, other)

    def __rsub__(self, other: float) -> "Expression":
        return apply("sub", other, self)

    def __mul__(self, other: "Expression | float") -> "Expression":
        return apply("mul", self, other)

    def __rmul__(self, other: float) -> "Expression":
        return apply("mul", other, self)

    def __truediv__(self, other: "Expression | float") -> "Expression":
        return apply("div", self, other)

    def __rtruediv__(self, other: float) -> "Expression":
        return apply("div", other, self)

    def __pow__(self, other: "Expression | float") -> "Expression":
        return apply("pow", self, other)

    def __neg__(self) -> "Expression":
        return apply("neg", self)


@dataclass(frozen=True)
class Number(Expression):
    value: float

    def __post_init__(self) -> None:
        if not math.isfinite(self.value):
            raise ValueError(f"a formula cannot hold {self.value}")
        object.__setattr__(self, "value", float(self.value) + 0.0)  # a plain float, and never -0.0


@dataclass(frozen=True)
class Name(Expression):
    """A column or a parameter. Any text will do."""

    name: str


@dataclass(frozen=True)
class Apply(Expression):
    """Build one with `apply`."""

    operator: str  # a key of OPERATORS
    operands: tuple[Expression, ...]
    size: int = field(init=False, compare=False, repr=False)
    depth: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        if len(self.operands) != OPERATORS[self.operator].arity:
            raise ValueError(f"{self.operator} cannot take {len(self.operands)} operands")
        object.__setattr__(self, "size", 1 + sum(operand.size for operand in self.operands))
        object.__setattr__(self, "depth", 1 + max(operand.depth for operand in self.operands))


ZERO = Number(0)
ONE = Number(1)
PI = Number(math.pi)


def apply(operator: str, *operands: Expression | float) -> Expression:
    """An operator on its operands. The negative of a number is a number, as it is in text."""
    lifted = tuple(map(_lifted, operands))
    if operator == "neg" and isinstance(lifted[0], Number):
        return Number(-lifted[0].value)
    return Apply(operator, lifted)


def _lifted(operand: Expression | float) -> Expression:
    return operand if isinstance(operand, Expression) else Number(operand)
