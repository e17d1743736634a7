"""Plainer trees for the same function.

A simplified formula agrees with the original, up to rounding, wherever every part of that is finite. It may
be defined in more places: x/x becomes 1.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import NamedTuple

from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.rewriting.constants import spelled
from skerry_shared.expression.tree import ONE, PI, ZERO, Apply, Expression, Number, apply


class Monomial(NamedTuple):
    """A product, as its coefficient and the exponent of each of its other factors."""

    coefficient: float
    powers: Mapping[Expression, float]

    def times(self, coefficient: float, powers: Mapping[Expression, float] | None = None) -> "Monomial":
        powers = powers or {}
        sums = {base: self.powers.get(base, 0.0) + powers.get(base, 0.0) for base in [*self.powers, *powers]}
        return Monomial(
            self.coefficient * coefficient, {base: power for base, power in sums.items() if power}
        )

    def tree(self) -> Expression:
        if not self.coefficient:
            return ZERO
        top, pi_power, bottom = spelled(abs(self.coefficient))
        powers = self.powers.items()
        above = [PI] * (pi_power > 0) + [_raised(base, power) for base, power in powers if power > 0]
        below = [PI] * (pi_power < 0) + [_raised(base, -power) for base, power in powers if power < 0]
        if top != 1 or not above:
            above.insert(0, Number(top))
        if bottom != 1:
            below.insert(0, Number(bottom))
        if self.coefficient < 0:
            above[0] = -above[0]
        numerator = reduce(Expression.__mul__, above)
        return numerator / reduce(Expression.__mul__, below) if below else numerator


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
        return Monomial(_value(node), {}).tree()
    if not isinstance(node, Apply):
        return node
    if node.operator in ("add", "sub"):
        return _collected(node)
    if node.operator == "pow" and node.operands[0] == ONE:
        return ONE
    match node:
        case Apply("log", (Apply("exp", (inner,)),)) | Apply("exp", (Apply("log", (inner,)),)):
            return inner
    return factorised(node).tree()


def _collected(total: Expression) -> Expression:
    like: dict[Expression, Monomial] = {}
    for term in summands(total):
        key = canonical(Monomial(1, term.powers).tree())
        earlier = like.get(key, term.times(0))
        like[key] = Monomial(earlier.coefficient + term.coefficient, earlier.powers)
    return sum_of([term for term in like.values() if term.coefficient])


def summands(total: Expression) -> list[Monomial]:
    return [factorised(term).times(sign) for term, sign in _chain(total, "add", "sub")]


def sum_of(terms: list[Monomial]) -> Expression:
    """In their order, but led by the first that is positive."""
    if not terms:
        return ZERO
    leader = next((place for place, term in enumerate(terms) if term.coefficient > 0), 0)
    total = terms[leader].tree()
    for term in terms[:leader] + terms[leader + 1 :]:
        total = total + term.tree() if term.coefficient > 0 else total - term.times(-1).tree()
    return total


def factorised(node: Expression) -> Monomial:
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
    return Monomial(coefficient, {base: exponent for base, exponent in powers.items() if exponent})


def _raised(base: Expression, exponent: float) -> Expression:
    if exponent == 1:
        return base
    return apply("sqrt", base) if exponent == 0.5 else base ** Monomial(exponent, {}).tree()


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
