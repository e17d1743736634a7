"""Features of a series that guide the search: its periods, the leads of its channels and its symmetry."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from skerry_shared.models.forecast.genome.genes import MAX_PERIODS
from skerry_shared.models.forecast.history import Channel, History, spread
from skerry_shared.models.forecast.preprocessing.channel_screening import lead_over
from skerry_shared.record import Floats
from skerry_shared.series.periods import Period, main_periods

SAME_PERIOD, NEAR_PERIOD = 0.02, 0.25  # cycles by which two periods part over the history
LEAST_REPETITION = 0.15  # the rise of the autocorrelation, from its lowest before, that suggests a season
MIRROR_ROWS, MIRROR_PROBES, MIRROR_LAGS = 3_000, 96, (0, 2, 4, 7)
SYMMETRIC = 2.0  # how much farther from the early states the mirrored ones may lie
MANY_CYCLES, FEW_CYCLES_REPEAT = 8, 0.4  # with fewer cycles, chance alone gives peaks up to this
TALL = 0.8  # of the highest peak
MOST_FLIPPING = 5  # channels among which every pattern of signs is tried


def candidate_periods(target: Floats, longest: float) -> list[Period]:
    """Periods for the search to try, the likeliest first. Those that the spectrum lacks have no share."""
    measured = [period for period in main_periods(target, MAX_PERIODS - 2) if period.length <= longest]
    found = [period._replace(length=_whole_if_likely(target, period.length)) for period in measured]
    guesses = [*(period.length for period in measured[:1]), _best_repeating_lag(target, int(longest))]
    for guess in filter(None, guesses):
        if all(_drift(guess, period.length, len(target)) > SAME_PERIOD for period in found):
            found.append(Period(float(guess), 0.0))
    return list({period.length: period for period in found}.values())


def _drift(first: float, second: float, rows: int) -> float:
    """The cycles by which two periods part over so many rows."""
    return abs(1 / first - 1 / second) * rows


def _whole_if_likely(target: Floats, period: float) -> float:
    """Calendars are whole: of the whole numbers near the period, the one that repeats best."""
    lags = [lag for lag in range(int(period) - 3, int(period) + 5) if 1 < lag < len(target)]
    lags = [lag for lag in lags if _drift(lag, period, len(target)) < NEAR_PERIOD]

    def misfit(lag: int) -> float:
        changes = target[lag:] - target[:-lag]
        changes = changes[np.isfinite(changes)]
        return float(np.sqrt(np.abs(changes - np.median(changes))).mean()) if len(changes) else np.inf

    return float(min(lags, key=misfit, default=period))


def _best_repeating_lag(target: Floats, longest: int) -> int | None:
    """The autocorrelation's first tall peak, which finds seasons too uneven for a spectrum."""
    known = np.flatnonzero(np.isfinite(target))
    rest = np.zeros(len(target))
    values = (target[known] - target[known].mean()) / (spread(target) or 1.0)
    rest[known] = values - np.polyval(np.polyfit(known / len(target), values, 2), known / len(target))
    products = np.fft.irfft(np.abs(np.fft.rfft(rest, 2 * len(rest))) ** 2)[: longest + 2]
    if longest < 2 or not products[0] > 1e-20:
        return None
    correlation = products / products[0]
    lags = np.arange(2, longest + 1)
    rise = (correlation - np.minimum.accumulate(correlation))[lags]
    is_peak = (correlation[lags] > correlation[lags - 1]) & (correlation[lags] >= correlation[lags + 1])
    peaks = lags[is_peak & (rise > LEAST_REPETITION) & (correlation[lags] > 2 / np.sqrt(len(known)))]
    peaks = peaks[(peaks <= len(target) / MANY_CYCLES) | (correlation[peaks] > FEW_CYCLES_REPEAT)]
    tall = peaks[correlation[peaks] >= TALL * correlation[peaks].max(initial=0.0)]
    return int(tall[0]) if len(tall) else None


def with_leads_and_mirror(columns: Mapping[str, Floats]) -> tuple[History, bool]:
    """The history of these channels, the target first, each with its lead and its sign in a mirror; and
    whether that mirror lays the history on itself."""
    target, *others = columns.values()
    plain = History.of([Channel(name=name) for name in columns], list(columns.values()))
    leads = [0, *(lead_over(target, channel).rows for channel in others)]
    flips, is_symmetric = _mirror(plain.values[-MIRROR_ROWS:])
    channels = [
        Channel(name=name, lead=lead, flips=flip)
        for name, lead, flip in zip(columns, leads, flips, strict=True)
    ]
    return History(channels, plain.values, plain.known), is_symmetric


def _mirror(values: Floats) -> tuple[list[bool], bool]:
    """The change of signs that lays late states nearest to early ones, and whether about as near as none."""
    count, reach = values.shape[1], max(MIRROR_LAGS)
    crosses_zero = (values.min(axis=0) < 0) & (values.max(axis=0) > 0)
    scaled = (values - np.where(crosses_zero, 0.0, values.mean(axis=0))) / [
        spread(v) or 1.0 for v in values.T
    ]
    states = np.hstack([scaled[lag : len(scaled) - reach + lag] for lag in MIRROR_LAGS])
    early, late = np.split(states, [2 * len(states) // 3])
    probes, squares = late[:: len(late) // MIRROR_PROBES + 1], np.square(early).sum(axis=1)

    def misfit(flips: tuple[bool, ...]) -> float:
        images = probes * np.tile(np.where(flips, -1.0, 1.0), len(MIRROR_LAGS))
        nearest = (squares - 2 * images @ early.T).min(axis=1) + np.square(probes).sum(axis=1)
        return float(np.sqrt(np.abs(nearest)).mean())

    patterns = list(product((False, True), repeat=count))[1:] if count <= MOST_FLIPPING else [(True,) * count]
    best = min(patterns, key=misfit)
    return list(best), misfit(best) < SYMMETRIC * misfit((False,) * count)
