"""A series as seasons, a level and a remainder. The level is constant, a trend, steps or a unit root."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from skerry.diagnose.autoregression import MAX_ROWS, dickey_fuller_test, drift_test, innovations
from skerry.diagnose.noise import LEVEL, Outcome, is_autocorrelated
from skerry.diagnose.seasons import Wave, find_waves
from skerry.diagnose.trend import CUBIC, EXACT, Trend, polynomial_trend, spline_trend
from skerry_shared.record import Floats
from skerry_shared.series.change_points import Step, find_steps

LevelKind: TypeAlias = Literal["constant", "trend", "steps", "random walk", "wandering"]

# Of the unit-root tests about a constant, a line and a curve. A curve that was fitted to a walk flatters it.
UNIT_ROOT_LEVELS = (0.05, 0.025, 0.001)
SLIGHT = 0.05  # of a variance
MARKED = 0.15  # of a variance: the least that steps explain
STILL = 0.005  # of the variance: a level that moves less is constant
SLOW_DEGREE, SLOW_SHARE = 6, 0.3  # such a polynomial explains more of nearly every walk
WIDE_RANGE = 1.5  # the highest level over the lowest, below which logarithms change little
LOG_EVIDENCE = 10.0  # twice the log of the likelihood ratio by which logarithms must win


@dataclass(frozen=True)
class Decomposition:
    """Of the known values, or their logarithms, less `centre` and over `scale`."""

    logarithms: bool
    centre: float
    scale: float
    dynamics: Floats  # what is tested for chaos
    waves: list[Wave]
    polynomial: Trend
    spline: Trend
    kind: LevelKind
    unit_root: Outcome | None
    steps: list[Step]  # their rows count known values
    drift: float  # for each row; 0 unless the level has a direction
    remainder: Floats
    removed: str  # the name of the level that it lacks
    differenced: bool  # the remainder is of the changes from row to row

    def in_units(self, level: float) -> float:
        value = self.centre + self.scale * level
        return math.exp(value) if self.logarithms else value


def decompose(
    times: Floats,
    values: Floats,
    calendar: Sequence[float],
    degree: int | None,
    pieces: int | None,
    signed: bool,
) -> Decomposition:
    """Of the logarithms, if the swings grow with the level, as Box and Cox's likelihood tells.

    A quantity that is `signed` has no logarithm, even while it stays positive.
    """
    plain = _decomposed(times, values, calendar, degree, pieces, logarithms=False)
    if signed or values.min() <= 0 or values.max() < WIDE_RANGE * values.min():
        return plain
    logged = _decomposed(times, values, calendar, degree, pieces, logarithms=True)
    if logged.kind == "constant" and not any(wave.of_calendar for wave in logged.waves):
        return plain
    plain_error, logged_error = (
        math.log(innovations(one.remainder).var() + EXACT) + 2 * math.log(one.scale)
        for one in (plain, logged)
    )
    latest = np.log(values[-MAX_ROWS:])
    evidence = len(latest) * (plain_error - logged_error - 2 * latest.mean())
    return logged if evidence > LOG_EVIDENCE else plain


def _decomposed(
    times: Floats,
    values: Floats,
    calendar: Sequence[float],
    degree: int | None,
    pieces: int | None,
    logarithms: bool,
) -> Decomposition:
    values = np.log(values) if logarithms else values
    size = float(np.abs(values).max())  # squares must not overflow
    centre, scale = size * float(np.mean(values / size)), size * float(np.std(values / size))
    values = (values - centre) / scale
    waves = find_waves(times, values, calendar)
    adjusted = values - sum(wave.values for wave in waves)
    polynomial, spline = polynomial_trend(times, adjusted, degree), spline_trend(times, adjusted, pieces)
    is_fixed = degree is not None or pieces is not None
    if (degree is None) == (pieces is None):
        trend = min(polynomial, spline, key=lambda trend: trend.criterion)
    else:
        trend = spline if degree is None else polynomial
    bends = trend.order if trend is polynomial else trend.order + CUBIC - 1
    if bends > 1 and not is_fixed and not _beats_autoregression(adjusted, trend.values, bends):
        trend = min((polynomial_trend(times, adjusted, low) for low in (0, 1)), key=lambda one: one.criterion)
        bends = trend.order

    remainder, differenced = adjusted - trend.values, False
    removed = "spline trend" if trend is spline else "polynomial trend" if bends else "mean"
    steps, unit_root, returns = [], None, True
    if remainder.var() > EXACT and adjusted.var() > STILL:
        steps = _marked_steps(adjusted)
        if not steps:
            unit_root, returns = _unit_root(times, adjusted, bends)
    kind: LevelKind = "trend" if trend.share > max(STILL, SLIGHT * adjusted.var()) else "constant"
    drift = _direction(times, trend.values) if kind == "trend" else 0.0
    if steps:
        kind, drift = "steps", 0.0
        if not is_fixed:
            remainder, removed = _without_steps(adjusted, steps), "steps"
    elif not returns:
        slope = float((adjusted[-1] - adjusted[0]) / np.ptp(times))
        changes = (np.diff(adjusted) - slope * np.diff(times)) / np.sqrt(np.diff(times))
        drift = slope if drift_test(changes + slope).p_value < LEVEL / 2 else 0.0
        kind = "wandering" if _is_predictable(changes) else "random walk"
        if not is_fixed:
            remainder, removed, differenced = changes, "mean", True
    # A cycle may be the chaos itself, and a curve that follows its wanderings would blur its law.
    dynamics = values - sum(wave.values for wave in waves if wave.of_calendar)
    if drift:
        dynamics = dynamics - polynomial.values
    return Decomposition(
        logarithms=logarithms,
        centre=centre,
        scale=scale,
        dynamics=dynamics,
        waves=waves,
        polynomial=polynomial,
        spline=spline,
        kind=kind,
        unit_root=unit_root,
        steps=steps,
        drift=drift,
        remainder=remainder,
        removed=removed,
        differenced=differenced,
    )


def _beats_autoregression(values: Floats, trend: Floats, coefficients: int) -> bool:
    """Whether a curve shrinks the one-step errors by Schwarz's price. If not, it follows the noise."""
    rows = min(len(values), MAX_ROWS)
    without, within = (innovations(series).var() + EXACT for series in (values, values - trend))
    return within < 10 * EXACT or rows * math.log(without / within) > coefficients * math.log(rows)


