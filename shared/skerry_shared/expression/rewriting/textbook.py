"""Term rewriting towards the form that a textbook prints. No rule makes a formula longer.

The result agrees with the original, up to rounding, wherever that is defined. Only a bracket that becomes
1 - v/c relies on the data, which must show that c keeps its sign and is the greater.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import combinations

import numpy as np

from skerry_shared.expression.evaluation import values_of
from skerry_shared.expression.operators import OPERATORS
from skerry_shared.expression.rewriting.simplification import (
    Monomial,
    canonical,
    factorised,
    sum_of,
    summands,
)
from skerry_shared.expression.tree import Apply, Expression, apply
from skerry_shared.record import Floats

SAME = 1e-12  # coefficients this close differ only by rounding
QUOTIENTS = {("sin", "cos"): "tan", ("sinh", "cosh"): "tanh"}


def textbook(
    formula: Expression, columns: Mapping[str, Floats] | None = None, allowed: Collection[str] = OPERATORS
) -> Expression:
    """A simplified formula with common factors taken out, and `allowed` functions such as cosh named."""
    with suppress(ArithmeticError, ValueError), np.errstate(all="ignore"):  # some number would not be finite
        return formula.rewritten(partial(_rewritten, columns or {}, allowed))
    return formula


def _rewritten(columns: Mapping[str, Floats], allowed: Collection[str], node: Expression) -> Expression:
    seen = {node}
    while isinstance(node, Apply) and node.names():
        if node.operator in ("add", "sub"):
            forms = _sum_forms(summands(node), allowed)
        else:
            forms = _product_forms(factorised(node), columns, allowed)
        plainer = next((form for form in forms if form.size <= node.size and form not in seen), None)
        if plainer is None:
            break
        seen.add(node := plainer)
    return node


def _sum_forms(terms: list[Monomial], allowed: Collection[str]) -> Iterator[Expression]:
    for first, second in combinations(range(len(terms)), 2):
        if hyperbolic := _hyperbolic(terms[first], terms[second], allowed):
            yield sum_of([*terms[:first], hyperbolic, *terms[first + 1 : second], *terms[second + 1 :]])
    if len(terms) > 1 and "mul" in allowed:
        yield from _with_common_factor(terms)


def _hyperbolic(first: Monomial, second: Monomial, allowed: Collection[str]) -> Monomial | None:
    """a*exp(u) + a*exp(-u) as 2*a*cosh(u), and their difference as 2*a*sinh(u)."""
    if not first.coefficient or not math.isclose(
        abs(first.coefficient), abs(second.coefficient), rel_tol=SAME
    ):
        return None
    name = "cosh" if (first.coefficient > 0) == (second.coefficient > 0) else "sinh"
    for rising, falling in ((first, second), (second, first)) if name in allowed else ():
        for up, rest in _exponentials(rising):
            for down, other_rest in _exponentials(falling):
                opposite = _keys(up) == _keys([term.times(-1) for term in down])
                if opposite and rest.powers == other_rest.powers and up[0].coefficient > 0:
                    return rest.times(2, {apply(name, sum_of(up)): 1.0})
    return None


def _exponentials(term: Monomial) -> Iterator[tuple[list[Monomial], Monomial]]:
    """Each way to read it as exp(u) times something: the terms of u, and that rest."""
    for base, power in term.powers.items():
        if isinstance(base, Apply) and base.operator == "exp":
            yield [part.times(power) for part in summands(base.operands[0])], term.times(1, {base: -power})


def _keys(terms: list[Monomial]) -> set[tuple[str, Expression]]:
    return {(f"{term.coefficient:.11e}", canonical(Monomial(1, term.powers).tree())) for term in terms}


def _with_common_factor(terms: list[Monomial]) -> Iterator[Expression]:
    """Only what every term has to the same power, so that a polynomial stays one."""
    first = terms[0]
    shared = {
        base: power
        for base, power in first.powers.items()
        if all(term.powers.get(base) == power for term in terms)
    }
    size = abs(first.coefficient)
    equal = all(math.isclose(abs(term.coefficient), size, rel_tol=SAME) for term in terms)
    if shared or (equal and size != 1):
        common = Monomial(size if equal else 1.0, shared)
        if all(term.coefficient < 0 for term in terms):
            common = common.times(-1)
        yield common.times(1, {_bracket(terms, common): 1.0}).tree()


def _bracket(terms: list[Monomial], divisor: Monomial) -> Expression:
    """The terms over a divisor, with any 1 in front."""
    quotients = [_over(term, divisor, 1) for term in terms]
    return sum_of(sorted(quotients, key=lambda term: term != Monomial(1, {})))


def _over(term: Monomial, divisor: Monomial, power: float) -> Monomial:
    """term / divisor**power, with a coefficient that is 1 but for rounding made 1."""
    coefficient = term.coefficient / math.pow(divisor.coefficient, power)
    if math.isclose(abs(coefficient), 1, rel_tol=SAME):
        coefficient = math.copysign(1, coefficient)
    inverses = {base: -own * power for base, own in divisor.powers.items()}
    return Monomial(coefficient, term.powers).times(1, inverses)


def _product_forms(
    product: Monomial, columns: Mapping[str, Floats], allowed: Collection[str]
) -> Iterator[Expression]:
    yield product.tree()  # a factor may have become a product
    if "div" in allowed:
        yield from _with_merged_functions(product, allowed)
    for base, power in product.powers.items():
        terms, rest = summands(base), product.times(1, {base: -power})
        if len(terms) == 1:
            continue
        # x**2*(1/x - 1) is x*(1 - x): a factor outside clears its own negative powers from the sum.
        outside = [factor for factor, own in rest.powers.items() if own * power > 0 and power.is_integer()]
        lowest = {factor: min(term.powers.get(factor, 0.0) for term in terms) for factor in outside}
        if (divisor := Monomial(1, {factor: own for factor, own in lowest.items() if own < 0})).powers:
            yield _over(rest, divisor, -power).times(1, {_bracket(terms, divisor): power}).tree()
        for leader in terms if "div" in allowed else ():
            if leader != Monomial(1, {}) and _dominates(leader, terms, power, columns):
                yield _over(rest, leader, -power).times(1, {_bracket(terms, leader): power}).tree()
        if product.coefficient < 0 and power % 2 == 1 and any(term.coefficient < 0 for term in terms):
            yield rest.times(-1, {_bracket(terms, Monomial(-1, {})): power}).tree()


def _with_merged_functions(product: Monomial, allowed: Collection[str]) -> Iterator[Expression]:
    """sin(u)/cos(u) as tan(u), and sqrt(a)/sqrt(b) as sqrt(a/b)."""
    for base, power in product.powers.items():
        for (top, bottom), name in QUOTIENTS.items():
            if isinstance(base, Apply) and base.operator == top and name in allowed:
                partner = apply(bottom, *base.operands)
                if product.powers.get(partner) == -power and power.is_integer():
                    yield product.times(
                        1, {base: -power, partner: power, apply(name, *base.operands): power}
                    ).tree()
    roots = {base: power for base, power in product.powers.items() if abs(power) == 0.5}
    if len(roots) > 1:
        side = math.copysign(0.5, max(roots.values()))
        inside = Monomial(1, {base: power / side for base, power in roots.items()}).tree()
        yield product.times(1, {**{base: -power for base, power in roots.items()}, inside: side}).tree()


def _dominates(leader: Monomial, terms: list[Monomial], power: float, columns: Mapping[str, Floats]) -> bool:
    """Whether the other terms are a correction to it on every row, and it can be taken out of their power."""
    known = all(name in columns for term in terms for base in term.powers for name in base.names())
    if not known or leader == Monomial(-1, {}):
        return False
    if not power.is_integer():
        bases = [values_of(base, columns) for base in leader.powers]
        if leader.coefficient < 0 or not all((values > 0).all() for values in bases):
            return False
    others = sum_of([term for term in terms if term is not leader])
    if leader.powers and not others.names():
        return False  # x/(k + x) is defined at x = 0, and 1/(1 + k/x) is not
    return bool((np.abs(values_of(others, columns)) < np.abs(values_of(leader.tree(), columns))).all())
