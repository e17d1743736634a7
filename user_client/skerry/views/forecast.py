"""A forecast as users see it."""

from collections.abc import Iterator, Sequence

import numpy as np

from skerry.views.blocks import Block, Chart, Grid, Headline, Remark, Trace
from skerry.views.forecast_table import forecast_table
from skerry.views.time_axis import TimeAxis
from skerry_shared.data.timeline import Timeline
from skerry_shared.errors import listed
from skerry_shared.models.forecast.findings import Analog, Backtest, ForecastFindings, Score
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.models.forecast.preprocessing.cross_correlation import sliding_correlation
from skerry_shared.protocol.results import Result

SHOWN_EPISODES = 5
SHOWN_TRIALS = 40
MOST_POINTS = 4_000  # of the history in a chart


def blocks(result: Result) -> Iterator[Block]:
    found, timeline = result.found(ForecastFindings), result.asked(ForecastJob).timeline
    method = found.model.text()
    if found.known:
        method = f"regression on known inputs ({listed(found.known)}), plus {method}"
    yield Headline(f"{found.column}, {len(found.forecast)} ahead, by {method}")
    further = {f"{edge} {level}%": values for level, band in found.bands.items() for edge, values in band}
    yield forecast_table(found.forecast, found.lower, found.upper, timeline, further)
    if found.spikes:
        yield Remark(_on_spikes(found, timeline))
    if len(weights := found.model.weights_by_method) > 1:
        yield Grid(
            "The blend", ["weight", "forecaster"], [(round(weight, 2), name) for name, weight in weights]
        )
    if episodes := [(_when(one, found, timeline), f"{one.distance:.3g}") for one in _episodes(found.analogs)]:
        title = "Precedents: the past episodes most like the present"
        yield Grid(title, [timeline.column if timeline else "data rows", "distance from it"], episodes)
    if backtest := found.backtest:
        yield _score_grid(
            f"Backtest from {len(backtest.trials)} earlier points, with the later rows withheld",
            backtest.scores,
        )
        yield Remark(f"The 90% band held {backtest.coverage:.0%} of the backtest's outcomes.")
    else:
        yield _score_grid("Trials inside the history, on rows that also chose the model", found.scores)
    yield from map(Remark, found.remarks)


def _on_spikes(found: ForecastFindings, timeline: Timeline | None) -> str:
    rows = np.array([spike.row + 1 for spike in found.spikes])
    places = timeline.at(rows - found.rows) if timeline else [f"data row {row}" for row in rows]
    named = ", ".join(
        f"{spike.value:g} at {place}" for spike, place in zip(found.spikes, places, strict=True)
    )
    return (
        f"Left out as {'spikes' if len(rows) > 1 else 'a spike'}: {named}. --keep-spikes keeps such values."
    )


def _score_grid(title: str, scores: Sequence[Score]) -> Grid:
    rows = [
        [score.method, score.mae, score.rmse, None if score.trend_hits is None else f"{score.trend_hits:.0%}"]
        for score in scores
    ]
    return Grid(title, ["forecast", "mean absolute error", "RMSE", "right direction"], rows, marked=0)


def _when(analog: Analog, found: ForecastFindings, timeline: Timeline | None) -> str:
    rows = analog.start + np.array([1, analog.window])
    ends = timeline.at(rows - found.rows) if timeline else map(str, rows)
    return " to ".join(dict.fromkeys(ends)) + " (mirrored)" * analog.mirrored


def _episodes(analogs: Sequence[Analog]) -> list[Analog]:
    """The closest analogs, with one of each run of neighbouring windows."""
    kept: list[Analog] = []
    for analog in analogs:
        if all(abs(analog.start - other.start) > max(analog.window // 4, 1) for other in kept):
            kept.append(analog)
    return kept[:SHOWN_EPISODES]


def charts(result: Result) -> Iterator[Chart]:
    found = result.found(ForecastFindings)
    axis = TimeAxis(result.asked(ForecastJob).timeline, found.rows)
    ahead = axis.at(found.rows + np.arange(len(found.forecast)))
    traces = [
        Trace("90% band", ahead, found.lower, "band", found.upper),
        _recent(found, axis, max(3 * len(ahead), 100)),
        Trace("forecast", ahead, found.forecast),
    ]
    yield Chart("Forecast", axis.label, found.column, traces)
    if found.analogs:
        yield _precedents(found, axis)
    if found.backtest:
        yield _backtest(found, axis, found.backtest)
    if found.channels:
        yield _correlations(found, axis)


def _recent(found: ForecastFindings, axis: TimeAxis, rows: int) -> Trace:
    values = found.model.columns[0][-rows:]
    stride = len(values) // MOST_POINTS + 1
    return Trace("history", axis.at(found.rows + np.arange(-len(values), 0, stride)), values[::stride])


def _precedents(found: ForecastFindings, axis: TimeAxis) -> Chart:
    """Each episode with what followed it, moved to the level of the present."""
    history = found.model.history
    target, window = history.target, found.analogs[0].window
    end = len(target) - history.blank_end
    before = min(max(window, len(found.forecast) // 3), end)
    after = min(len(found.forecast), MOST_POINTS)
    traces = []
    for analog in _episodes(found.analogs):
        origin = analog.start - found.model.first_row + analog.window
        rows = np.arange(max(origin - before, 0), min(origin + after, len(target)))
        own = history.values[origin - analog.window : origin, 0].mean()
        values = (target[rows] - own) * (-1 if analog.mirrored else 1) + history.values[
            end - window : end, 0
        ].mean()
        traces.append(Trace(f"from {axis.text(analog.start)}", rows - origin + 1, values, "faint"))
    traces.append(Trace("present", np.arange(1 - before, 1), target[end - before : end]))
    traces.append(Trace("forecast", history.blank_end + 1 + np.arange(after), found.forecast[:after]))
    return Chart("Precedents laid over the present", "rows from now", found.column, traces)


def _backtest(found: ForecastFindings, axis: TimeAxis, backtest: Backtest) -> Chart:
    trials = backtest.trials[-SHOWN_TRIALS:]
    rows = np.concatenate([trial.origin + np.arange(len(trial.forecast) + 1) for trial in trials])
    values = [value for trial in trials for value in (*trial.forecast, np.nan)]
    forecasts = Trace("forecasts", axis.at(rows), values, "line" if len(found.forecast) > 1 else "points")
    history = _recent(
        found, axis, found.rows - min((trial.origin for trial in trials), default=0) + len(found.forecast)
    )
    return Chart("Backtest", axis.label, found.column, [history, forecasts])


def _correlations(found: ForecastFindings, axis: TimeAxis) -> Chart:
    target, *others = found.model.columns
    window = max(len(target) // 20, min(len(target) // 2, 20))
    traces = []
    for channel, values in zip(found.model.channels[1:], others, strict=True):
        lead, shift = min(channel.lead, len(target) - window), window // 10 + 1
        correlation = sliding_correlation(target[lead:], values[: len(values) - lead], window, shift)
        ends = axis.at(found.model.first_row + lead + window - 1 + shift * np.arange(len(correlation)))
        traces.append(Trace(channel.name + f", {lead} rows earlier" * bool(lead), ends, correlation))
    which = f" of {traces[0].label}" if len(traces) == 1 else ""  # a lone trace has no legend
    return Chart(
        f"Correlation{which} with {found.column}, over {window} rows", axis.label, "correlation", traces
    )