def _marked_steps(values: Floats) -> list[Step]:
    steps = find_steps(values)
    return steps if _without_steps(values, steps).var() < (1 - MARKED) * values.var() else []


def _without_steps(values: Floats, steps: list[Step]) -> Floats:
    return np.concatenate([level - level.mean() for level in np.split(values, [step.row for step in steps])])


def _unit_root(times: Floats, values: Floats, bends: int) -> tuple[Outcome | None, bool]:
    """The test that rules a unit root out, or else that about a constant; and whether one does."""
    outcomes = []
    degrees = sorted({0, 1, min(bends, len(values) // 4)})
    for degree, level in zip(degrees, UNIT_ROOT_LEVELS, strict=False):
        outcomes.append(dickey_fuller_test(values, degree))
        if outcomes[-1].p_value < level:
            return outcomes[-1], True
    # Strong cycles blunt the test, but a series without slow swings has no wandering level.
    if polynomial_trend(times, values, SLOW_DEGREE).share < SLOW_SHARE * values.var():
        return None, True
    return outcomes[0], False


def _direction(times: Floats, trend: Floats) -> float:
    """The slope of a trend that a straight line mostly follows, if it still goes that way; otherwise 0."""
    correlation = np.corrcoef(times, trend)[0, 1]
    is_steady = correlation**2 > 0.75 and correlation * (trend[-1] - trend[-len(trend) // 3]) > 0
    return float(correlation * trend.std() / times.std()) if is_steady else 0.0


def _is_predictable(changes: Floats) -> bool:
    """Whether they are correlated beyond chance, and by enough to matter."""
    explained = 1 - innovations(changes).var() / changes[-MAX_ROWS:].var()
    return is_autocorrelated(changes) and explained > SLIGHT
