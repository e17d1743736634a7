"""Scale-free priors for starting values, by inverting the operators above each parameter.

Above each use of a parameter stands something with a scale of its own: the other terms of a sum, a function
whose argument is of order one, a wave, or the target itself. To draw the parameter, give that a natural
value at some row, and invert the operators on the way down.

Each child is worked out at two rows at once: a focus, where the model misses, and a row near that.
"""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from itertools import dropwhile, islice
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.fit.model.structure import SUMS, Edge, Path, Structure, paths
from skerry_shared.expression.evaluation import values_of
from skerry_shared.expression.operators import WAVES
from skerry_shared.expression.tree import ZERO, Apply, Expression, Number
from skerry_shared.record import Floats

FOCUS, NEARBY = range(2)
USES = 2  # of one parameter, that are followed
CHOICES = ("min", "max")
MINOR = 0.3  # the weight of a prior that is less often right than its neighbour

_INVERSES = {"neg": np.negative, "sqrt": np.square, "abs": np.positive, "exp": np.log, "log": np.exp}
_SEE_THROUGH = ("mul", "div", "neg", "sqrt", "abs", "log")


class Scale(Enum):
    PLACE = auto()  # a constant beside something that varies: it cancels that at a row
    BALANCE = auto()  # any other term: it is about as large as the rest of its sum
    ARGUMENT = auto()  # it is of order one, or changes by that between two rows
    EXPONENT = auto()
    FREQUENCY = auto()
    PHASE = auto()
    TARGET = auto()  # the model passes through a row


class ScalePrior(NamedTuple):
    scale: Scale
    path: Path  # down to the parameter
    weight: float
    rest: Expression = ZERO  # for a term, the value at which it would cancel its sum
    term: Expression = ZERO  # for a wave, the part of its angle that holds the parameter


def priors_of(structure: Structure, name: str) -> list[ScalePrior]:
    priors = []
    for path in islice(paths(structure.formula, name), USES):
        within_term = tuple(dropwhile(_in_sum, path))
        if not within_term or set(within_term[0].node.names()).isdisjoint(structure.linear):
            priors.append(ScalePrior(Scale.TARGET, path, MINOR))  # no linear parameter sets this term's size
        priors += _climb(structure, within_term)
    return priors


def _climb(structure: Structure, path: Path) -> Iterator[ScalePrior]:
    """The priors from the parameter upwards, as far as the first that settles its scale."""
    weight = 1.0
    for depth in reversed(range(len(path))):
        edge, below = path[depth], path[depth + 1 :]
        operator, varies = edge.node.operator, structure.varies(edge.operand)
        if operator in SUMS:
            if below and _in_sum(below[0]):
                continue  # the same sum again
            rest = _cancelling(path[: depth + 1])
            place = structure.varies(rest) and not varies
            yield ScalePrior(Scale.PLACE if place else Scale.BALANCE, below, weight, rest)
            if place and set(rest.names()) <= set(structure.inputs):
                return
            weight *= MINOR if place else 1
        elif operator in CHOICES:
            place = structure.varies(edge.other) and not varies
            yield ScalePrior(Scale.PLACE if place else Scale.BALANCE, below, weight, edge.other)
        elif operator in WAVES:
            yield from _in_wave(structure, path[depth:], weight)
            return
        elif operator == "pow" and edge.place == 0:
            yield from _in_base(structure, path[depth:], weight)
        elif operator not in _SEE_THROUGH:
            yield ScalePrior(
                Scale.EXPONENT if operator == "pow" and not varies else Scale.ARGUMENT, below, weight
            )
            return


def _in_wave(structure: Structure, path: Path, weight: float) -> Iterator[ScalePrior]:
    below = tuple(dropwhile(_in_sum, path[1:]))
    term = path[-len(below) - 1].operand
    yield ScalePrior(
        Scale.FREQUENCY if structure.varies(term) else Scale.PHASE, below, weight / MINOR, term=term
    )
    yield ScalePrior(Scale.ARGUMENT, below, weight)


def _in_base(structure: Structure, path: Path, weight: float) -> Iterator[ScalePrior]:
    """A base under an unknown power is of order one. For r^x, it is the logarithm of the power that is."""
    power, exponent = path[0].node, path[0].other
    if not isinstance(exponent, Number):
        yield ScalePrior(Scale.ARGUMENT, path[1:], MINOR * weight)
    if structure.varies(exponent):
        yield ScalePrior(Scale.ARGUMENT, (Edge(Apply("log", (power,)), 0), *path), weight)


def _in_sum(edge: Edge) -> bool:
    return edge.node.operator in SUMS


def _cancelling(path: Path) -> Expression:
    """The value that the term at the end of `path` needs for its whole sum to be zero."""
    start = max((depth + 1 for depth, edge in enumerate(path) if not _in_sum(edge)), default=0)
    value: Expression = ZERO
    for edge in path[start:]:
        if edge.node.operator == "add":
            value = value - edge.other
        else:
            value = edge.other - value if edge.place else value + edge.other
    return value


def inverted(prior: ScalePrior, goal: Floats, point: Mapping[str, Floats]) -> Floats:
    """The parameter's values, at the two rows of `point`, for which `prior` comes to `goal`.

    Only the target is met exactly, and only at the focus. Otherwise, sums on the way down are passed through
    as if their other terms were absent.
    """
    for edge in prior.path:
        operator = edge.node.operator
        if len(edge.node.operands) == 1:
            goal = _INVERSES.get(operator, np.positive)(goal)
            continue
        if operator not in (*SUMS, "mul", "div", "pow") or (operator in SUMS and prior.scale != Scale.TARGET):
            continue
        other = values_of(edge.other, point)
        if operator in SUMS:
            other = other * np.array([[1], [0]])
        if operator == "add":
            goal = goal - other
        elif operator == "sub":
            goal = other - goal if edge.place else goal + other
        elif operator == "pow" and edge.place:
            goal = np.log(goal) / np.log(other)
        elif operator == "pow":
            goal = np.abs(goal) ** (1 / np.asarray(other))
        else:
            factor = np.divide(1, other) if (operator, edge.place) == ("div", 0) else other
            if prior.scale == Scale.ARGUMENT and np.ndim(factor) == goal.ndim:
                factor = np.stack([factor[FOCUS] - factor[NEARBY], factor[NEARBY]])
            goal = factor / goal if (operator, edge.place) == ("div", 1) else goal / factor
    return goal
