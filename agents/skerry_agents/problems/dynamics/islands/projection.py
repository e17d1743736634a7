"""Sums of terms fitted to the weak form by variable projection, and pruned by description length."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import scipy  # it loads each part on first use, and a fit of given equations needs none

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.dynamics.search.rates import Rate, Term
from skerry_agents.problems.dynamics.search.weak_form import FLOOR, WeakForm, linearised
from skerry_agents.regression.inference.levenberg_marquardt import minimise
from skerry_agents.regression.inference.linearisation import Indices, Linearisation
from skerry_shared.expression.rewriting.simplification import simplify
from skerry_shared.expression.tree import Number
from skerry_shared.record import Floats

SETTLED = 0.1  # in -2 log likelihood
ITERATIONS, FIRST_ITERATIONS = 15, 4
RIVALS, RIVALRY = 2, 3.0  # the most terms that are fitted in full, and the nats by which they may trail
NEARLY_PLAIN = 0.1  # from a whole or half number


class Scored(NamedTuple):
    nats: float  # to state the rate, and then the rows
    misfit: float
    price: float  # the nats of the rate alone
    rate: Rate


@np.errstate(all="ignore")
def scored(form: WeakForm, rate: Rate) -> Scored:
    """By the mean absolute residual, so that no term pays by fitting the one row where a spline errs."""
    residuals = form.matrix(rate.terms) @ [*rate.coefficients, -1]
    squares = float(np.square(np.abs(residuals).sum()) * math.pi / 2 / len(residuals))
    price = _price(form, rate.terms)
    nats = form.nats(squares) + price + rate.cancellation(form.sample.columns)
    return Scored(nats if math.isfinite(nats) else math.inf, squares / len(form.target), price, rate)


def completions(form: WeakForm, context: Sequence[Term], terms: Sequence[Term], stop: Flag) -> list[Term]:
    """Each term fitted roughly beside the context, which adapts to first order. The best few are returned."""
    basis = np.linalg.qr(np.nan_to_num(form.integrals(linearised(context, form.sample.nodes))))[0]
    fits = _fitted(form, [[term] for term in terms], FIRST_ITERATIONS, stop, basis) if terms else []
    ranked = sorted((nats + _price(form, own), place) for place, (nats, own) in enumerate(fits))
    return [fits[place][1][0] for nats, place in ranked[:RIVALS] if nats < ranked[0][0] + RIVALRY]


def pruned(form: WeakForm, terms: Sequence[Term], stop: Flag) -> Iterator[Scored]:
    """The fitted sum, and then ever smaller ones until one is worse."""
    last = math.inf
    while terms and (one := fitted(form, terms, stop)).nats < math.inf:
        yield one
        if one.nats > last or stop[0]:
            return
        last, terms = one.nats, _fewer(form, one.rate.terms)


def fitted(form: WeakForm, terms: Sequence[Term], stop: Flag) -> Scored:
    if any(term.constants for term in terms):
        ((_, terms),) = _fitted(form, [terms], ITERATIONS, stop)
    if (factor := _factor(form.matrix(terms))) is None:
        return Scored(math.inf, math.inf, math.inf, Rate())
    return scored(form, Rate(tuple(terms), tuple(_coefficients(factor, len(terms)).tolist())))


def plainer(form: WeakForm, best: Scored, stop: Flag) -> Scored:
    """With inner constants that are nearly 0, 1 or a plain exponent made so, wherever that pays."""
    values = best.rate.values
    for place in np.setdiff1d(range(len(values)), best.rate.places):
        if abs((plain := round(2 * values[place]) / 2) - values[place]) < NEARLY_PLAIN and not stop[0]:
            with suppress(ArithmeticError, ValueError):
                rate = Rate.of(
                    simplify(best.rate.formula(map(Number, [*values[:place], plain, *values[place + 1 :]])))
                )
                shorter = 0 < len(rate.values) < len(values)
                if shorter and (one := fitted(form, rate.terms, stop)).nats < best.nats:
                    return plainer(form, one, stop)
    return best


def _price(form: WeakForm, terms: Sequence[Term]) -> float:
    return sum(map(form.sample.price, terms))


def _fewer(form: WeakForm, terms: Sequence[Term]) -> list[Term]:
    """Less the term that matters least to first order, and less any others that do not pay."""
    factor = _factor(np.column_stack([form.integrals(linearised(terms, form.sample.nodes)), form.target]))
    if factor is None:
        return []
    owners = [*range(len(terms)), *(i for i, term in enumerate(terms) for _ in term.constants)]
    prices = [form.sample.price(term) for term in terms]

    def nats(kept: list[int]) -> float:
        rest = scipy.linalg.lapack.dgeqrf(
            factor[:, [*(column for column, i in enumerate(owners) if i in kept), -1]]
        )[0]
        return form.nats(float(rest.diagonal()[-1]) ** 2) + sum(prices[i] for i in kept)

    kept, record = list(range(len(terms))), math.inf
    while kept:
        cost, fewer = min((nats(some), some) for some in (kept[:i] + kept[i + 1 :] for i in range(len(kept))))
        if cost >= record:
            break
        record, kept = cost, fewer
    return [terms[i] for i in kept]


def _fitted(
    form: WeakForm, sums: Sequence[Sequence[Term]], iterations: int, stop: Flag, basis: Floats | None = None
) -> list[tuple[float, list[Term]]]:
    """The nats of the rows and the terms that each sum reaches, with any `basis` projected out.

    Only the inner constants move, by Kaufman's approximation: the coefficients follow by least squares.
    """
    starts = [[value for term in terms for value in term.constants] for terms in sums]
    width = max(1, *map(len, starts))

    def moved(member: int, point: Floats) -> list[Term]:
        values = iter(point.tolist())
        return [term.with_constants(values) for term in sums[member]]

    def linearise(points: Floats, members: Indices) -> Linearisation:
        costs, factors = np.full(len(points), np.inf), np.zeros((len(points), width + 1, width + 1))
        for row, member in enumerate(members):
            terms, size = moved(member, points[row]), len(starts[member])
            matrix = np.column_stack([form.integrals(linearised(terms, form.sample.nodes)), form.target])
            factor = _factor(matrix if basis is None else matrix - basis @ (basis.T @ matrix))
            if factor is not None:
                inner = factor[len(terms) :, len(terms) :]
                squares = float(inner[:, -1] @ inner[:, -1])
                slopes = np.repeat(_coefficients(factor, len(terms)), [len(term.constants) for term in terms])
                inner = inner * np.sqrt(form.rows / (squares + FLOOR * len(matrix)))
                factors[row, : size + 1, :size], factors[row, : size + 1, -1] = (
                    inner[:, :-1] * slopes,
                    inner[:, -1],
                )
                costs[row] = 2 * form.nats(squares)
        return Linearisation(costs, np.nan_to_num(factors, posinf=0, neginf=0))

    padded = np.array([[*start, *[0.0] * (width - len(start))] for start in starts])
    reach = np.where(np.arange(width) < np.array([*map(len, starts)])[:, None], np.inf, 0)
    best = minimise(linearise, padded, np.arange(len(sums)), (-reach, reach), SETTLED, stop, iterations)
    return [(best.costs[i] / 2, moved(i, best.points[i])) for i in range(len(sums))]


def _factor(matrix: Floats) -> Floats | None:
    """R of its QR decomposition, unless it is undefined or has too few rows."""
    usable = len(matrix) >= matrix.shape[1] and np.isfinite(np.vdot(matrix, matrix))
    return np.asarray(np.linalg.qr(matrix, "r")) if usable else None


def _coefficients(factor: Floats, count: int) -> Floats:
    return np.asarray(scipy.linalg.lapack.dtrtrs(factor[:count, :count], factor[:count, -1])[0])
