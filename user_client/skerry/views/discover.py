"""The ranking of the kinds of process, and the winner's forecast."""

from collections.abc import Iterator

import numpy as np

from skerry.views.blocks import Block, Chart, Grid, Headline, Remark, Trace
from skerry.views.forecast_table import forecast_table
from skerry.views.regression import equation
from skerry.views.search import course
from skerry.views.time_axis import TimeAxis
from skerry_shared.models.discover.findings import DiscoverFindings
from skerry_shared.models.discover.forecasters import LAG, TIME, VALUE, Flow, LagFormula, Steps, TimeFormula
from skerry_shared.models.discover.job import DiscoverJob
from skerry_shared.protocol.results import Result

_VERDICTS = {
    "mean": "behaves like noise about a level: nothing clearly beat its mean",
    "step": "behaves like noise about a level that steps: nothing clearly beat its latest level",
    "last value": "behaves like a random walk: nothing clearly beat its last value",
    "drift": "behaves like a random walk with drift: nothing clearly beat that",
    "seasonal naive": "repeats itself: nothing clearly beat its last season",
    "formula of time": "follows a formula of time",
    "formula of lags": "follows a formula of its own last values",
    "differential equation": "follows a differential equation: its value sets its rate of change",
    "precedents": "follows its precedents: similar episodes go on alike",
    "L-system": "is self-similar, and follows an L-system",
}


def blocks(result: Result) -> Iterator[Block]:
    found, job = result.found(DiscoverFindings), result.asked(DiscoverJob)
    model = found.forecaster
    if found.unfinished:
        yield Headline(f"No verdict on {found.column}: not every family was searched to the end.")
        yield Remark(f"The best so far is the {model.family}. `skerry resume` goes on from a saved result.")
    else:
        yield Headline(f"{found.column} {_VERDICTS[model.family]}.")
    if isinstance(model, Steps):
        axis = TimeAxis(job.timeline, len(found.series))
        for step in found.steps:
            yield Remark(f"It steps from {step.before:.4g} to {step.after:.4g} at {axis.text(step.row)}.")
    if isinstance(model, TimeFormula | LagFormula):
        yield equation(found.column, model.formula)
    if isinstance(model, Flow):
        yield Remark(f"{model.text()}, where {VALUE} is {found.column} and time is counted in rows.")
    if isinstance(model, TimeFormula):
        yield Remark(f"{TIME} is {model.start:g} at the first row, and grows by {model.step:g} a row.")
    elif isinstance(model, LagFormula):
        yield Remark(f"{LAG}1 is the value one row before, {LAG}2 two rows before, and so on.")
    yield Grid(
        f"Errors on the last {found.held_out:,} rows, which no search saw, from {found.origins} origins",
        ("family", "error", "model", "remark"),
        [(entry.family, entry.error, entry.model, entry.remark) for entry in found.ranking],
        marked=0,
    )
    yield forecast_table(found.forecast, found.lower, found.upper, job.timeline)


def charts(result: Result) -> Iterator[Block]:
    found = result.found(DiscoverFindings)
    axis = TimeAxis(result.asked(DiscoverJob).timeline, len(found.series))
    rows, future = np.split(axis.at(np.arange(axis.rows + len(found.forecast))), [axis.rows])
    recent = slice(-max(100, 4 * len(future)), None)
    traces = [
        Trace("series", rows[recent], found.series[recent]),
        Trace("90% band", future, found.lower, "band", found.upper),
        Trace("forecast", future, found.forecast),
    ]
    yield Chart(f"Forecast by the {found.forecaster.family}", axis.label, found.column, traces)
    errors = [
        Trace(entry.family, found.leads, entry.by_lead)
        for entry in found.ranking
        if entry.by_lead and max(entry.by_lead) < 100 * np.ptp(found.series[np.isfinite(found.series)])
    ]
    yield Chart("Held-out error by lead", "rows ahead", "root mean square error", errors, log_y=True)
    shown, held = slice(-found.held_out + 1 or None), slice(-found.held_out, None)
    halves = [
        Trace("searched", rows[shown], found.series[shown]),
        Trace("held out", rows[held], found.series[held]),
    ]
    yield Chart("The whole series", axis.label, found.column, halves)
    if found.best_search:
        yield from course(Result.of(found.best_search, None))
        yield Remark("This is the search for the best of the families that need one.")
