"""Charts as inline SVG."""

import io
import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from skerry.views.blocks import Chart, Trace
from skerry.views.terminal import plain
from skerry_shared.record import Floats

WIDE, NARROW = (10.4, 3.7), (5.1, 3.3)  # inches
MOST_VERTICES = 4_000  # of a line over time; more could not be seen
MOST_POINTS = 1_500
BAND_ALPHA = 0.18
LOG_SPAN = 20  # the least ratio of the ends of a logarithmic axis, which would else have no ticks
LARGEST = 1e300  # Matplotlib's margins overflow beyond it

_COLOURS = (
    *("#1f6f8b", "#e0762f", "#3f9b6d", "#b8456b", "#7461a8", "#a8862c"),
    *("#56a9d6", "#8a5a44", "#d383b5", "#7a9a2e", "#2b3f7a", "#767f88"),
)
_CALENDAR = np.array(["0001-01-02", "9999-12-30"], "datetime64[D]")  # the dates that Matplotlib can write
_INK, _FAINT = "#4a5560", "#8d99a5"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, in the reader's fonts
    "text.parse_math": False,
    "font.size": 9,
    "text.color": _INK,
    "axes.labelcolor": _INK,
    "axes.edgecolor": "#c5ccd3",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.xmargin": 0.02,
    "axes.formatter.limits": (-4, 7),
    "grid.color": "#edf0f3",
    "xtick.color": _FAINT,
    "ytick.color": _FAINT,
    "xtick.labelcolor": _INK,
    "ytick.labelcolor": _INK,
    "legend.frameon": False,
}


