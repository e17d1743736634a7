"""Where the natural values of a parameter come from, in any units.

Above each use of a parameter stands something with a scale of its own: the other terms of a sum, a function
whose argument is of order one, a wave, or the target itself. That is its anchor. To draw the parameter, give
the anchor a natural value at some row, and undo the operators on the way down.

Each child is worked out at two rows at once: a focus, where the model misses, and a row near that.
"""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from itertools import dropwhile, islice
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.fit.anatomy import SUMS, Anatomy, Link, Path, paths
from skerry_shared.expression.evaluation import values_of
from skerry_shared.expression.operators import WAVES
from skerry_shared.expression.tree import ZERO, Apply, Expression, Number
from skerry_shared.record import Floats

FOCUS, NEARBY = range(2)
USES = 2  # of one parameter, that are followed
MINOR = 0.3  # the weight of an anchor that is less often right than its neighbour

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


class Anchor(NamedTuple):
    scale: Scale
    path: Path  # down to the parameter
    weight: float
    rest: Expression = ZERO  # for a term, the value at which it would cancel its sum
    term: Expression = ZERO  # for a wave, the part of its angle that holds the parameter


def anchors_of(anatomy: Anatomy, name: str) -> list[Anchor]:
    anchors = []
    for path in islice(paths(anatomy.formula, name), USES):
        within_term = tuple(dropwhile(_in_sum, path))
        if not within_term or set(within_term[0].node.names()).isdisjoint(anatomy.linear):
            anchors.append(Anchor(Scale.TARGET, path, MINOR))  # no linear parameter sets this term's size
        anchors += _climb(anatomy, within_term)
    return anchors


def _climb(anatomy: Anatomy, path: Path) -> Iterator[Anchor]:
    """The anchors from the parameter upwards, as far as the first that settles its scale."""
    weight = 1.0
    for depth in reversed(range(len(path))):
        link, below = path[depth], path[depth + 1 :]
        operator, varies = link.node.operator, anatomy.varies(link.operand)
        if operator in SUMS:
            if below and _in_sum(below[0]):
                continue  # the same sum again
            rest = _cancelling(path[: depth + 1])
            place = anatomy.varies(rest) and not varies
            yield Anchor(Scale.PLACE if place else Scale.BALANCE, below, weight, rest)
            if place and set(rest.names()) <= set(anatomy.inputs):
                return
            weight *= MINOR if place else 1
        elif operator in WAVES:
            yield from _in_wave(anatomy, path[depth:], weight)
            return
        elif operator == "pow" and link.place == 0:
            yield from _in_base(anatomy, path[depth:], weight)
        elif operator not in _SEE_THROUGH:
            yield Anchor(
                Scale.EXPONENT if operator == "pow" and not varies else Scale.ARGUMENT, below, weight
            )
            return


def _in_wave(anatomy: Anatomy, path: Path, weight: float) -> Iterator[Anchor]:
    below = tuple(dropwhile(_in_sum, path[1:]))
    term = path[-len(below) - 1].operand
    yield Anchor(Scale.FREQUENCY if anatomy.varies(term) else Scale.PHASE, below, weight / MINOR, term=term)
    yield Anchor(Scale.ARGUMENT, below, weight)


def _in_base(anatomy: Anatomy, path: Path, weight: float) -> Iterator[Anchor]:
    """A base under an unknown power is of order one. For r^x, it is the logarithm of the power that is."""
    power, exponent = path[0].node, path[0].other
    if not isinstance(exponent, Number):
        yield Anchor(Scale.ARGUMENT, path[1:], MINOR * weight)
    if anatomy.varies(exponent):
        yield Anchor(Scale.ARGUMENT, (Link(Apply("log", (power,)), 0), *path), weight)


def _in_sum(link: Link) -> bool:
    return link.node.operator in SUMS


def _cancelling(path: Path) -> Expression:
    """The value that the term at the end of `path` needs for its whole sum to be zero."""
    start = max((depth + 1 for depth, link in enumerate(path) if not _in_sum(link)), default=0)
    value: Expression = ZERO
    for link in path[start:]:
        if link.node.operator == "add":
            value = value - link.other
        else:
            value = link.other - value if link.place else value + link.other
    return value


def undone(anchor: Anchor, goal: Floats, point: Mapping[str, Floats]) -> Floats:
    """The parameter's values, at the two rows of `point`, for which `anchor` comes to `goal`.

    Only the target is met exactly, and only at the focus. Otherwise, sums on the way down are passed through
    as if their other terms were absent.
    """
    for link in anchor.path:
        operator = link.node.operator
        if len(link.node.operands) == 1:
            goal = _INVERSES.get(operator, np.positive)(goal)
            continue
        if operator in SUMS and anchor.scale != Scale.TARGET:
            continue
        other = values_of(link.other, point)
        if operator in SUMS:
            other = other * np.array([[1], [0]])
        if operator == "add":
            goal = goal - other
        elif operator == "sub":
            goal = other - goal if link.place else goal + other
        elif operator == "pow" and link.place:
            goal = np.log(goal) / np.log(other)
        elif operator == "pow":
            goal = np.abs(goal) ** (1 / np.asarray(other))
        else:
            factor = np.divide(1, other) if (operator, link.place) == ("div", 0) else other
            if anchor.scale == Scale.ARGUMENT and np.ndim(factor) == goal.ndim:
                factor = np.stack([factor[FOCUS] - factor[NEARBY], factor[NEARBY]])
            goal = factor / goal if (operator, link.place) == ("div", 1) else goal / factor
    return goal
