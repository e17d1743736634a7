"""The forecasts of many series: a summary, and the series that were hardest to forecast."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from skerry.views.blocks import Block, Chart, Grid, Headline, Remark, Trace
from skerry_shared.errors import listed
from skerry_shared.models.panel.ensemble.members import MEMBERS
from skerry_shared.models.panel.findings import PanelFindings, SeriesForecast
from skerry_shared.models.panel.job import PanelJob
from skerry_shared.protocol.results import Result

SHOWN_ROWS = 48  # of a table that lists every series and step
SHOWN_SERIES = 10


def blocks(result: Result) -> Iterator[Block]:
    found, job = result.found(PanelFindings), result.asked(PanelJob)
    count, steps = len(found.series), job.steps
    yield Headline(f"{found.column}: forecasts of {count:,} series, {steps} step{'s' * (steps != 1)} ahead")
    yield _forecasts(found, job)
    yield Remark("A series' precedents are the past episodes, of any series, that are most like its present.")
    if count > SHOWN_SERIES or steps * count > SHOWN_ROWS:
        yield Remark("--out saves every series and step in predictions.csv, and --json prints them.")
    if count > SHOWN_SERIES:
        yield _worst(found)
    yield Remark(_on_seasons(found.seasons))
    if (accuracy := found.accuracy) and np.isfinite(accuracy.mase):
        yield Remark(
            f"In {accuracy.forecasts:,} forecasts from earlier dates, which had no part in choosing the "
            f"model, the mean absolute scaled error (MASE) was {accuracy.mase:.3g}. Repeating the last "
            f"{'season' if found.seasons else 'value'} gave {accuracy.naive_mase:.3g}."
        )
    if found.hurried:
        yield Remark(
            f"Time ran out, so {found.hurried:,} series were forecast from their own history alone; "
            "give more seconds or workers."
        )
    if found.failures:
        title = _titled("Series without a forecast", len(found.failures))
        yield Grid(title, [str(job.id), "reason"], list(found.failures.items())[:SHOWN_SERIES])
    remarks = Counter(remark for series in found.series.values() for remark in series.remarks)
    for remark, _ in remarks.most_common(SHOWN_SERIES):
        labels = [label for label, series in found.series.items() if remark in series.remarks]
        yield Remark(f"Series {listed(labels, 5)}: {remark}")
    if len(remarks) > SHOWN_SERIES:
        yield Remark(f"result.json has {len(remarks) - SHOWN_SERIES:,} more remarks, each with its series.")


def charts(result: Result) -> Iterator[Block]:
    found, job = result.found(PanelFindings), result.asked(PanelJob)
    for label, history in found.worst.items():
        series = found.series[label]
        past, future = np.split(
            job.stamps([series], np.arange(1 - len(history), job.steps + 1))[0], [len(history)]
        )
        traces = [
            Trace("90% band", future, series.lower, "band", series.upper),
            Trace("history", past, history),
            Trace("forecast", future, series.forecast),
        ]
        yield Chart(f"{job.id} {label}", job.time_name, found.column, traces)
    yield Grid(
        "The methods, and their weights",
        ["method", "weight"],
        [row for row in zip(MEMBERS, found.model.weights, strict=True) if row[1]],
    )


def _on_seasons(seasons: list[int]) -> str:
    if not seasons:
        return "No season was found."
    return f"The {'seasons are' if seasons[1:] else 'season is'} {' and '.join(map(str, seasons))} rows long."


def _forecasts(found: PanelFindings, job: PanelJob) -> Grid:
    labels = list(found.series)[:SHOWN_SERIES]
    shown = min(job.steps, SHOWN_ROWS // len(labels) if len(labels) < SHOWN_SERIES else 2)
    leads = np.linspace(0, job.steps - 1, shown).round().astype(np.intp)
    rows = []
    for label in labels:
        series = found.series[label]
        stamps = job.stamp_texts(job.stamps([series], leads + 1)[0])
        for lead, stamp in zip(leads.tolist(), stamps, strict=True):
            values = [series.forecast[lead], series.lower[lead], series.upper[lead]]
            rows.append([label, stamp, *values, "" if lead else _sources(series)])
    title = "Forecast and 90% band" + f" at {shown} of {job.steps} steps" * (shown < job.steps)
    header = [str(job.id), job.time_name, "forecast", "lower", "upper", "most precedents from"]
    return Grid(_titled(title, len(found.series)), header, rows, leads=True)


def _worst(found: PanelFindings) -> Grid:
    rows = [[label, f"{found.series[label].past_error or 0:.1%}"] for label in found.worst]
    return Grid("The hardest series", ["series", "past error, as a share of its mean"], rows)


def _sources(series: SeriesForecast) -> str:
    return ", ".join(f"{label} ({share:.0%})" for label, share in series.precedents.items())


def _titled(title: str, count: int) -> str:
    return title + f" (the first {SHOWN_SERIES} of {count:,} series)" * (count > SHOWN_SERIES)
