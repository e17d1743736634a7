"""An L-system: its rules, the verdict, the strays, the continuation, and the turtle drawing."""

from collections.abc import Iterator, Sequence

import numpy as np

from skerry.views.blocks import Block, Cell, Chart, Grid, Headline, Remark, Trace
from skerry_shared.models.lsystem.findings import BAND, Drawing, LSystemFindings
from skerry_shared.models.lsystem.job import LSystemJob
from skerry_shared.models.lsystem.model import LSystem
from skerry_shared.models.lsystem.turtle import Points, corners_along
from skerry_shared.protocol.results import Result

LISTED = 20  # steps of the continuation, and strays
DRAWN = 20_000  # strokes of the turtle
DRAWN_SYMBOLS = 100_000
CLOSE_UP = 90  # points: over more, a drift can hide all detail

MORE_SECONDS = "If you expect one with many rules, give the search more --seconds."
VERDICTS = {
    "series": {
        "exact": "The model gives every point of the series, to the digits that it has{}.",
        "holds": "The model holds: it explains the series up to noise{}.",
        "periodic": "The model fits{}, but the series merely repeats itself: it is not self-similar.",
        "none": "No L-system that was tried explains the series, so the model is only its mean and spread. "
        + MORE_SECONDS,
    },
    "curve": {
        "exact": "The model draws the curve, with every turn right{}.",
        "holds": "The model holds: it draws the curve up to noise{}.",
        "periodic": "The model draws the curve{}, but that merely repeats itself: it is not self-similar.",
        "none": "No L-system that was tried draws the curve in strokes of one length. " + MORE_SECONDS,
    },
    "words": {
        "exact": "The model derives every symbol that was given{}.",
        "periodic": "The model derives the word{}, but that merely repeats itself: it is not self-similar.",
        "none": "No L-system that was tried derives the text more briefly than it is written. "
        + MORE_SECONDS,
    },
}


def blocks(result: Result) -> Iterator[Block]:
    findings, job = result.found(LSystemFindings), result.asked(LSystemJob)
    model, count = findings.model, findings.stray_count
    yield Headline(model.text() if findings.holds else "No L-system found")
    verdicts = VERDICTS["words" if job.words else "curve" if job.path else "series"]
    yield Remark(
        verdicts[findings.verdict].format(f", apart from {count:,} stray{'s' * (count > 1)}" * bool(count))
    )
    if job.words and findings.holds:
        if rest := model.length() - findings.points:
            yield Remark(f"The text is the start of the model's word, which goes on for {rest:,} more.")
        header = ["depth", "symbols", "symbols in the word"]
        yield Grid("Model", header, [[model.depth, model.size, model.length()]])
    elif drawing := findings.drawing:
        header = ["depth", "step", "angle", "strokes", "symbols", "error of a corner"]
        yield Grid(
            "Model",
            header,
            [[model.depth, drawing.step, drawing.angle, findings.points, model.size, drawing.error]],
        )
    elif not (job.words or job.path):
        yield from _series_evidence(findings)
    if count:
        yield _strays(findings)
    if findings.holds and not job.words:
        yield from _continuation(findings, job)


def _series_evidence(findings: LSystemFindings) -> Iterator[Block]:
    if findings.wrap:
        yield Remark(
            f"The values were read as headings that wrap around at {findings.wrap.period:g}. "
            "--wrap 0 takes them as they stand."
        )
    if held_out := findings.held_out:
        yield Remark(
            f"On the last {held_out.points:,} points, which it was not made from, the best candidate "
            f"erred by {held_out.error:.4g}. A linear predictor, shown every point up to the one before, "
            f"erred by {held_out.baseline_error:.4g}."
        )
    model = findings.model
    yield Grid(
        "Model",
        ["depth", "level", "step", "spread", "spread step", "symbols", "error"],
        [[model.depth, model.level, model.step, model.spread, model.spread_step, model.size, findings.error]],
    )


def _strays(findings: LSystemFindings) -> Grid:
    def cell(value: float | str | tuple[float, float]) -> Cell:
        return "({:.6g}, {:.6g})".format(*value) if isinstance(value, tuple) else value

    header = [
        "word",
        "symbol" if findings.words else "corner" if findings.drawing else "point",
        "given",
        "model",
    ]
    rows = [[s.word, s.point, cell(s.value), cell(s.expected)] for s in findings.strays[:LISTED]]
    first = int(findings.words < 2)
    title = "Strays" + (f": the first {LISTED}" if findings.stray_count > LISTED else "")
    return Grid(title, header[first:], [row[first:] for row in rows])


