"""Tests of whether a remainder is independent, normal noise."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from skerry_shared.record import Floats

LEVEL = 0.05  # of the tests
LAGS = 10


class Outcome(NamedTuple):
    statistic: float
    p_value: float


def runs_test(values: Floats) -> Outcome:
    """The number of runs up and down, against the (2n - 1)/3 of independent values."""
    rows = len(values)
    # Ties are broken at random, which keeps that expectation true for rounded readings.
    ranks = np.argsort(np.lexsort((np.random.default_rng(0).random(rows), values)))
    rises = np.diff(ranks) > 0
    runs = 1 + int(np.count_nonzero(rises[1:] != rises[:-1]))
    return Outcome(runs, _two_sided((runs - (2 * rows - 1) / 3) / math.sqrt((16 * rows - 29) / 90)))


def abbe_test(values: Floats) -> Outcome:
    """Half the mean square of successive differences over the variance: 1 for independent values."""
    rows = len(values)
    ratio = float(np.mean(np.diff(values) ** 2) / (2 * values.var(ddof=1)))
    return Outcome(ratio, _two_sided((ratio - 1) / math.sqrt((rows - 2) / (rows**2 - 1))))


def ljung_box_test(values: Floats) -> Outcome:
    """The first autocorrelations together, each over its own variance, which volatile spells raise."""
    centred, lags = values - values.mean(), min(LAGS, len(values) // 5)
    products = (centred[lag:] * centred[:-lag] for lag in range(1, lags + 1))
    statistic = sum(float(each.sum() ** 2 / (each @ each)) for each in products if each.any())
    return Outcome(statistic, float(chdtrc(lags, statistic)))


def is_autocorrelated(values: Floats) -> bool:
    """By either test, at half the level each. In a short series Abbe's sees what the other misses."""
    return min(abbe_test(values).p_value, ljung_box_test(values).p_value) < LEVEL / 2


def skewness_and_kurtosis(values: Floats) -> tuple[float, float]:
    """Both are 0 for a normal law."""
    scores = (values - values.mean()) / values.std()
    return float(np.mean(scores**3)), float(np.mean(scores**4) - 3)


def jarque_bera_test(values: Floats) -> Outcome:
    skewness, kurtosis = skewness_and_kurtosis(values)
    statistic = len(values) * (skewness**2 / 6 + kurtosis**2 / 24)
    return Outcome(statistic, float(chdtrc(2, statistic)))


def pearson_test(values: Floats) -> Outcome:
    """Chi-squared over classes that a normal law with the same mean and spread makes equally likely."""
    classes = math.ceil(2 * len(values) ** 0.4)
    places = (classes * ndtr((values - values.mean()) / values.std(ddof=1))).astype(np.int64)
    counts = np.bincount(np.minimum(places, classes - 1), minlength=classes)
    chi_squared = float(np.sum((counts - counts.mean()) ** 2) / counts.mean())
    return Outcome(chi_squared, float(chdtrc(classes - 3, chi_squared)))


def _two_sided(score: float) -> float:
    return math.erfc(abs(score) / math.sqrt(2))
