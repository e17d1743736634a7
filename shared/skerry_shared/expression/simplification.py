"""Plainer trees for the same function.

A simplified formula agrees with the original, up to rounding, wherever every part of that is finite. It may
be defined in more places: x/x becomes 1.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from functools import reduce

from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import ONE, PI, ZERO, Apply, Expression, Number, apply

_MAX_DENOMINATOR = 12
_MAX_NUMERATOR = 100
_ROUNDING = 4e-16


def simplify(expression: Expression) -> Expression:
    """Fold numbers, drop zeros and ones, collect like terms and powers, and spell out 1/3 and 2*pi."""
    try:
        return expression.rewritten(_simplified)
    except (ArithmeticError, ValueError):  # some number would not be finite
        return expression


def canonical(expression: Expression) -> Expression:
    """One tree, and so one hash, for all formulas that differ only in the order of terms and factors."""
    return expression.rewritten(_ordered)


def fold_signs(expression: Expression) -> Expression:
    """Write a + -2*x as a - 2*x, which changes no bit of any value."""
    return expression.rewritten(_signs_folded)


def _simplified(node: Expression) -> Expression:
    if not node.names():
        return _product(_value(node), {})
    if not isinstance(node, Apply):
        return node
    if node.operator in ("add", "sub"):
        return _collected(node)
    if node.operator == "pow" and node.operands[0] == ONE:
        return ONE
    match node:
        case Apply("log", (Apply("exp", (inner,)),)) | Apply("exp", (Apply("log", (inner,)),)):
            return inner
    return _product(*_factorised(node))


def _collected(total: Expression) -> Expression:
    coefficients: dict[Expression, float] = defaultdict(float)
    spellings: dict[Expression, dict[Expression, float]] = {}
    for term, sign in _chain(total, "add", "sub"):
        coefficient, powers = _factorised(term)
        key = canonical(_product(1, powers))
        coefficients[key] += sign * coefficient
        spellings.setdefault(key, powers)
    terms = [(coefficient, spellings[key]) for key, coefficient in coefficients.items() if coefficient]
    if not terms:
        return ZERO
    leader = next((place for place, (coefficient, _) in enumerate(terms) if coefficient > 0), 0)
    result = _product(*terms.pop(leader))
    for coefficient, powers in terms:
        result = apply("add" if coefficient > 0 else "sub", result, _product(abs(coefficient), powers))
    return result


def _factorised(node: Expression) -> tuple[float, dict[Expression, float]]:
    """The coefficient of a product, and the exponent of each of its other factors."""
    coefficient = 1.0
    powers: dict[Expression, float] = defaultdict(float)
    waiting = [(node, 1.0)]
    while waiting:
        factor, exponent = waiting.pop()
        whole = exponent.is_integer()  # only such a power may be spread over factors of any sign
        match factor:
            case _ if not factor.names():
                value = _value(factor)
                coefficient = coefficient / value if exponent == -1 else coefficient * value**exponent
            case Apply("mul" | "div" as operator, (left, right)) if whole:
                waiting += [(right, exponent if operator == "mul" else -exponent), (left, exponent)]
            case Apply("neg", (operand,)) if whole:
                waiting += [(operand, exponent), (-ONE, exponent)]
            case Apply("sqrt", (operand,)) if whole:
                waiting.append((operand, exponent / 2))
            case Apply("pow", (base, power)) if whole and not power.names():
                waiting.append((base, exponent * _value(power)))
            case _:
                powers[factor] += exponent
    return coefficient, {base: exponent for base, exponent in powers.items() if exponent}


def _product(coefficient: float, powers: dict[Expression, float]) -> Expression:
    if not coefficient:
        return ZERO
    top, pi_power, bottom = _spelled(abs(coefficient))
    above = [PI] * (pi_power > 0) + [_raised(base, power) for base, power in powers.items() if power > 0]
    below = [PI] * (pi_power < 0) + [_raised(base, -power) for base, power in powers.items() if power < 0]
    if top != 1 or not above:
        above.insert(0, Number(top))
    if bottom != 1:
        below.insert(0, Number(bottom))
    if coefficient < 0:
        above[0] = -above[0]
    numerator = reduce(Expression.__mul__, above)
    return numerator / reduce(Expression.__mul__, below) if below else numerator


def _spelled(value: float) -> tuple[float, int, int]:
    """`value` as top * pi**power / bottom, in small whole numbers if it is that to the last bit or two."""
    if value != 0.5 and round(value, 3) == value:
        return value, 0, 1
    for pi_power in (0, 1, -1):
        ratio = Fraction(value / math.pi**pi_power).limit_denominator(_MAX_DENOMINATOR)
        exact = math.isclose(ratio * math.pi**pi_power, value, rel_tol=_ROUNDING)
        if exact and ratio.numerator <= _MAX_NUMERATOR:
            return ratio.numerator, pi_power, ratio.denominator
    return value, 0, 1


def _raised(base: Expression, exponent: float) -> Expression:
    if exponent == 1:
        return base
    return apply("sqrt", base) if exponent == 0.5 else base ** _product(exponent, {})


def _value(constant: Expression) -> float:
    return constant.value if isinstance(constant, Number) else Number(evaluate(constant, {}, 1)[0]).value


def _chain(node: Expression, direct: str, inverse: str, sign: int = 1) -> Iterator[tuple[Expression, int]]:
    """The terms of a sum or the factors of a product, with -1 for those subtracted or divided by."""
    if isinstance(node, Apply) and node.operator in (direct, inverse):
        yield from _chain(node.operands[0], direct, inverse, sign)
        yield from _chain(node.operands[1], direct, inverse, sign if node.operator == direct else -sign)
    else:
        yield node, sign


def _ordered(node: Expression) -> Expression:
    for direct, inverse in (("add", "sub"), ("mul", "div")):
        if isinstance(node, Apply) and node.operator in (direct, inverse):
            links = sorted(_chain(node, direct, inverse), key=lambda link: (-link[1], to_text(link[0])))
            node = links[0][0]
            for operand, sign in links[1:]:
                node = apply(direct if sign > 0 else inverse, node, operand)
            break
    return node


def _signs_folded(node: Expression) -> Expression:
    match node:
        case Apply("add" | "sub" as operator, (left, right)) if positive := _without_minus(right):
            return left - positive if operator == "add" else left + positive
    return node


def _without_minus(node: Expression) -> Expression | None:
    """The negative of `node`, if that only takes dropping the minus in front."""
    match node:
        case Number(value) if value < 0:
            return -node
        case Apply("neg", (operand,)):
            return operand
        case Apply("mul" | "div" as operator, (left, right)) if positive := _without_minus(left):
            return apply(operator, positive, right)
    return None
