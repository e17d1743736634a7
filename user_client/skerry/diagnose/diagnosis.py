"""Each measure of a series, with a sentence on what it means for forecasting."""

import math
from typing import Any, Literal

import numpy as np

from skerry.diagnose import lyapunov
from skerry.diagnose.noise import abbe_test, pearson_test, runs_test
from skerry.diagnose.trend import CUBIC, EXACT, Trend, polynomial_trend, spline_trend, without_periods
from skerry.tables import as_table, in_time_order
from skerry_shared.errors import InputError
from skerry_shared.record import Floats, Record
from skerry_shared.series.periods import main_periods

MIN_ROWS = 20
LEVEL = 0.05  # of the tests
SLIGHT = 0.05  # of the variance


class TrendReading(Record):
    order: int  # the polynomial's degree, or the spline's pieces
    share: float
    meaning: str


class Period(Record):
    length: float
    share: float


class PeriodsReading(Record):
    found: list[Period]
    meaning: str


class LyapunovReading(Record):
    regime: Literal["chaotic", "regular", "random", "unknown"]
    exponent: float | None = None
    meaning: str


class Verdict(Record):
    statistic: float | None = None
    p_value: float | None = None
    rejected: bool = False
    meaning: str


class Diagnosis(Record):
    column: str
    rows: int
    gaps: int
    polynomial_trend: TrendReading
    spline_trend: TrendReading
    periods: PeriodsReading
    lyapunov: LyapunovReading
    runs: Verdict
    abbe: Verdict
    pearson: Verdict
    notes: list[str]


def diagnose(
    data: Any, column: str, time: str | None = None, degree: int | None = None, pieces: int | None = None
) -> Diagnosis:
    """The trends' `degree` and `pieces` are chosen from the data, unless they are given."""
    table = in_time_order(as_table(data), time).only([column])
    ((column, raw),) = table.columns.items()
    known = np.isfinite(raw)
    needed = max(MIN_ROWS, 2 * (degree or 0), 2 * (CUBIC + (pieces or 0)))
    if known.sum() < needed:
        raise InputError(f"column {column!r} has {known.sum()} numbers; give at least {needed} to diagnose")
    if raw[known].min() == raw[known].max():
        raise InputError(f"column {column!r} is constant, so its forecast is {raw[known][0]:g}; name another")
    scaled = np.where(known, raw, np.nan) / np.abs(raw[known]).max()  # squares must not overflow
    series = (scaled - np.nanmean(scaled)) / np.nanstd(scaled)
    times, values = np.flatnonzero(known).astype(np.float64), series[known]

    periods = _periods(series)
    slow = without_periods(times, values, [period.length for period in periods.found])
    polynomial, spline = polynomial_trend(times, slow, degree), spline_trend(times, slow, pieces)
    if (degree is None) == (pieces is None):
        trend = min(polynomial, spline, key=lambda trend: trend.criterion)
    else:
        trend = spline if degree is None else polynomial
    runs, abbe, pearson = _verdicts(values - trend.values)
    removed = "polynomial" if trend is polynomial else "spline"
    return Diagnosis(
        column=column,
        rows=len(raw),
        gaps=len(raw) - len(values),
        polynomial_trend=TrendReading(
            order=polynomial.order, share=polynomial.share, meaning=_of_polynomial(polynomial)
        ),
        spline_trend=TrendReading(
            order=spline.order, share=spline.share, meaning=_of_spline(spline, polynomial)
        ),
        periods=periods,
        lyapunov=_lyapunov(series),
        runs=runs,
        abbe=abbe,
        pearson=pearson,
        notes=[*table.notes, f"The three tests are of what the {removed} trend leaves."],
    )


def _of_polynomial(trend: Trend) -> str:
    if trend.share < SLIGHT:
        return "The level hardly moves, so old episodes can be compared with the present as they are."
    if trend.order <= 2:
        return "The level drifts steadily, so carry the drift on, and compare shapes, not levels."
    return "The level wanders, so compare shapes, not levels, and do not extend this polynomial."


def _of_spline(spline: Trend, polynomial: Trend) -> str:
    if spline.share < polynomial.share + SLIGHT:
        return "Local trends add little to the polynomial, so the whole history is relevant."
    return "Local trends come and go, so the latest one says little about what follows its end."


def _periods(series: Floats) -> PeriodsReading:
    found = [Period(length=period.length, share=period.share) for period in main_periods(series)]
    if not found:
        return PeriodsReading(
            found=found, meaning="No period stands out, so a seasonal forecast will not help."
        )
    meaning = f"A forecast must beat repeating the values of {found[0].length:.4g} rows before."
    return PeriodsReading(found=found, meaning=meaning)


def _lyapunov(series: Floats) -> LyapunovReading:
    found = lyapunov.divergence(series)
    if found is None:
        meaning = f"It takes {lyapunov.MIN_ROWS} rows with few gaps to tell how far ahead one can see."
        return LyapunovReading(regime="unknown", meaning=meaning)
    if found.regime == "chaotic" and found.exponent:
        doubling = math.log(2) / found.exponent
        meaning = f"Errors double every {doubling:.3g} rows: precedents work, for a few such spans ahead."
    elif found.regime == "regular":
        meaning = "Similar episodes stay similar, so a forecast can reach far ahead."
    else:
        meaning = "Similar episodes part as noise would part them, so expect a wide band."
    return LyapunovReading(regime=found.regime, exponent=found.exponent, meaning=meaning)


def _verdicts(rest: Floats) -> tuple[Verdict, Verdict, Verdict]:
    if rest.var() < EXACT:
        idle = Verdict(meaning="The trend is the whole series, and leaves no noise to test.")
        return idle, idle, idle

    def verdict(outcome: tuple[float, float], if_kept: str, if_rejected: str) -> Verdict:
        statistic, p_value = outcome
        meaning = if_rejected if p_value < LEVEL else if_kept
        return Verdict(statistic=statistic, p_value=p_value, rejected=p_value < LEVEL, meaning=meaning)

    runs, abbe = runs_test(rest), abbe_test(rest)
    moves = "last longer" if runs.statistic < (2 * len(rest) - 1) / 3 else "reverse sooner"
    follows = "stays near" if abbe.statistic < 1 else "swings away from"
    tails = "more often" if np.mean(rest**4) > 3 * rest.var() ** 2 else "less often"
    return (
        verdict(
            runs,
            "Rises and falls alternate as by chance, so the last moves say nothing more of the next.",
            f"Rises and falls {moves} than by chance, so the last moves help to forecast the next.",
        ),
        verdict(
            abbe,
            "Successive values are uncorrelated, so a linear forecast gains nothing from the last one.",
            f"Each value {follows} the one before, so a short forecast can beat the trend.",
        ),
        verdict(
            pearson_test(rest),
            "The scatter passes for normal, so a band drawn from its standard deviation should hold.",
            f"The scatter is not normal, and strays far {tails}: draw bands from real errors instead.",
        ),
    )
