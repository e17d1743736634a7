"""A candidate rate as a sum of terms with free constants, and the length of its description."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import accumulate, combinations_with_replacement, compress, count

import numpy as np

from skerry_shared.expression.evaluation import evaluate, values_of
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.rewriting.simplification import (
    Monomial,
    canonical,
    factorised,
    sum_of,
    summands,
)
from skerry_shared.expression.tree import ONE, ZERO, Apply, Expression, Name, Number, apply
from skerry_shared.limits import MAX_NAME_LENGTH
from skerry_shared.record import Floats

MOST_DEGREE, MOST_MONOMIALS = 4, 40
MOST_CONSTANTS = 12  # in one rate
NUDGE = 1e-7  # of a constant, for a forward difference
TERM_NATS, FACTOR_NATS, FUNCTION_NATS, QUOTIENT_NATS, ROOT_NATS = 0.5, 0.5, 2.5, 2.0, 2.5
INNER_NATS = 1.5  # of a constant within a term, beyond a coefficient's: it chooses among many shapes
USUAL_EXCESS = 5.0  # of a term over its rate
TRACE = 1e-2  # likewise
REPEAT_SHARE = 0.3  # of a term's price, if another rate has it too, as when one state turns into another
SLOT = Name("?" * (MAX_NAME_LENGTH + 1))  # where a constant goes; too long to be the name of a column


@dataclass(frozen=True)
class Term:
    """A coefficient times a shape. Terms are equal if their shapes are."""

    shape: Expression  # with SLOT for each constant
    constants: tuple[float, ...] = ()  # from left to right

    @cached_property
    def key(self) -> str:
        return to_text(canonical(self.shape))

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(name for name in self.shape.names() if name != SLOT.name)

    @cached_property
    def _numbered(self) -> Expression:
        return self.filled(Name(f"{SLOT.name}{place}") for place in count())

    def with_constants(self, values: Iterator[float]) -> "Term":
        moved = Term(self.shape, tuple(next(values) for _ in self.constants))
        vars(moved).update(vars(self) | {"constants": moved.constants, "_numbered": self._numbered})
        return moved

    def values(self, columns: Mapping[str, Floats]) -> Floats:
        """A row of its values, and then one of their derivative by each constant."""
        size = len(self.constants)
        if not size:
            return evaluate(self.shape, columns, len(next(iter(columns.values()))))[None]
        nudges = np.array([[NUDGE * (abs(value) or 1)] for value in self.constants])
        points = np.array(self.constants)[:, None] + nudges * np.eye(size, size + 1, 1)
        named = {f"{SLOT.name}{place}": own[:, None] for place, own in enumerate(points)}
        values = values_of(self._numbered, {**columns, **named})
        values[1:] = (values[1:] - values[0]) / nudges
        return values

    def parts(self) -> list["Term"]:
        """Itself, and what is left without each of its factors."""
        powers = factorised(self.filled()).powers
        rests = [{base: power for base, power in powers.items() if base is not one} for one in powers]
        return [self, *map(_term, rests)]

    def filled(self, values: Iterator[Expression] | None = None) -> Expression:
        """With these in the place of its constants, or else their values."""
        values = values or map(Number, self.constants)
        return (
            self.shape.rewritten(lambda node: next(values) if node == SLOT else node)
            if self.constants
            else self.shape
        )

    def nats(self, variables: int) -> float:
        """To state its shape, among so many variables."""
        return TERM_NATS + _nats(self.shape, FACTOR_NATS + math.log(variables))


@dataclass(frozen=True)
class Rate:
    terms: tuple[Term, ...] = ()
    coefficients: tuple[float, ...] = ()

    @classmethod
    def of(cls, formula: Expression) -> "Rate":
        """With every number free but whole and half exponents, and factors of 1 within functions."""
        products = [monomial for monomial in expanded(formula) if monomial.coefficient]
        return cls(tuple(_term(one.powers) for one in products), tuple(one.coefficient for one in products))

    @cached_property
    def key(self) -> tuple[str, ...]:
        return tuple(sorted(term.key for term in self.terms))

    @property
    def values(self) -> list[float]:
        pairs = zip(self.coefficients, self.terms, strict=True)
        return [value for coefficient, term in pairs for value in (coefficient, *term.constants)]

    @property
    def places(self) -> list[int]:
        """Of the coefficients, among its `values`."""
        return list(accumulate((1 + len(term.constants) for term in self.terms), initial=0))[:-1]

    def with_values(self, values: Iterator[float]) -> "Rate":
        pairs = [(next(values), term.with_constants(values)) for term in self.terms]
        return Rate(tuple(term for _, term in pairs), tuple(coefficient for coefficient, _ in pairs))

    def without_zeros(self) -> "Rate":
        kept = [place for place, coefficient in enumerate(self.coefficients) if coefficient]
        return Rate(tuple(self.terms[i] for i in kept), tuple(self.coefficients[i] for i in kept))

    def without(self, place: int) -> "Rate":
        return Rate(*(part[:place] + part[place + 1 :] for part in (self.terms, self.coefficients)))  # type: ignore[arg-type]

    def cancellation(self, columns: Mapping[str, Floats]) -> float:
        """The nats for the further digits of terms far larger than their sum, as in a fitted series."""
        if len(self.terms) < 2 or not np.isfinite(self.values).all():
            return 0.0
        return float(np.log(np.nan_to_num(self._shares(columns) / USUAL_EXCESS).clip(1, 1e16)).sum())

    def without_traces(self, columns: Mapping[str, Floats]) -> "Rate":
        """Less the terms that are a mere trace of it."""
        if not self.terms:
            return self
        kept = ~(self._shares(columns) < TRACE)
        return Rate(tuple(compress(self.terms, kept)), tuple(compress(self.coefficients, kept)))

    @np.errstate(all="ignore")
    def _shares(self, columns: Mapping[str, Floats]) -> Floats:
        """The size of each term over that of their sum."""
        rows = len(next(iter(columns.values())))
        terms = np.array([evaluate(term.filled(), columns, rows) for term in self.terms])
        terms = np.nan_to_num(terms * np.array(self.coefficients)[:, None], posinf=0, neginf=0)
        return np.asarray(np.linalg.norm(terms, axis=1) / np.linalg.norm(terms.sum(axis=0)))

    def formula(self, constants: Iterator[Expression]) -> Expression:
        """With these for its `values`."""
        products = [
            next(constants) if term.shape == ONE else next(constants) * term.filled(constants)
            for term in self.terms
        ]
        return reduce(Expression.__add__, products) if products else ZERO


def constant_names(taken: Sequence[str]) -> Iterator[Expression]:
    return (Name(f"c{number}") for number in count(1) if f"c{number}" not in taken)


def structure_nats(rates: Sequence[Rate], variables: int) -> float:
    nats, stated = 0.0, set()
    for term in (term for rate in rates for term in rate.terms):
        nats += term.nats(variables) * (REPEAT_SHARE if term.key in stated else 1)
        stated.add(term.key)
    return nats


@lru_cache(maxsize=256)
def monomials(variables: tuple[str, ...], degree: int) -> tuple[Term, ...]:
    products = [some for size in range(degree + 1) for some in combinations_with_replacement(variables, size)]
    return tuple(_term({Name(name): some.count(name) for name in some}) for some in products)


def library(variables: tuple[str, ...]) -> list[Term]:
    """Monomials up to the highest degree that leaves them few, and a wave in each variable."""
    degree = max(
        d for d in range(2, MOST_DEGREE + 1) if d == 2 or math.comb(len(variables) + d, d) <= MOST_MONOMIALS
    )
    waves = [Term(apply(wave, Name(name))) for name in variables for wave in ("sin", "cos")]
    return [*monomials(variables, degree), *waves]


def expanded(formula: Expression) -> Iterator[Monomial]:
    """Its terms, with brackets multiplied out or else led by 1, so that no constant is redundant."""
    for monomial in summands(formula):
        sums = {base: power for base, power in monomial.powers.items() if len(summands(base)) > 1}
        others = [base for base in monomial.powers if not isinstance(base, Name)]
        if len(others) == 1 and sums.get(others[0]) == 1:
            rest = monomial.times(1, {others[0]: -1})
            yield from (rest.times(*inner) for inner in expanded(others[0]))
            continue
        for base, power in sums.items():
            terms = summands(base)
            if all(abs(term.coefficient) != 1 for term in terms):
                leader = abs(next(term for term in terms if term.powers).coefficient)
                led = sum_of([Monomial(term.coefficient / leader, term.powers) for term in terms])
                monomial = monomial.times(leader**power, {base: -power, led: power})
        yield monomial


def _term(powers: Mapping[Expression, float]) -> Term:
    constants: list[float] = []
    return Term(_product(powers, constants), tuple(constants))


def _product(powers: Mapping[Expression, float], constants: list[float]) -> Expression:
    """`constants` gains those that become slots, in the order of the tree."""
    sides: list[list[Expression]] = [[], []]
    for base, power in sorted(powers.items(), key=lambda factor: factor[1] < 0):
        shape = _freed(base, constants)
        if power % 0.5:
            constants.append(abs(power))
        raised = shape**SLOT if power % 0.5 else shape if abs(power) == 1 else shape ** abs(power)
        sides[power < 0].append(raised)
    above, below = (reduce(Expression.__mul__, side) if side else ONE for side in sides)
    return above / below if sides[1] else above


def _freed(node: Expression, constants: list[float]) -> Expression:
    if not isinstance(node, Apply):
        return node
    if node.operator in ("add", "sub"):
        return _sum(node, constants)
    return apply(node.operator, *[_sum(operand, constants) for operand in node.operands])


def _sum(node: Expression, constants: list[float]) -> Expression:
    def freed(monomial: Monomial) -> Expression:
        if abs(monomial.coefficient) == 1:
            shape = _product(monomial.powers, constants)
            return shape if monomial.coefficient > 0 else -shape
        constants.append(monomial.coefficient)
        return SLOT * _product(monomial.powers, constants) if monomial.powers else SLOT

    return reduce(Expression.__add__, map(freed, summands(node)))


@lru_cache(maxsize=4096)
def _nats(node: Expression, variable: float) -> float:
    match node:
        case Apply("pow", (base, Number(power))):
            return _nats(base, variable) + (variable * min(power - 1, 4) if power.is_integer() else ROOT_NATS)
        case Apply(operator, operands):
            own = {"mul": 0.0, "neg": 0.0, "add": 1.0, "div": QUOTIENT_NATS}.get(operator, FUNCTION_NATS)
            return own + sum(_nats(operand, variable) for operand in operands)
    return INNER_NATS if node == SLOT else variable if isinstance(node, Name) else 0.0