def charts(result: Result) -> Iterator[Chart]:
    findings = result.found(LSystemFindings)
    if findings.words:
        yield from _word_drawing(findings.model) if findings.holds else ()
        return
    if findings.drawing:
        yield _curve_chart(findings, findings.drawing)
        return
    shown = min(len(findings.recent), findings.points)
    yield _series_chart("The series and its continuation", findings, shown, len(findings.forecast))
    if findings.holds:
        if shown > 2 * CLOSE_UP:
            yield _series_chart("Its end, close up", findings, CLOSE_UP, 0)
        yield turtle_drawing(findings.model, min(findings.points, DRAWN))


def _series_chart(title: str, findings: LSystemFindings, shown: int, least_ahead: int) -> Chart:
    """The last `shown` points, with the model over them and beyond."""
    start, end = findings.points - shown, findings.points
    model, path = findings.model.deepened(end, end + max(least_ahead, shown // 3))
    means, spreads = (moment[start:] for moment in model.moments(path))
    means = findings.wrap(means) if findings.wrap else means
    places = start + 1 + np.arange(max(len(means), shown))
    modelled = places[: len(means)]
    traces = [
        Trace("series", places[:shown], findings.recent[len(findings.recent) - shown :], "points"),
        Trace("model", modelled[:shown], means[:shown]),
        Trace("continuation", modelled[shown:], means[shown:]),
    ]
    if strays := [stray for stray in findings.strays if stray.point > start and not findings.drawing]:
        traces.append(
            Trace("strays", [s.point for s in strays], np.array([s.value for s in strays]), "points")
        )
    if spreads.any():
        traces.insert(0, Trace("90% band", modelled, means - BAND * spreads, "band", means + BAND * spreads))
    return Chart(title, "point", "value", traces)


def turtle_drawing(model: LSystem, points: int) -> Chart:
    """A stroke for each point, and a turn for each `+` or `-`."""
    corners = corners_along(model.angle * model.path(points).ups)
    return Chart(
        f"Turtle drawing, with turns of {model.angle:.4g}°", "", "", [_line("path", corners)], drawing=True
    )


def _word_drawing(model: LSystem) -> Iterator[Chart]:
    """At the model's own depth, or the last that is small enough to see. A word does not tell its angle."""
    depth = max(min(model.depth, (model.least_depth(DRAWN_SYMBOLS, counted=bool) or model.depth + 1) - 1), 0)
    corners = model.model_copy(update={"depth": depth}).drawing()
    if len(corners) and {"+", "-"} & {*model.axiom}.union(*model.rules.values()):
        title = f"Turtle drawing at depth {depth}, if the turns are of {model.angle:.4g}°"
        yield Chart(title, "", "", [_line("path", corners)], drawing=True)


def _curve_chart(findings: LSystemFindings, drawing: Drawing) -> Chart:
    """The corners as they were given, with the model's curve through them and beyond."""
    end = min(findings.points, DRAWN)
    model, path = findings.model.deepened(end, end + end // 3 * (end == findings.points))
    corners = drawing.corners(model.moments(path)[0])
    traces = [_line("model", corners[: end + 1]), Trace("corners", drawing.x, drawing.y, "points")]
    if len(corners) > end + 1:
        traces.append(_line("continuation", corners[end:]))
    if findings.strays:
        x, y = np.transpose([stray.value for stray in findings.strays])
        traces.append(Trace("strays", x, y, "points"))
    return Chart(f"The curve, with turns of {drawing.angle:.4g}°", "", "", traces, drawing=True)


def _line(label: str, corners: Points) -> Trace:
    return Trace(label, corners.real, corners.imag)


def _continuation(findings: LSystemFindings, job: LSystemJob) -> Iterator[Block]:
    shown = findings.forecast[:LISTED]
    title = "Continuation" + (f": the first {LISTED}" if len(findings.forecast) > LISTED else "")
    places = range(findings.points + 1, findings.points + 1 + len(shown))
    if shown and findings.drawing:
        ends = findings.predictions(horizon=len(shown))
        rows = zip(places, shown, ends["x"].tolist(), ends["y"].tolist(), strict=True)
        yield Grid(title, ["stroke", "heading", "x", "y"], list(rows))
    elif shown:
        stamps: Sequence[Cell] = job.timeline.future(len(shown)) if job.timeline else places
        header = [job.timeline.column if job.timeline else "point", "mean"]
        yield Grid(title, header, list(zip(stamps, shown, strict=True)))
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
