"""Unit inference on a formula's tree: the units that its constants must carry for its dimensions to agree."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.operators import OPERATORS, UnitRule
from skerry_shared.expression.tree import Apply, Expression, Name
from skerry_shared.models.formula.knowledge.units import Unit
from skerry_shared.record import Record

LARGEST_LOG = 700.0


class Quantity(Record):
    """A constant of a formula, with its unit."""

    value: float
    unit: str
    number: float | None = None  # what it comes to, if its unit has no dimension, as km/m has none


class _Term(NamedTuple):
    unit: Unit  # of its factors other than numbers
    coefficient: float  # its first number, or 1
    power: float  # to which that is raised


class UnitInference:
    def __init__(self, units: Mapping[str, Unit]) -> None:
        self._units = units
        self.quantities: list[Quantity] = []

    def agreed(self, sums: Iterable[Expression], wanted: Unit | None = None) -> Unit:
        """Give every term one unit, and return it: that `wanted`, or else that of a term with no number."""
        terms = [self._term(term) for node in sums for term in _terms(node)]
        if wanted is None:
            wanted = min(
                terms,
                key=lambda term: (
                    abs(term.coefficient) != 1,
                    sum(not (term.unit / other.unit).is_one for other in terms),
                ),
            ).unit
        for term in terms:
            if not (unit := (wanted / term.unit) ** (1 / term.power)).is_one:
                plain = not unit.dimension and abs(unit.log_scale) < LARGEST_LOG
                number = abs(term.coefficient) * math.exp(unit.log_scale) if plain else None
                self.quantities.append(Quantity(value=abs(term.coefficient), unit=str(unit), number=number))
        return wanted

    def _term(self, product: Expression) -> _Term:
        unit, numbers = Unit(), []
        for factor, power in _factors(product, 1.0):
            if factor.names():
                unit *= self._factor(factor) ** power
            elif power:
                numbers.append((_value(factor), power))
        # Of several numbers, whole ones are likelier to be plain factors than to carry the unit.
        return _Term(unit, *min(numbers, key=lambda number: number[0] % 1 == 0, default=(1.0, 1.0)))

    def _factor(self, factor: Expression) -> Unit:
        if isinstance(factor, Name):
            return self._units.get(factor.name, Unit())
        assert isinstance(factor, Apply)
        rule = OPERATORS[factor.operator].units
        if rule is UnitRule.SAME:
            return self.agreed(factor.operands)
        for operand in factor.operands:
            self.agreed([operand], None if rule is UnitRule.ANY else Unit())
        return Unit()


def _value(constant: Expression) -> float:
    return float(evaluate(constant, {}, 1)[0])


def _terms(node: Expression) -> Iterator[Expression]:
    if isinstance(node, Apply) and node.operator in ("add", "sub", "neg") and node.names():
        for operand in node.operands:
            yield from _terms(operand)
    else:
        yield node


def _factors(node: Expression, power: float) -> Iterator[tuple[Expression, float]]:
    match node:
        case Apply("mul" | "div" as sign, (first, second)):
            yield from _factors(first, power)
            yield from _factors(second, power if sign == "mul" else -power)
        case Apply("neg" | "sqrt" as sign, (operand,)):
            yield from _factors(operand, power if sign == "neg" else power / 2)
        case Apply("pow", (base, exponent)) if not exponent.names() and math.isfinite(_value(exponent)):
            yield from _factors(base, power * _value(exponent))
        case _:
            yield node, power


def quantities(formula: Expression, units: Mapping[str, Unit], target: Unit) -> list[Quantity]:
    """The constants that need a unit, inner ones first. A factor of 1 that is not written may be one."""
    inference = UnitInference(units)
    inference.agreed([formula], target)
    return inference.quantities
