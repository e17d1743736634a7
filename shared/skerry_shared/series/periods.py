"""The main periods of a series."""

from typing import NamedTuple

import numpy as np

from skerry_shared.record import Floats

MIN_CYCLES = 2.5  # a slower wave cannot be told from a trend
FALSE_ALARMS = 0.002  # the chance that noise, of any colour, shows a period
MIN_SHARE = 0.005  # of the variance
PADDING = 8  # spectrum points to each natural frequency
SIDE_LOBE = 0.05  # of a peak's power
MAX_ROWS = 1 << 16  # the latest are used


class Period(NamedTuple):
    length: float  # in rows
    share: float  # of the variance about the trend, with the period's harmonics


def main_periods(series: Floats, most: int = 3) -> list[Period]:
    """Periods that stand out of the spectrum's background, strongest first. NaN marks a gap.

    A harmonic counts towards its fundamental, but a period that is the stronger of the two keeps its own
    place, so that a daily cycle is listed beside a weekly one.
    """
    values = _detrended(series[-MAX_ROWS:])
    rows = len(values)
    if rows < 8 or not values.any():
        return []
    tapered = values * _taper(rows)
    power = np.abs(np.fft.rfft(tapered, PADDING * rows)) ** 2
    background = _background(power[::PADDING])[np.arange(len(power)) // PADDING]
    # Noise's power over its median is exponential, with a mean of 1 / ln 2.
    threshold = 1.5 * np.log(rows / FALSE_ALARMS) / np.log(2)
    peaks = _peaks(power, power > threshold * background)
    shares = power[peaks] / power[::PADDING].sum()
    found: dict[float, float] = {}
    for peak, share in zip(peaks, np.minimum(shares, 1.0), strict=True):
        length = _refined(power, peak, rows)
        fundamental = next((known for known in found if _is_harmonic(length, known, rows)), length)
        found[fundamental] = found.get(fundamental, 0.0) + float(share)
    periods = [
        Period(_whole_if_close(length, rows), min(share, 1.0))
        for length, share in found.items()
        if share >= MIN_SHARE
    ]
    return sorted(periods, key=lambda period: -period.share)[:most]


def _detrended(series: Floats) -> Floats:
    """The series less its straight line, with zeros in the gaps."""
    known = np.flatnonzero(np.isfinite(series))
    rest = np.zeros(len(series))
    if len(known) > 2:
        values, times = series[known] - series[known].mean(), known - known.mean()
        rest[known] = values - times * (times @ values) / (times @ times)
        if np.abs(rest).max() <= 1e-12 * np.abs(series[known]).max():
            rest[:] = 0.0
    return rest / (np.abs(rest).max() or 1.0) if len(rest) else rest


def _taper(rows: int) -> Floats:
    """Flat, with a cosine over each end's eighth."""
    edge = np.minimum(np.arange(rows), np.arange(rows)[::-1]) + 0.5
    return np.asarray(np.sin(np.pi / 2 * np.minimum(edge / (rows / 8), 1.0)) ** 2)


def _background(power: Floats) -> Floats:
    """The median power around each frequency, over a span that widens with the frequency."""
    knots = np.unique(np.geomspace(1, len(power) - 1, 60).astype(int))
    reach = np.maximum(knots // 2, np.minimum(knots + 1, 12))
    medians = [np.median(power[max(k - r, 1) : k + r + 1]) for k, r in zip(knots, reach, strict=True)]
    floor = 1e-12 * power.max()
    return np.asarray(np.exp(np.interp(np.arange(len(power)), knots, np.log(np.maximum(medians, floor)))))


def _peaks(power: Floats, tall: np.ndarray) -> list[int]:
    """The tall local maxima, tallest first, without the side lobes and shoulders of taller ones."""
    mirrored = np.append(power, power[-2])
    inner = np.arange(int(MIN_CYCLES * PADDING), len(power))
    tops = inner[tall[inner] & (power[inner] > power[inner - 1]) & (power[inner] >= mirrored[inner + 1])]
    peaks: list[int] = []
    for top in tops[np.argsort(-power[tops])][:200]:
        lobes = [(2.5 if power[top] > SIDE_LOBE * power[peak] else 6.0) * PADDING for peak in peaks]
        if all(abs(top - peak) > max(lobe, 0.05 * peak) for peak, lobe in zip(peaks, lobes, strict=True)):
            peaks.append(int(top))
    return peaks


def _refined(power: Floats, peak: int, rows: int) -> float:
    """The period at the top of a parabola through a peak."""
    if peak == len(power) - 1:
        return 2.0
    before, top, after = power[peak - 1 : peak + 2]
    return float(PADDING * rows / (peak + (before - after) / (2 * (before - 2 * top + after))))


def _is_harmonic(length: float, fundamental: float, rows: int) -> bool:
    multiple = round(fundamental / length)
    return multiple > 1 and abs(1 / length - multiple / fundamental) * rows < 0.25 * (multiple + 1)


def _whole_if_close(length: float, rows: int) -> float:
    """A whole number of rows, if the series is too short to tell the period from one."""
    whole = round(length)
    return float(whole) if abs(1 / length - 1 / whole) * rows < 0.08 else length
