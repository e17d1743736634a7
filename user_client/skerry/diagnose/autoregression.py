"""Autoregressions by least squares: one-step errors, drift, and the augmented Dickey-Fuller test."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.legendre import legvander
from scipy.special import stdtr

from skerry.diagnose.noise import Outcome
from skerry.diagnose.trend import EXACT
from skerry_shared.record import Floats

MAX_ROWS = 50_000  # the latest are used
MAX_LAGS = 26
WALKS, WALK_ROWS = 2_000, 250  # simulated, for the Dickey-Fuller distribution


def nested_squares(terms: Floats, target: Floats) -> Floats:
    """The mean squared residual of the regressions on the first 0, 1, 2, ... of the terms."""
    parts = _triangle(terms, target)[:, -1]
    return np.asarray(np.cumsum(parts[::-1] ** 2)[::-1] / len(target) + EXACT)


def lagged(values: Floats, lags: int) -> tuple[Floats, Floats]:
    """Each value's predecessors, nearest first, and the values that have so many."""
    windows = sliding_window_view(values, lags + 1)[:, ::-1]
    return windows[:, 1:], windows[:, 0]


def innovations(values: Floats) -> Floats:
    """The one-step errors of an autoregression."""
    values = values[-MAX_ROWS:]
    past, present = lagged(values, _order(values))
    terms = np.column_stack([np.ones_like(present), past])
    return np.asarray(present - terms @ np.linalg.lstsq(terms, present)[0])


def drift_test(changes: Floats) -> Outcome:
    """Student's t for a mean of zero, allowing for the correlation of successive changes."""
    changes = changes[-MAX_ROWS:]
    past, present = lagged(changes, _order(changes))
    score = _last_t(np.column_stack([past, np.ones_like(present)]), present)
    return Outcome(score, float(2 * stdtr(len(present) - past.shape[1] - 1, -abs(score))))


def dickey_fuller_test(values: Floats, degree: int) -> Outcome:
    """A unit root, against a return to a polynomial of this degree. Akaike's criterion picks the lags."""
    values = values[-MAX_ROWS:]

    def regression(lags: int) -> tuple[Floats, Floats, Floats, Floats]:
        past, changes = lagged(np.diff(values), lags)
        return _polynomials(len(changes), degree), values[lags:-1], past, changes

    trend, level, past, changes = regression(_most_lags(len(values) - degree))
    squares = nested_squares(np.column_stack([trend, level, past]), changes)[degree + 2 :]
    trend, level, past, changes = regression(_cheapest(squares, 2 / len(changes)))
    score = _last_t(np.column_stack([trend, past, level]), changes)
    walks = _scores_of_walks(min(len(changes), WALK_ROWS), degree)
    return Outcome(score, (1 + np.count_nonzero(walks <= score)) / (1 + WALKS))


def _scores_of_walks(rows: int, degree: int) -> Floats:
    changes = np.random.default_rng(0).normal(size=(WALKS, rows))
    basis = np.linalg.qr(_polynomials(rows, degree))[0]
    levels, changes = (part - part @ basis @ basis.T for part in (changes.cumsum(axis=1) - changes, changes))
    correlations = np.vecdot(levels, changes) / np.sqrt(
        np.vecdot(levels, levels) * np.vecdot(changes, changes)
    )
    return np.asarray(correlations * np.sqrt((rows - degree - 2) / (1 - correlations**2)))


def _polynomials(rows: int, degree: int) -> Floats:
    return np.asarray(legvander(np.linspace(-1, 1, rows), degree))


def _order(values: Floats) -> int:
    """By Schwarz's criterion."""
    past, present = lagged(values, _most_lags(len(values)))
    squares = nested_squares(np.column_stack([np.ones_like(present), past]), present)[1:]
    return _cheapest(squares, math.log(len(present)) / len(present))


def _most_lags(rows: int) -> int:
    """Schwert's rule, and fewer in a short series."""
    return min(int(12 * (rows / 100) ** 0.25), rows // 10, MAX_LAGS)


def _cheapest(squares: Floats, price: float) -> int:
    return int(np.argmin(np.log(squares) + price * np.arange(len(squares))))


def _triangle(terms: Floats, target: Floats) -> Floats:
    """The R of a QR decomposition. Its last column holds the target's parts along each new direction."""
    return np.asarray(np.linalg.qr(np.column_stack([terms, target]), mode="r"))


def _last_t(terms: Floats, target: Floats) -> float:
    """The t statistic of the last term."""
    (pivot, along), (_, across) = _triangle(terms, target)[-2:, -2:]
    return float(np.sign(pivot) * along / math.sqrt(across**2 / (len(target) - terms.shape[1]) + EXACT))
