"""A series is decomposed, its remainder is tested, and each finding is put in words."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from skerry.diagnose import lyapunov, noise
from skerry.diagnose.autoregression import innovations
from skerry.diagnose.decomposition import SLIGHT, Decomposition, decompose
from skerry.diagnose.readings import (
    Diagnosis,
    LevelReading,
    LyapunovReading,
    Period,
    PeriodsReading,
    StepReading,
    TrendReading,
    Verdict,
)
from skerry.diagnose.trend import CUBIC
from skerry.tables import as_table, in_time_order
from skerry_shared.data.category import Rows
from skerry_shared.data.reading import Reading, comma_separated
from skerry_shared.errors import InputError, listed
from skerry_shared.record import Floats
from skerry_shared.series.floor import is_signed
from skerry_shared.series.options import only_column
from skerry_shared.series.spikes import spikes

MIN_ROWS = 20
HEAVY_TAILS, SKEWED = 1.0, 0.5  # the excess kurtosis and the skewness that are worth a word
NO_NOISE = 1e-18  # of the variance: what is left below this is rounding
CLEAR = 0.01  # a p-value
TESTS = ("runs", "abbe", "ljung_box", "jarque_bera", "pearson")


class _Series(Reading):
    column: str | None
    time: str | None

    @property
    def named_columns(self) -> list[str]:
        return [self.column] if self.column else []

    @property
    def time_columns(self) -> list[str]:
        return comma_separated(self.time or "")


def diagnose(
    data: Any,
    column: str | None = None,
    time: str | None = None,
    degree: int | None = None,
    pieces: int | None = None,
    **reading: Any,
) -> Diagnosis:
    """The trends' `degree` and `pieces` are chosen from the data, unless they are given.

    `reading` takes the fields of `Reading`, such as `separator`.
    """
    asked = _Series(column=column, time=time, **reading)
    table = in_time_order(as_table(data, asked), time, asked.named_columns)
    table = table.only([column or only_column(table, "diagnose")])
    ((column, raw),) = table.columns.items()
    known = np.isfinite(raw)
    needed = max(MIN_ROWS, 2 * (degree or 0), 2 * (CUBIC + (pieces or 0)))
    if known.sum() < needed:
        raise InputError(f"column {column!r} has {known.sum()} numbers; give at least {needed} to diagnose")
    if raw[known].min() == raw[known].max():
        raise InputError(f"column {column!r} is constant, so its forecast is {raw[known][0]:g}; name another")

    def stamp(row: int) -> str:
        return table.timeline.at(np.array([row + 1 - len(raw)]))[0] if table.timeline else f"row {row + 1}"

    calendar = table.timeline.seasons() if table.timeline else []
    is_spike = spikes(np.where(known, raw, np.nan)[None], calendar)[0]
    is_spike &= np.ptp(raw[known & ~is_spike]) > 0
    rows = np.flatnonzero(known & ~is_spike)
    signed = is_signed(f"{column} {table.units.get(column, '')}")
    parts = decompose(rows.astype(np.float64), raw[rows], calendar, degree, pieces, signed)
    level, periods = _level(parts, rows, stamp), _periods(parts)
    chaos = _lyapunov(parts, rows)
    errors = innovations(parts.remainder)
    verdicts = _verdicts(parts, errors)
    shape = _shape(errors) if verdicts["jarque_bera"].rejected else ""
    spike_stamps = [stamp(row) for row in np.flatnonzero(is_spike).tolist()]
    return Diagnosis(
        column=column,
        rows=len(raw),
        gaps=int(np.count_nonzero(~known)),
        summary=_summary(parts, level, periods, shape)
        if chaos.regime != "chaotic"
        else "Deterministic chaos.",
        logarithms=parts.logarithms,
        spikes=spike_stamps,
        level=level,
        polynomial_trend=_polynomial(parts),
        spline_trend=_spline(parts),
        periods=periods,
        dickey_fuller=_unit_root(parts),
        lyapunov=chaos,
        **verdicts,
        notes=[*table.notes, *_notes(parts, spike_stamps)],
    )


def _summary(parts: Decomposition, level: LevelReading, periods: PeriodsReading, shape: str) -> str:
    trend = f"a {'rising' if level.drift > 0 else 'falling'} trend" if level.drift else None
    drift = f" that drifts {'up' if level.drift > 0 else 'down'}" if level.drift else ""
    places = listed([step.at for step in level.steps], 4)
    features: list[str] = {
        "constant": [],
        "trend": [trend or "a curved trend"],
        "steps": [f"{'one step' if len(level.steps) == 1 else f'{len(level.steps)} steps'} (from {places})"],
        "random walk": [trend if trend and periods.found else f"a random walk{drift}"],
        "wandering": [trend or "a wandering level"],
    }[level.kind]
    features += [f"a {'season' if one.season else 'cycle'} of {one.text()}" for one in periods.found]
    if not features:
        colour = "autocorrelated" if noise.is_autocorrelated(parts.remainder) else "white"
        features = [f"{colour} noise about a constant level"]
    text = " and ".join(filter(None, [", ".join(features[:-1]), features[-1]]))
    return f"{text[0].upper()}{text[1:]}{shape and f', with {shape}'}."


def _level(parts: Decomposition, rows: Rows, stamp: Callable[[int], str]) -> LevelReading:
    steps = [
        StepReading(
            row=rows[step.row] + 1,
            at=stamp(rows[step.row]),
            before=parts.in_units(step.before),
            after=parts.in_units(step.after),
        )
        for step in parts.steps
    ]
    drift = parts.drift * parts.scale
    pace = f"{math.expm1(drift):+.3%} a row" if parts.logarithms else f"{drift:+.3g} a row"
    if steps:
        last = steps[-1]
        meaning = (
            f"The level went from {last.before:.4g} to {last.after:.4g} at {last.at}: "
            "forecast from the rows since."
        )
    elif parts.kind == "constant":
        meaning = "The level hardly moves, so a long forecast returns to the mean."
    elif parts.kind == "trend":
        course = f"returns to a trend of {pace} on average" if drift else "swings slowly, in no one direction"
        meaning = f"The series {course}, so compare shapes, not levels."
    elif drift:
        meaning = (
            f"The level moves by {pace} on average: carry that on from the latest, in a band that widens."
        )
    elif parts.kind == "random walk":
        meaning = "Its changes are unpredictable: forecast the latest level, in a band that widens."
    else:
        meaning = "It shows no return to a mean or a trend: forecast its changes, in a band that widens."
    return LevelReading(kind=parts.kind, drift=drift, steps=steps, meaning=meaning)


def _polynomial(parts: Decomposition) -> TrendReading:
    trend = parts.polynomial
    if parts.steps:
        meaning = "It only traces the steps, so do not extend it."
    elif parts.kind in ("random walk", "wandering"):
        meaning = "The series need not return to it, so do not extend it."
    elif parts.kind == "constant" or trend.share < SLIGHT:
        meaning = "Any trend is slight, so old episodes can be compared with the present as they are."
    elif trend.order <= 2:
        meaning = "The level drifts steadily, so carry the drift on."
    else:
        meaning = "The trend bends, so do not extend this polynomial."
    return TrendReading(order=trend.order, share=trend.share, meaning=meaning)


def _spline(parts: Decomposition) -> TrendReading:
    if parts.spline.order == 1 or parts.spline.share < parts.polynomial.share + SLIGHT:
        meaning = "Local trends add little to the polynomial."
    else:
        meaning = "Local trends come and go, so the latest one says little about what follows its end."
    return TrendReading(order=parts.spline.order, share=parts.spline.share, meaning=meaning)


def _periods(parts: Decomposition) -> PeriodsReading:
    found = [Period(length=wave.length, share=wave.share, season=wave.of_calendar) for wave in parts.waves]
    if not found:
        meaning = "No period stands out, so a seasonal forecast will not help."
    elif found[0].season or found[0].length.is_integer():
        meaning = f"A forecast must beat repeating the values of {found[0].text()} before."
    else:
        meaning = f"It swings about every {found[0].text()}, but no calendar keeps it in step."
    return PeriodsReading(found=found, meaning=meaning)


def _unit_root(parts: Decomposition) -> Verdict:
    if parts.unit_root is None:
        why = "only moves in steps" if parts.steps else "has no slow, random swings"
        return Verdict(meaning=f"The level {why}, so this is no random walk.")
    statistic, p_value = parts.unit_root
    if not (returns := parts.kind in ("constant", "trend")):
        meaning = "A unit root is not ruled out: shocks may last for good."
    elif p_value > CLEAR:
        meaning = "A unit root is only just ruled out: shocks may fade slowly, so let a band widen."
    else:
        meaning = "Shocks fade, so a band stops widening."
    return Verdict(statistic=statistic, p_value=p_value, rejected=returns, meaning=meaning)


def _lyapunov(parts: Decomposition, rows: Rows) -> LyapunovReading:
    series = np.full(rows[-1] + 1, np.nan)
    series[rows] = parts.dynamics
    found = lyapunov.divergence(series)
    if found is None:
        meaning = f"It takes {lyapunov.MIN_ROWS} rows with few gaps to tell how far ahead one can see."
        return LyapunovReading(regime="unknown", meaning=meaning)
    if found.regime == "chaotic" and found.exponent:
        doubling = math.log(2) / found.exponent
        meaning = (
            f"It beats {lyapunov.SURROGATES} surrogates with its spectrum, and errors double every "
            f"{doubling:.3g} rows: precedents work, for a few such spans ahead."
        )
    elif found.regime == "regular":
        meaning = "Similar episodes stay similar, so a forecast can reach far ahead."
    else:
        meaning = "Similar episodes part as noise would part them: there is no sign of chaos."
    return LyapunovReading(regime=found.regime, exponent=found.exponent, meaning=meaning)


def _verdicts(parts: Decomposition, errors: Floats) -> dict[str, Verdict]:
    rest = parts.remainder
    if rest.var() < NO_NOISE:
        return dict.fromkeys(TESTS, Verdict(meaning="The level and periods leave no noise to test."))

    def verdict(outcome: noise.Outcome, if_kept: str, if_rejected: str) -> Verdict:
        rejected = outcome.p_value < noise.LEVEL
        return Verdict(**outcome._asdict(), rejected=rejected, meaning=if_rejected if rejected else if_kept)

    runs, abbe = noise.runs_test(rest), noise.abbe_test(rest)
    value = "change" if parts.differenced else "deviation"
    moves = "last longer" if runs.statistic < (2 * len(rest) - 1) / 3 else "reverse sooner"
    follows = "leans towards" if abbe.statistic < 1 else "leans away from"
    explained = 1 - errors.var() / rest[-len(errors) :].var()
    gain = f"explains {explained:.0%} of their variance" if explained > SLIGHT else "gains little by it"
    verdicts = {
        "runs": verdict(
            runs,
            f"The {value}s rise and fall as by chance.",
            f"The rises and falls of the {value}s {moves} than by chance.",
        ),
        "abbe": verdict(
            abbe,
            f"A {value} says nothing of the next.",
            f"Each {value} {follows} the one before: their correlation is {1 - abbe.statistic:.2f}.",
        ),
        "ljung_box": verdict(
            noise.ljung_box_test(rest),
            f"The {value}s pass for white noise, so a linear forecast gains nothing from them.",
            f"The {value}s are autocorrelated, and an autoregression {gain}.",
        ),
    }
    if errors.var() < NO_NOISE:
        return dict.fromkeys(TESTS, Verdict(meaning="An autoregression leaves no noise to test.")) | verdicts
    skewness, kurtosis = noise.skewness_and_kurtosis(errors)
    return verdicts | {
        "jarque_bera": verdict(
            noise.jarque_bera_test(errors),
            "The one-step errors pass for normal, so a band drawn from their standard deviation should hold.",
            f"The one-step errors are not normal (skewness {skewness:.2g}, excess kurtosis {kurtosis:.3g}): "
            "draw bands from real errors.",
        ),
        "pearson": verdict(
            noise.pearson_test(errors),
            "Their histogram, which sees little of the tails, passes for normal.",
            "Their histogram is not that of a normal law.",
        ),
    }


def _shape(errors: Floats) -> str:
    """How errors that are not normal differ, if by much."""
    skewness, kurtosis = noise.skewness_and_kurtosis(errors)
    return "heavy tails" if kurtosis > HEAVY_TAILS else "skewed errors" if abs(skewness) > SKEWED else ""


def _notes(parts: Decomposition, spike_stamps: list[str]) -> list[str]:
    notes = [f"Spikes left out: {', '.join(spike_stamps)}."] if spike_stamps else []
    if parts.logarithms:
        notes.append("The swings grow with the level, so the measures are of the logarithms.")
    removed = " and the ".join([parts.removed, *["periods"] * bool(parts.waves)])
    tested = "the changes from row to row" if parts.differenced else "the series"
    return [*notes, f"The last five tests are of {tested}, less the {removed}."]
