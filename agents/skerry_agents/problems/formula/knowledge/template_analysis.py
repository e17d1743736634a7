"""Homogeneity analysis of a template: the typical size of each unknown, and the scales that are redundant.

Take the logarithm of every magnitude. The terms of a sum are then about equal, the argument of a function is
about 0, and the whole is the target's: linear equations in the unknowns' scales. Their least-squares solution
scales the unknowns for the kernels, and their null space holds the factors that can move from one to another.
"""

import math
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.operators import OPERATORS, UnitRule
from skerry_shared.expression.tree import Apply, Expression, Name
from skerry_shared.record import Floats

LARGEST_LOG = 600.0
TRIALS = 8


class Analysis(NamedTuple):
    scales: list[float]  # of each unknown: its value in the user's units, for a sum of 1 in the kernels'
    linear: list[bool]
    gauges: dict[
        int, Floats
    ]  # an unknown whose scale is redundant: the powers by which all follow that scale
    signed: set[int]  # those of them whose sign is redundant too


def analysis(dataset: Dataset) -> Analysis:
    template = dataset.job.bound_template
    if template is None:
        return Analysis([dataset.target_scale], [True], {}, set())
    frame = template.frame.substituted(
        {
            key: Name(f"#{list(template.unknowns).index(call.function)}")
            for key, call in template.calls.items()
        }
    )
    sizes = tuple((axis.name, max(abs(axis.scale), abs(axis.origin))) for axis in dataset.axes)
    return _analysed(frame, len(template.unknowns), sizes, dataset.target_scale)


@lru_cache(maxsize=16)
def _analysed(frame: Expression, count: int, sizes: tuple[tuple[str, float], ...], target: float) -> Analysis:
    unknowns = [f"#{place}" for place in range(count)]
    *axes, offset = np.eye(count + 1)
    magnitudes = {name: math.log(size) * offset for name, size in sizes} | dict(
        zip(unknowns, axes, strict=True)
    )
    equations: list[Floats] = []

    def magnitude(node: Expression) -> Floats:
        """Its logarithm, as coefficients of those of the unknowns, and a constant."""
        if not node.names():
            return math.log(abs(_value(node)) or 1.0) * offset
        if isinstance(node, Name):
            return magnitudes[node.name]
        assert isinstance(node, Apply)
        first, *rest = map(magnitude, node.operands)
        match OPERATORS[node.operator].units:
            case UnitRule.PRODUCT | UnitRule.QUOTIENT as rule:
                return first + rest[0] if rule is UnitRule.PRODUCT else first - rest[0]
            case UnitRule.ROOT:
                return first / 2
            case UnitRule.POWER if not node.operands[1].names():
                return first * _value(node.operands[1])
            case UnitRule.SAME:
                equations.extend(first - other for other in rest)
                return first
        equations.extend([first, *rest])
        return 0 * offset

    equations.append(magnitude(frame) - math.log(target) * offset)
    system = np.nan_to_num(np.array(equations), posinf=0.0, neginf=0.0)
    matrix = system[:, :-1]
    logs = np.linalg.lstsq(matrix, -system[:, -1])[0].clip(-LARGEST_LOG, LARGEST_LOG)

    linear: list[str] = []
    for name in unknowns:
        linear += [name] * _is_linear(frame, [*linear, name])
    pivots: list[int] = []
    gauges = {}
    for place in sorted(range(count), key=lambda place: unknowns[place] not in linear):
        if np.linalg.matrix_rank(matrix[:, [*pivots, place]]) > len(pivots):
            pivots.append(place)
            continue
        gauges[place] = np.eye(count)[place]
        gauges[place][pivots] = np.linalg.lstsq(matrix[:, pivots], -matrix[:, place])[0].round(12)

    scales, rng = np.exp(logs), np.random.default_rng(0)
    trial = {
        name: size * rng.uniform(0.5, 1.5, TRIALS)
        for name, size in (*sizes, *zip(unknowns, scales, strict=True))
    }

    def follows_sign(powers: Floats) -> bool:
        turned = {
            name: trial[name] * (-1) ** (power % 2 == 1) for name, power in zip(unknowns, powers, strict=True)
        }
        before, after = evaluate(frame, trial, TRIALS), evaluate(frame, trial | turned, TRIALS)
        return not (powers % 1).any() and bool(np.isclose(before, after, atol=0).all())

    signed = {place for place, powers in gauges.items() if follows_sign(powers)}
    return Analysis(scales.tolist(), [name in linear for name in unknowns], gauges, signed)


def _value(constant: Expression) -> float:
    return float(np.nan_to_num(evaluate(constant, {}, 1)[0]))


def _is_linear(node: Expression, names: Collection[str]) -> bool:
    """In all of `names` at once."""
    involved = [operand for operand in node.operands if set(operand.names()) & set(names)]
    match node:
        case Apply("mul", _) if len(involved) == 2:
            return False
        case Apply("div", (_, divisor)) if divisor in involved:
            return False
        case Apply(operator) if involved and operator not in ("add", "sub", "neg", "mul", "div"):
            return False
    return all(_is_linear(operand, names) for operand in involved)
