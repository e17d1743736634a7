"""Resummation: where the target is a power law with a small correction, the closed forms that begin so.

In such data a function shows only the first terms of its series, and no random guess has the tiny argument
that a fit would have to start from. Matching those terms gives that argument, for every function in the set.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.genome.encoding import Factor, Term
from skerry_agents.problems.formula.genome.function_set import function_set
from skerry_agents.problems.formula.genome.genes import COLUMN, GROUP
from skerry_agents.regression.tape import FIRST_INPUT, TARGET
from skerry_shared.expression.differentiation import derivative
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.tree import Name
from skerry_shared.record import Floats

MOST_COLUMNS, ROWS_PER_COLUMN = 16, 6
NEAR = 0.2  # the typical miss, in logarithms, of values that count as a power law
FINEST = 1e-13  # a smaller correction is the rounding of floats
ORDER = 4  # of the Taylor series
POWERS_OF_FUNCTIONS, POWERS_OF_SUMS = (1, -1, 2, -2), (0.5, -0.5, 1, -1, 1.5, -1.5, 2, -2)


class Monomial(NamedTuple):
    coefficient: float
    exponents: Floats  # of each input

    def raised(self, power: float, scale: float = 1.0) -> "Monomial":
        return Monomial(np.float64(scale * self.coefficient) ** power, power * self.exponents)

    def term(self, *more: Factor) -> Term:
        own = (Factor(COLUMN, power, column) for column, power in enumerate(self.exponents.tolist()) if power)
        return Term(self.coefficient, (*own, *more))

    def over(self, other: "Monomial") -> "Monomial":
        return Monomial(self.coefficient / other.coefficient, self.exponents - other.exponents)


def closed_forms(dataset: Dataset, data: Floats) -> list[tuple[Term, ...]]:
    """None, unless the rows are leading*(1 + correction + ...) for two monomials."""
    if not 0 < dataset.inputs <= min(MOST_COLUMNS, data.shape[1] / ROWS_PER_COLUMN):
        return []
    with np.errstate(all="ignore"):
        expansion = _expansion(data[FIRST_INPUT::2][: dataset.inputs], data[TARGET])
        terms = _matching(*expansion) if expansion else ()
        return [(term,) for term in terms if math.isfinite(term.coefficient)]


def _expansion(columns: Floats, target: Floats) -> tuple[Monomial, Monomial] | None:
    if (leading := _power_law(columns, target)) is None:
        return None
    ratios = target / _product(columns, leading)
    # The limit is an extreme, unless the correction takes both signs.
    for limit in np.quantile(ratios, [0, 1, 0.5]):
        misses = ratios / limit - 1
        sizes = np.abs(misses)
        if np.count_nonzero(sizes > FINEST) < ROWS_PER_COLUMN * len(columns):
            continue
        low, high = np.quantile(sizes[sizes > FINEST], [0.5, 0.9])
        plain, small = (sizes >= low) & (sizes <= high), sizes <= high
        if (correction := _power_law(columns[:, plain], misses[plain])) is not None:
            steps = _product(columns[:, small], correction)
            if np.isfinite(steps).all() and len(np.unique(steps)) > ORDER:
                unit = np.abs(steps).max()
                _, slope, limit = np.linalg.lstsq(np.vander(steps / unit, 3), ratios[small])[0]
                return Monomial(limit, leading), Monomial(slope / unit / limit, correction)
    return None


def _power_law(columns: Floats, values: Floats) -> Floats | None:
    """Its exponents, if they are multiples of a half."""
    logarithms, target = np.log(np.abs(columns)), np.log(np.abs(values))
    logarithms[~np.isfinite(logarithms).all(axis=1)] = 0
    if not np.isfinite(target).all():
        return None
    centred = logarithms - logarithms.mean(axis=1, keepdims=True)
    exponents: Floats = np.round(2 * np.linalg.lstsq(centred.T, target - target.mean())[0]) / 2
    misses = np.log(np.abs(ratios := values / _product(columns, exponents)) / abs(np.median(ratios)))
    has_one_sign = np.isfinite(misses).all() and np.ptp(np.sign(ratios)) == 0
    return exponents if has_one_sign and np.median(np.abs(misses)) < NEAR else None


def _product(columns: Floats, exponents: Floats) -> Floats:
    return np.asarray(np.prod(columns ** exponents[:, None], axis=0))


def _matching(leading: Monomial, correction: Monomial) -> Iterator[Term]:
    for power in POWERS_OF_SUMS:
        small = correction.raised(1, 1 / power)
        yield leading.term(Factor(GROUP, power, terms=(Term(1.0), small.term())))
        large = small.raised(-1)
        yield leading.over(large.raised(power)).term(Factor(GROUP, power, terms=(Term(1.0), large.term())))
    for kind, series in _taylor_series().items():
        for offset in {0.0, series[0]}:  # the function as it is, and less its value at 0
            orders = np.flatnonzero([series[0] - offset, *series[1:]]).tolist()
            if len(orders) < 2:
                continue
            first, second = orders[:2]
            for power in POWERS_OF_FUNCTIONS:
                argument = correction.raised(1 / (second - first), series[first] / series[second] / power)
                if (argument.exponents % 0.5).any() or not math.isfinite(argument.coefficient):
                    continue
                function = Factor(kind, terms=(argument.term(),))
                if offset:
                    function = Factor(GROUP, terms=(Term(1.0, (function,)), Term(-offset)))
                beginning = argument.raised(first).raised(power, series[first])
                yield leading.over(beginning).term(function._replace(exponent=power))


@cache
def _taylor_series() -> dict[int, list[float]]:
    """By kind, the coefficients about 0 of each function of one argument that has them."""
    found = {}
    for kind, primitive in function_set(None).items():
        if primitive.arity == 1:
            body, series = primitive.call(Name("u")), []
            for order in range(ORDER + 1):
                series.append(float(evaluate(body, {"u": 0.0}, 1)[0]) / math.factorial(order))
                body = derivative(body, "u") if order < ORDER else body
            if np.isfinite(series).all():
                found[kind] = series
    return found
