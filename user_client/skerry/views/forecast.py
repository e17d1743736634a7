"""A forecast as users see it."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from skerry.views.blocks import Block, Chart, Grid, Headline, Remark, Trace
from skerry.views.forecast_table import outlook
from skerry_shared.models.forecast.findings import Analog, Backtest, ForecastFindings, Score
from skerry_shared.models.forecast.genome.description import described
from skerry_shared.models.forecast.preprocessing.cross_correlation import sliding_correlation
from skerry_shared.protocol.jobs import SeriesJob
from skerry_shared.protocol.results import Result

SHOWN_EPISODES = 5
SHOWN_TRIALS = 40
MOST_POINTS = 4_000  # of the history in a chart


def blocks(result: Result) -> Iterator[Block]:
    found = cast(ForecastFindings, result.found())
    blend = found.model.blend
    method = described(found.genome) if len(blend) == 1 else f"a blend of {len(blend)} forecasters"
    yield Headline(f"{found.column}, {len(found.forecast)} ahead, by {method}")
    yield outlook(found.forecast, found.lower, found.upper, cast(SeriesJob, result.asked()).timeline)
    if len(blend) > 1:
        rows = [(round(member.weight, 2), described(member.committee[0])) for member in blend]
        yield Grid("The blend", ["weight", "forecaster"], rows)
    episodes = [(_rows_of(analog), analog.distance) for analog in _episodes(found.analogs)]
    yield Grid(f"The closest of {len(found.analogs)} precedents", ["data rows", "distance"], episodes)
    if backtest := found.backtest:
        yield _score_grid(
            f"Backtest from {len(backtest.trials)} origins that tuning never saw", backtest.scores
        )
        yield Remark(f"The 90% band held {backtest.coverage:.0%} of the backtest's outcomes.")
    else:
        yield _score_grid("Trials inside the history, which also chose the model", found.scores)
    yield from map(Remark, found.remarks)


def _score_grid(title: str, scores: Sequence[Score]) -> Grid:
    rows = [
        [score.method, score.mae, score.rmse, None if score.trend_hits is None else f"{score.trend_hits:.0%}"]
        for score in scores
    ]
    return Grid(title, ["forecast", "mean absolute error", "RMSE", "trend hits"], rows, marked=0)


def _rows_of(analog: Analog) -> str:
    return f"{analog.start + 1} to {analog.start + analog.window}" + " (mirrored)" * analog.mirrored


def _episodes(analogs: Sequence[Analog]) -> list[Analog]:
    """The closest analogs, with one of each run of neighbouring windows."""
    kept: list[Analog] = []
    for analog in analogs:
        if all(abs(analog.start - other.start) > max(analog.window // 4, 1) for other in kept):
            kept.append(analog)
    return kept[:SHOWN_EPISODES]


def charts(result: Result) -> Iterator[Chart]:
    found = cast(ForecastFindings, result.found())
    ahead = found.rows + 1 + np.arange(len(found.forecast))
    traces = [
        Trace("90% band", ahead, found.lower, "band", found.upper),
        _recent(found, max(3 * len(ahead), 100)),
        Trace("forecast", ahead, found.forecast),
    ]
    yield Chart("Forecast", "data row", found.column, traces)
    yield _precedents(found)
    if found.backtest:
        yield _backtest(found, found.backtest)
    if found.channels:
        yield _correlations(found)


def _recent(found: ForecastFindings, rows: int) -> Trace:
    values = found.model.columns[0][-rows:]
    stride = len(values) // MOST_POINTS + 1
    return Trace("history", (found.rows + 1 + np.arange(-len(values), 0))[::stride], values[::stride])


def _precedents(found: ForecastFindings) -> Chart:
    """Each episode with what followed it, moved to the level of the present."""
    history = found.model.history
    target, window = history.target, found.analogs[0].window if found.analogs else 1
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
        traces.append(Trace(f"row {analog.start + 1}", rows - origin + 1, values, "faint"))
    traces.append(Trace("present", np.arange(1 - before, 1), target[end - before : end]))
    traces.append(Trace("forecast", history.blank_end + 1 + np.arange(after), found.forecast[:after]))
    return Chart("Precedents laid over the present", "rows from now", found.column, traces)


def _backtest(found: ForecastFindings, backtest: Backtest) -> Chart:
    trials = backtest.trials[-SHOWN_TRIALS:]
    rows = [row for trial in trials for row in (*(trial.origin + 1 + np.arange(len(trial.forecast))), np.nan)]
    values = [value for trial in trials for value in (*trial.forecast, np.nan)]
    forecasts = Trace("forecasts", rows, values, "line" if len(found.forecast) > 1 else "points")
    history = _recent(
        found, found.rows - min((trial.origin for trial in trials), default=0) + len(found.forecast)
    )
    return Chart("Backtest", "data row", found.column, [history, forecasts])


def _correlations(found: ForecastFindings) -> Chart:
    target, *others = found.model.columns
    window = max(len(target) // 20, min(len(target) // 2, 20))
    traces = []
    for channel, values in zip(found.model.channels[1:], others, strict=True):
        lead, shift = min(channel.lead, len(target) - window), window // 10 + 1
        correlation = sliding_correlation(target[lead:], values[: len(values) - lead], window, shift)
        ends = found.model.first_row + lead + window + shift * np.arange(len(correlation))
        traces.append(Trace(channel.name + f", {lead} rows earlier" * bool(lead), ends, correlation))
    which = f" of {traces[0].label}" if len(traces) == 1 else ""  # a lone trace has no legend
    return Chart(
        f"Correlation{which} with {found.column}, over {window} rows", "data row", "correlation", traces
    )