def svg(chart: Chart, wide: bool, name: str) -> str:
    """`name` keeps the ids inside one chart apart from those of the others on the page."""
    style = {**matplotlib.rcParamsDefault, **_STYLE, "svg.hashsalt": name}
    del style["backend"]
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):  # of glyphs that we lack
        figure = Figure(figsize=WIDE if wide else NARROW, layout="constrained")
        _draw(figure, chart, wide)
        page = io.StringIO()
        figure.savefig(page, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    view_box, body = re.split(r'<svg [^>]*viewBox="([^"]*)"[^>]*>', page.getvalue(), maxsplit=1)[1:]
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    return f'<svg viewBox="{view_box}">{body}'


def _draw(figure: Figure, chart: Chart, wide: bool) -> None:
    axes = figure.add_subplot()
    legend: dict[str, Any] = {}
    colours = list(zip(chart.traces, _colours(chart.traces), strict=True))
    for trace, colour in colours:
        legend.setdefault(trace.label, _trace(axes, trace, colour, chart.drawing))
    legend.pop("", None)
    bands = {trace.label: colour for trace, colour in colours if trace.style == "band" and trace.label}
    for depth, (label, colour) in enumerate(bands.items(), 1):  # each lies on those before it
        legend[label] = Patch(color=colour, alpha=1 - (1 - BAND_ALPHA) ** depth, lw=0)
    if len(legend) > 1:
        labels = [_short(label) for label in legend]
        columns = 7 if wide else 4 if max(map(len, labels)) < 12 else 2
        figure.legend(legend.values(), labels, loc="outside upper left", ncols=columns, columnspacing=1.4)
    if chart.drawing:
        axes.set_aspect("equal")
        axes.set_axis_off()
        return
    axes.set(xlabel=_short(chart.x_label), ylabel=_short(chart.y_label))
    if chart.zero_line:
        axes.axhline(0, color=_FAINT, linewidth=0.8, zorder=1)
    kinds = {np.asarray(trace.x).dtype.kind for trace in chart.traces}
    if kinds == {"M"}:
        _date_ticks(axes, 12 if wide else 7)
    elif chart.log_x and _decades(trace.x for trace in chart.traces):
        axes.set_xscale("log")
        _log_ticks(axes.xaxis)
    elif kinds <= {"i", "u"}:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if chart.log_y and (ends := _decades(trace.y for trace in chart.traces if trace.style != "band")):
        axes.set_yscale("log")
        _log_ticks(axes.yaxis)
        axes.set_ylim(bottom=max(axes.get_ylim()[0], ends[0] / 4))  # a band may reach down to zero


def _decades(rows: Iterable[ArrayLike]) -> tuple[float, float] | None:
    """The least and greatest of the positive values, if a logarithmic axis can show them."""
    values = np.concatenate([[np.nan], *map(_numbers, rows)])
    values = values[values > 0]
    return (values.min(), values.max()) if len(values) and values.max() > LOG_SPAN * values.min() else None


def _log_ticks(axis: Axis) -> None:
    axis.set_major_formatter("{x:g}")
    axis.minorticks_off()


def _date_ticks(axes: Axes, most: int) -> None:
    locator = AutoDateLocator(minticks=3, maxticks=most)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.set_xlim(*np.clip(axes.get_xlim(), *_numbers(_CALENDAR)))


def _colours(traces: Sequence[Trace]) -> list[str]:
    """Traces with one label share a colour. A band takes that of the line that runs through it."""
    strong = [trace for trace in traces if trace.style not in ("faint", "band")]
    by_label = dict(zip(dict.fromkeys(trace.label for trace in strong), cycle(_COLOURS), strict=False))

    def colour(trace: Trace) -> str:
        if trace.style != "band":
            return _FAINT if trace.style == "faint" else by_label[trace.label]
        inside = (other for other in reversed(strong) if np.array_equal(other.x, trace.x))
        return by_label.get(next(inside, strong[-1] if strong else trace).label, _COLOURS[0])

    return [colour(trace) for trace in traces]


def _trace(axes: Axes, trace: Trace, colour: str, drawing: bool) -> Any:
    x, y = _numbers(trace.x), _numbers(trace.y)
    match trace.style:
        case "band":
            upper = _numbers(trace.y if trace.upper is None else trace.upper)
            every = slice(None, None, len(x) // MOST_VERTICES + 1)
            if len(x) == 1:
                return axes.vlines(x, y, upper, color=colour, alpha=0.25, linewidth=6)
            return axes.fill_between(
                x[every], y[every], upper[every], color=colour, alpha=BAND_ALPHA, linewidth=0
            )
        case "points":
            every = slice(None, None, len(x) // MOST_POINTS + 1)
            size, alpha = (5, 0.9) if len(x) < 100 else (2.8, 0.55)
            if trace.errors is not None:
                low, high = (y + sign * _numbers(trace.errors) for sign in (-1, 1))
                axes.vlines(x[every], low[every], high[every], color=colour, alpha=alpha, linewidth=0.8)
            return axes.plot(x[every], y[every], "o", color=colour, markersize=size, alpha=alpha, mew=0)[0]
        case "dashed":
            return axes.plot(*_outline(x, y), color=colour, linewidth=1.1, linestyle="--")[0]
        case "steps":
            return axes.step(
                x, y, where="post", color=colour, linewidth=1.5, marker="." if len(x) < 3 else ""
            )[0]
    if not drawing:
        x, y = _outline(x, y)
    width = 0.8 if trace.style == "faint" or len(x) > MOST_VERTICES / 2 else 1.5
    layer = 1.5 if trace.style == "faint" else 2
    return axes.plot(x, y, color=colour, linewidth=width, zorder=layer, marker="o" if len(x) == 1 else "")[0]


def _outline(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest vertex of each short stretch, which look like the whole line."""
    stretch = 2 * len(x) // MOST_VERTICES
    if stretch < 3:
        return x, y
    starts = np.arange(0, len(y), stretch)
    extremes = np.column_stack([np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)])
    return np.repeat(x[starts], 2), extremes.ravel()


def _numbers(values: Any) -> Floats:
    dated = np.asarray(values).dtype.kind == "M"
    numbers = np.asarray(date2num(values) if dated else values, np.float64)  # type: ignore[no-untyped-call]
    return np.where(np.abs(numbers) < LARGEST, numbers, np.nan)


def _short(label: str) -> str:
    return plain(label if len(label) <= 50 else label[:49] + "…")
