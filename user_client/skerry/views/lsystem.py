"""An L-system: its rules, the verdict, the series with its continuation, and the turtle drawing."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from skerry.views.blocks import Block, Cell, Chart, Grid, Headline, Remark, Trace
from skerry_shared.models.lsystem.findings import BAND, LSystemFindings
from skerry_shared.models.lsystem.job import LSystemJob
from skerry_shared.models.lsystem.model import LSystem
from skerry_shared.protocol.results import Result

LISTED = 20  # steps of the continuation
DRAWN = 10_000  # strokes of the turtle
CLOSE_UP = 90  # points: over more, a drift can hide all detail
USUAL_TURN = 90.0

VERDICTS = {
    "exact": "The model gives every point of the series, to the digits that it has.",
    "holds": "The model holds: it explains the series up to noise.",
    "periodic": "The model fits, but the series merely repeats itself: it is not self-similar.",
    "none": "No L-system that was tried explains the series, so the model is only its mean and spread. "
    "If you expect one with many rules, give the search more --seconds.",
}


def blocks(result: Result) -> Iterator[Block]:
    findings = cast(LSystemFindings, result.found())
    model, held_out = findings.model, findings.held_out
    yield Headline("No L-system found" if findings.verdict == "none" else model.text())
    yield Remark(VERDICTS[findings.verdict])
    yield Remark(
        f"On the last {held_out.points:,} points, which it was not made from, the best candidate erred by "
        f"{held_out.error:.4g}. A linear predictor, shown every point up to the one before, erred by "
        f"{held_out.baseline_error:.4g}."
    )
    yield Grid(
        "Model",
        ["depth", "level", "step", "spread", "spread step", "symbols", "error"],
        [[model.depth, model.level, model.step, model.spread, model.spread_step, model.size, findings.error]],
    )
    if findings.verdict != "none":
        yield from _continuation(findings, cast(LSystemJob, result.asked()))


def charts(result: Result) -> Iterator[Chart]:
    findings = cast(LSystemFindings, result.found())
    shown = min(len(findings.recent), findings.points)
    yield _series_chart("The series and its continuation", findings, shown, len(findings.forecast))
    if findings.verdict != "none":
        if shown > 2 * CLOSE_UP:
            yield _series_chart("Its end, close up", findings, CLOSE_UP, 0)
        yield turtle_drawing(findings.model, min(findings.points, DRAWN))


def _series_chart(title: str, findings: LSystemFindings, shown: int, least_ahead: int) -> Chart:
    """The last `shown` points, with the model over them and beyond."""
    start, end = findings.points - shown, findings.points
    model, path = findings.model.deepened(end, end + max(least_ahead, shown // 3))
    means, spreads = (moment[start:] for moment in model.moments(path))
    places = start + 1 + np.arange(max(len(means), shown))
    modelled = places[: len(means)]
    traces = [
        Trace("series", places[:shown], findings.recent[len(findings.recent) - shown :], "points"),
        Trace("model", modelled[:shown], means[:shown]),
        Trace("continuation", modelled[shown:], means[shown:]),
    ]
    if spreads.any():
        traces.insert(0, Trace("90% band", modelled, means - BAND * spreads, "band", means + BAND * spreads))
    return Chart(title, "point", "value", traces)


def turtle_drawing(model: LSystem, points: int) -> Chart:
    """A stroke for each point, and a turn for each `+` or `-`."""
    turn = _turn(model.step)
    corners = np.cumsum(np.append(0, np.exp(1j * np.radians(turn * model.path(points).ups))))
    title = f"Turtle drawing, with turns of {turn:.4g}°"
    return Chart(title, "", "", [Trace("path", corners.real, corners.imag)], drawing=True)


def _turn(step: float) -> float:
    """The step in degrees, if it is a whole number of them that a curve might turn by."""
    for degrees in (step, math.degrees(step)):
        if 20 <= degrees <= 150 and abs(degrees - round(degrees)) < 0.01:
            return degrees
    return USUAL_TURN


def _continuation(findings: LSystemFindings, job: LSystemJob) -> Iterator[Block]:
    shown = findings.forecast[:LISTED]
    if shown:
        after = findings.points + 1
        stamps: Sequence[Cell] = (
            job.timeline.future(len(shown)) if job.timeline else range(after, after + len(shown))
        )
        title = "Continuation" + (f": the first {LISTED}" if len(findings.forecast) > LISTED else "")
        header = [job.timeline.column if job.timeline else "point", "mean"]
        yield Grid(title, header, [[stamp, mean] for stamp, mean in zip(stamps, shown, strict=True)])
    if rival := findings.rival():
        yield Remark(
            f"The axiom {rival.axiom} gives the same series, but parts from this continuation "
            f"{rival.step:,} points after it. Only more points can tell the two apart."
        )
    if len(findings.forecast) < job.horizon:
        yield Remark(
            f"The model's word ends {len(findings.forecast):,} points after the series, as that of a closed "
            "curve does, and no deeper one continues it."
        )
