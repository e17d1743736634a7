"""Least-squares trends, as a polynomial and as a cubic spline. The series has a variance of 1."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Legendre
from numpy.typing import NDArray
from scipy.interpolate import make_lsq_spline

from skerry_shared.record import Floats

MAX_DEGREE = 15
PIECES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
ROWS_PER_COEFFICIENT = 6
FITTED_ROWS = 20_000  # a longer series is fitted on a sample
CUBIC = 3
EXACT = 1e-20  # of the variance: what is left below this is rounding


class Trend(NamedTuple):
    order: int  # the polynomial's degree, or the spline's pieces
    values: Floats
    share: float  # of the variance that it explains
    criterion: float  # Schwarz's: lower is better


def sampled_rows(count: int) -> NDArray[np.intp]:
    """All, or the ends and a random sample, since a regular one could fall in step with a period."""
    if count <= FITTED_ROWS:
        return np.arange(count)
    return np.union1d(np.random.default_rng(0).choice(count, FITTED_ROWS, replace=False), [0, count - 1])


def polynomial_trend(times: Floats, values: Floats, degree: int | None = None) -> Trend:
    """Legendre's basis keeps even the 15th degree well conditioned."""
    most = min(MAX_DEGREE, max(1, len(values) // ROWS_PER_COEFFICIENT - 1))
    return _best(times, values, range(most + 1) if degree is None else [degree], 1, Legendre.fit)


def spline_trend(times: Floats, values: Floats, pieces: int | None = None) -> Trend:
    """Each piece spans as many known rows as the next, so that a gap leaves none empty."""

    def fit(x: Floats, y: Floats, count: int) -> Callable[[Floats], Floats]:
        knots = np.pad(np.quantile(x, np.linspace(0, 1, count + 1)), CUBIC, "edge")
        spline: Callable[[Floats], Floats] = make_lsq_spline(x, y, knots, CUBIC)
        return spline

    affordable = [count for count in PIECES if (count + CUBIC) * ROWS_PER_COEFFICIENT <= len(values)] or [1]
    return _best(times, values, affordable if pieces is None else [pieces], CUBIC, fit)


def _best(
    times: Floats,
    values: Floats,
    orders: Iterable[int],
    extra_coefficients: int,
    fit: Callable[[Floats, Floats, int], Callable[[Floats], Floats]],
) -> Trend:
    sample = sampled_rows(len(times))
    x, y = times[sample], values[sample]
    curves = {order: fit(x, y, order) for order in orders}
    rests = {order: y - curve(x) for order, curve in curves.items()}
    price = np.log(len(x)) / max(_independent_rows(rests[max(rests)]), max(rests) + extra_coefficients)
    criteria = {
        order: np.log(max(float(np.mean(rest**2)), EXACT)) + price * (order + extra_coefficients)
        for order, rest in rests.items()
    }
    order = min(criteria, key=criteria.__getitem__)
    trend = curves[order](times)
    return Trend(order, trend, min(float(trend.var()), 1.0), criteria[order])


def _independent_rows(rest: Floats) -> float:
    """Correlated rows count for fewer, or every slow wobble of the noise would pass for a trend."""
    if rest.var() < EXACT:
        return len(rest)
    correlation = np.clip(rest[1:] @ rest[:-1] / (rest @ rest), 0, 1)
    return float(len(rest) * (1 - correlation) / (1 + correlation))
