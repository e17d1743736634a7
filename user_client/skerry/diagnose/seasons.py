"""Seasons and cycles, by harmonic regression with autoregressive errors. The series has a variance of 1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import fdtrc

from skerry.diagnose.autoregression import lagged, nested_squares
from skerry.diagnose.trend import EXACT, sampled_rows
from skerry_shared.record import Floats
from skerry_shared.series.periods import main_periods

FEWEST_CYCLES = 2
MAX_HARMONICS = 30
LAGS = 3
FALSE_ALARMS = 0.002  # the chance that a season of the calendar is seen where there is none
SIDEBAND = 0.15  # of a season's frequency: a peak so near a harmonic is that season, slowly changing
SLIGHTEST_CYCLE = 0.02  # of the variance about a straight line


class Wave(NamedTuple):
    length: float  # in rows
    share: float  # of the variance about a straight line
    of_calendar: bool
    values: Floats


def find_waves(times: Floats, values: Floats, calendar: Sequence[float]) -> list[Wave]:
    """Those of the calendar's seasons that show, and then the spectrum's peaks in what they leave."""
    spread = np.var(values - np.polynomial.Polynomial.fit(times, values, 1)(times))
    if spread < EXACT:
        return []
    span = times[-1] - times[0] + 1
    seasons: list[float] = []
    frequencies: list[Floats] = []
    rest = values
    for length in calendar:
        if span >= FEWEST_CYCLES * round(length):
            harmonics, p_value = _harmonics(times, rest, length, frequencies)
            if p_value < FALSE_ALARMS:
                seasons.append(length)
                frequencies.append(harmonics)
                rest = values - sum(_fitted(times, values, frequencies))

    series = np.full(int(span), np.nan)
    series[(times - times[0]).astype(np.intp)] = rest
    left = np.var(rest - np.polynomial.Polynomial.fit(times, rest, 1)(times)) / spread
    cycles: list[float] = []
    for period in main_periods(series):
        is_new = not any(_is_sideband(period.length, season) for season in seasons) and not any(
            abs(cycle / period.length - 1) < SIDEBAND for cycle in cycles
        )
        if is_new and period.share * left >= SLIGHTEST_CYCLE:
            cycles.append(_polished(times, rest, period.length))
            frequencies.append(_harmonics(times, rest, cycles[-1], frequencies)[0])
    waves = [
        Wave(length, min(float(wave.var() / spread), 1.0), length in seasons, wave)
        for length, wave in zip(seasons + cycles, _fitted(times, values, frequencies), strict=True)
    ]
    return sorted((wave for wave in waves if wave.share), key=lambda wave: -wave.share)


def _is_sideband(length: float, season: float) -> bool:
    multiple = round(season / length)
    return 1 <= multiple <= MAX_HARMONICS and abs(season / length - multiple) < SIDEBAND


def _harmonics(times: Floats, values: Floats, length: float, taken: list[Floats]) -> tuple[Floats, float]:
    """The frequencies of as many harmonics as Akaike's criterion keeps, and the p-value of their F test."""
    frequencies = np.arange(1, min(int(length / 2), MAX_HARMONICS, len(values) // 5) + 1) / length
    for others in taken:  # a week's seventh harmonic is the day
        apart = np.abs(frequencies[:, None] - others) * np.ptp(times) > 0.5
        frequencies = frequencies[apart.all(axis=1)]
    if not len(frequencies):
        return frequencies, 1.0
    past, present = lagged(values, min(LAGS, len(values) // 30 + 1))
    rows = sampled_rows(len(present))
    at = times[-len(present) :][rows]
    plain = np.column_stack([np.ones_like(at), at / times[-1], past[rows]])
    squares = nested_squares(np.column_stack([plain, _sinusoids(at, frequencies)]), present[rows])
    terms = np.cumsum(np.where(frequencies == 0.5, 1, 2))
    without, within = squares[plain.shape[1]], squares[plain.shape[1] + terms]
    freedom = len(rows) - plain.shape[1] - terms
    best = int(np.argmin(np.log(within) + 2 * terms / (freedom - 1)))
    ratio = (without / within[best] - 1) * freedom[best] / terms[best]
    return frequencies[: best + 1], float(fdtrc(terms[best], freedom[best], ratio))


def _polished(times: Floats, values: Floats, length: float) -> float:
    """The period that fits best, since the spectrum's is too coarse to take a clean wave out."""
    if length.is_integer():
        return length
    rows = sampled_rows(len(values))
    at, span = times[rows], np.ptp(times)

    def misfit(slip: float) -> float:
        frequencies = np.arange(1, min(3, int(length / 2)) + 1) * (1 / length + slip / span)
        terms = np.column_stack([np.ones_like(at), at / span, _sinusoids(at, frequencies)])
        return float(nested_squares(terms, values[rows])[-1])

    return float(1 / (1 / length + minimize_scalar(misfit, bounds=(-0.1, 0.1)).x / span))


def _fitted(times: Floats, values: Floats, frequencies: list[Floats]) -> list[Floats]:
    """A wave for each set of frequencies. Cochrane and Orcutt's step keeps a wandering level out of them."""
    if not frequencies:
        return []

    def terms(at: Floats) -> Floats:
        waves = [_sinusoids(at, harmonics) for harmonics in frequencies]
        return np.column_stack([*waves, np.ones_like(at), at / times[-1]])

    rows = sampled_rows(len(values) - 1)
    earlier, later = terms(times[rows]), terms(times[rows + 1])
    weights = np.linalg.lstsq(later, values[rows + 1], rcond=1e-8)[0]
    before, after = values[rows] - earlier @ weights, values[rows + 1] - later @ weights
    persistence = np.clip(before @ after / (before @ before + EXACT), 0, 1)
    changes = values[rows + 1] - persistence * values[rows]
    remaining = iter(np.linalg.lstsq(later - persistence * earlier, changes, rcond=1e-8)[0])
    waves = [np.zeros_like(times) for _ in frequencies]
    for wave, harmonics in zip(waves, frequencies, strict=True):
        for frequency in harmonics[:, None]:  # one at a time, to spare the memory of a long series
            wave += sum(next(remaining) * term for term in _sinusoids(times, frequency).T)
    return waves


def _sinusoids(times: Floats, frequencies: Floats) -> Floats:
    """A cosine and a sine for each frequency, but for the sine of a period of two rows, which is zero."""
    angles = 2 * np.pi * times[:, None] * frequencies
    terms = np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(times), -1)
    return terms[:, :-1] if 0.5 in frequencies else terms
