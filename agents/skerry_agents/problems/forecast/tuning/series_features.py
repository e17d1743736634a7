"""Features of a series that guide the search: its periods, noise and symmetry, and its channels' leads."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from skerry_agents.problems.forecast.tuning.validation import Validation
from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.models.forecast.history import Channel, History, spread
from skerry_shared.models.forecast.preprocessing.channel_screening import lead_over
from skerry_shared.record import Floats
from skerry_shared.series.options import MAX_PERIODS
from skerry_shared.series.periods import Period, main_periods

FEWEST_ROWS = 8  # in which a period or a mirror is looked for
OWN_SHARE, OWN_CYCLES = 0.05, 20  # of the variance, and in the history, for a period that no calendar has
SAME_PERIOD, NEAR_PERIOD, NEAR_SEASON = 0.02, 0.25, 1.5  # cycles by which two periods part over the history
LEAST_REPETITION = 0.15  # the rise of the autocorrelation, from its lowest before, that suggests a season
MIRROR_ROWS, MIRROR_PROBES, MIRROR_LAGS = 3_000, 96, (0, 2, 4, 7)
SYMMETRIC = 2.0  # how much farther from the early states the mirrored ones may lie
MANY_CYCLES, FEW_CYCLES_REPEAT = 8, 0.4  # with fewer cycles, chance alone gives peaks up to this
TALL = 0.8  # of the highest peak
MOST_FLIPPING = 5  # channels among which every pattern of signs is tried
SLOWER = 1.5
MOST_HARMONICS = 4
PROBE_ROWS, PROBE_ORIGINS = 4_000, 96
CLEAN = 0.01  # a median error one row ahead, over the deviation, below which a series follows a law


def candidate_periods(
    target: Floats, longest: float, calendar: Sequence[float] = (), only_these: bool = False
) -> list[Period]:
    """Periods for the search to try, the likeliest first. Those that the spectrum lacks have no share.

    Beside the seasons of a `calendar`, a period must be a slower cycle, or a strong one that recurs often.
    """
    longest = min(longest, len(target) / 1.3)
    measured = [] if len(target) < FEWEST_ROWS else _measured_periods(target, longest)
    if not calendar:
        return [] if only_these else measured

    def is_near(period: float, season: float) -> bool:
        return _drift(period, season, len(target)) < NEAR_SEASON

    seen = [season for season in calendar if season <= longest]

    def is_apart(period: Period) -> bool:
        if only_these or not period.share:
            return False
        if period.length > SLOWER * max(seen, default=min(calendar)):
            return not any(is_near(period.length, season) for season in seen)
        is_harmonic = any(
            is_near(period.length, season / times) for season, times in product(seen, range(1, 7))
        )
        return not is_harmonic and period.share > OWN_SHARE and len(target) > OWN_CYCLES * period.length

    seasons = [
        Period(
            season, max((period.share for period in measured if is_near(period.length, season)), default=0.0)
        )
        for season in seen
    ]
    return sorted([*seasons, *filter(is_apart, measured)], key=lambda period: -period.share)[:MAX_PERIODS]


def nested_seasons(periods: Sequence[float]) -> list[float]:
    """Those that a calendar might have: the likeliest whole period, with any that it fits into or holds.

    One that fits only a few times into another is just a harmonic of that.
    """
    whole = [period for period in periods if period.is_integer()]
    nested = sorted(period for period in whole if period % whole[0] == 0 or whole[0] % period == 0)
    return [period for period in nested if period == nested[-1] or nested[-1] > MOST_HARMONICS * period]


def _measured_periods(target: Floats, longest: float) -> list[Period]:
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


def irreducible_error(history: History, related: tuple[str, ...]) -> tuple[float, bool]:
    """The least error one row ahead among a few plain forecasters, and whether it is next to none."""
    recent = history.since(max(len(history) - PROBE_ROWS, 0))
    recent = recent if recent.known[:, 0].mean() > 0.9 else history
    validation = Validation(recent, len(recent) // 2, 1, PROBE_ORIGINS)
    longest = max(len(recent) // 8, 1)
    probes = [Genome(rule="naive")]
    for window, channels in ((2, related), (10, ())):
        window = min(window, longest)
        probes.append(Genome(window=window, channels=channels, ridge=1e-12, anchor="last", analogs=32))
    probes.append(Genome(rule="regression", window=min(24, longest), rank=24, ridge=1e-12))
    probes.append(Genome(window=min(24, longest), decay=2.0, length=0.35, ridge=1e-3))
    errors = np.abs([validation.paths((probe,)) - validation.outcomes for probe in probes])
    errors = np.nan_to_num(errors / (spread(history.target) or 1.0), nan=np.inf)
    best = int(errors.mean(axis=(1, 2)).argmin())
    return float(errors[best].mean()), bool(best and np.median(errors[best]) < CLEAN)


def with_leads_and_mirror(columns: Mapping[str, Floats]) -> tuple[History, bool]:
    """The history of these channels, the target first, each with its lead and its sign in a mirror; and
    whether that mirror lays the history on itself."""
    target, *others = columns.values()
    plain = History.of([Channel(name=name) for name in columns], list(columns.values()))
    leads = [0, *(lead_over(target, channel).rows for channel in others)]
    flips, is_symmetric = (
        _mirror(plain.values[-MIRROR_ROWS:]) if len(plain) > FEWEST_ROWS else ([True] * len(leads), False)
    )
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
