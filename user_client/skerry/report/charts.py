"""Charts as inline SVG. A plotting library would take longer to load and draw than most jobs take to run."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import cycle
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np

from skerry.report.marks import BAND_ALPHA, FAINT, marks
from skerry.report.scales import Kind, Scale, numbers, spans_decades
from skerry.views.blocks import Chart, Trace
from skerry.views.terminal import plain
from skerry_shared.record import Floats

WIDE, NARROW = (750, 266), (368, 238)  # points
FONT, LINE, GAP = 9, 14, 5
SWATCH = 18  # the width of a sample in the legend

_COLOURS = (
    *("#1f6f8b", "#e0762f", "#3f9b6d", "#b8456b", "#7461a8", "#a8862c"),
    *("#56a9d6", "#8a5a44", "#d383b5", "#7a9a2e", "#2b3f7a", "#767f88"),
)
_INK, _EDGE, _GRID = "#4a5560", "#c5ccd3", "#edf0f3"


class _Frame(NamedTuple):
    """The part of a picture that the data fill."""

    x: Scale
    y: Scale
    left: float
    right: float
    top: float
    bottom: float

    def place(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        across, up = self.x.shares(x), self.y.shares(y)
        return self.left + across * (self.right - self.left), self.bottom - up * (self.bottom - self.top)


def svg(chart: Chart, wide: bool) -> str:
    width, height = WIDE if wide else NARROW
    coloured = list(zip(chart.traces, _colours(chart.traces), strict=True))
    parts, top = _legend(coloured, width)
    x, y = _scales(chart)
    if chart.drawing:
        frame = _equal_scales(_Frame(x, y, GAP, width - GAP, top, height - GAP))
    else:
        left = LINE + 2 * GAP + max((_width(label) for _, label in y.ticks(7)), default=0)
        frame = _Frame(x, y, left, width - 3 * GAP, top, height - 2 * LINE - GAP)
        parts += _axes(chart, frame)
    for trace, colour in sorted(coloured, key=lambda pair: {"band": 0, "faint": 1}.get(pair[0].style, 2)):
        parts.append(marks(trace, colour, frame.place))
    style = f'font-family="sans-serif" font-size="{FONT}" fill="{_INK}" stroke-linejoin="round"'
    return f'<svg viewBox="0 0 {width} {height}" {style}>{"".join(parts)}</svg>'


def _scales(chart: Chart) -> tuple[Scale, Scale]:
    across = np.concatenate([[], *(numbers(trace.x) for trace in chart.traces)])
    types = {np.asarray(trace.x).dtype.kind for trace in chart.traces}
    kind: Kind = "date" if types == {"M"} else "integer" if types <= {"i", "u"} else "linear"
    x = Scale.around(across, "log" if chart.log_x and spans_decades(across) else kind, 0.02)

    lines = np.concatenate([[], *(numbers(trace.y) for trace in chart.traces if trace.style != "band")])
    up = np.concatenate([lines, *(edge for trace in chart.traces for edge in _edges(trace))])
    if chart.log_y and spans_decades(lines):
        floor = lines[lines > 0].min() / 4  # a band may reach down to zero
        return x, Scale.around(np.maximum(up[up > 0], floor), "log", 0.05)
    return x, Scale.around(np.append(up, 0.0) if chart.zero_line else up, "linear", 0.05)


def _edges(trace: Trace) -> list[Floats]:
    y = numbers(trace.y)
    if trace.upper is not None:
        return [y, numbers(trace.upper)]
    return [] if trace.errors is None else [y - numbers(trace.errors), y + numbers(trace.errors)]


def _equal_scales(frame: _Frame) -> _Frame:
    """The largest frame in the middle of this one in which a unit is as long across as up."""
    x, y, left, right, top, bottom = frame
    unit = min((right - left) / (x.high - x.low), (bottom - top) / (y.high - y.low))
    beside = (right - left - unit * (x.high - x.low)) / 2
    above = (bottom - top - unit * (y.high - y.low)) / 2
    return _Frame(x, y, left + beside, right - beside, top + above, bottom - above)


def _axes(chart: Chart, frame: _Frame) -> Iterator[str]:
    x, y, left, right, top, bottom = frame
    for share, label in y.ticks(7):
        level = bottom - share * (bottom - top)
        yield _rule(f"M{left:.1f} {level:.1f}H{right}", _GRID)
        yield _text(label, left - GAP, level + FONT / 3, "end")
    for share, label in _ticks_that_fit(x, right - left):
        place = left + share * (right - left)
        yield _rule(f"M{place:.1f} {top}V{bottom}", _GRID)
        yield _text(label, min(place, right + 3 * GAP - _width(label) / 2), bottom + LINE, "middle")
    yield _rule(f"M{left:.1f} {top}V{bottom}H{right}", _EDGE)
    if chart.zero_line:
        yield _rule(f"M{left:.1f} {frame.place(np.zeros(1), np.zeros(1))[1][0]:.1f}H{right}", FAINT)
    yield _text(_short(chart.x_label), (left + right) / 2, bottom + 2 * LINE, "middle")
    upright = _text(_short(chart.y_label), -(top + bottom) / 2, FONT + 1, "middle")
    yield f'<g transform="rotate(-90)">{upright}</g>'


def _ticks_that_fit(scale: Scale, length: float) -> list[tuple[float, str]]:
    for most in range(12, 1, -1):
        ticks = scale.ticks(most)
        if len(ticks) * (max((_width(label) for _, label in ticks), default=0) + 4 * GAP) <= length:
            break
    return ticks


def _legend(coloured: Sequence[tuple[Trace, str]], width: int) -> tuple[list[str], float]:
    """Its rows, and the height at which they end. A single label needs none."""
    named = {trace.label: (trace.style, colour) for trace, colour in coloured if trace.label}
    parts, left, middle, bands = [], 0.0, LINE / 2, 0
    for label, (style, colour) in named.items() if len(named) > 1 else ():
        length = SWATCH + GAP + _width(_short(label))
        if left and left + length > width:
            left, middle = 0.0, middle + LINE
        if style == "band":
            bands += 1  # each lies on those before it
            shade = f'stroke="{colour}" stroke-width="7" opacity="{1 - (1 - BAND_ALPHA) ** bands:.2f}"'
            parts.append(f'<path d="M{left:.1f} {middle}h{SWATCH}" {shade}/>')
        else:
            x = left + np.array([SWATCH / 2] if style == "points" else [0, SWATCH / 2, SWATCH])
            parts.append(marks(Trace(label, x, np.full(len(x), middle), style), colour, lambda x, y: (x, y)))
        parts.append(_text(_short(label), left + SWATCH + GAP, middle + FONT / 3, "start"))
        left += length + 2 * GAP
    return parts, middle + LINE if parts else GAP


def _colours(traces: Sequence[Trace]) -> list[str]:
    """Traces with one label share a colour. A band takes that of the line that runs through it."""
    strong = [trace for trace in traces if trace.style not in ("faint", "band")]
    by_label = dict(zip(dict.fromkeys(trace.label for trace in strong), cycle(_COLOURS), strict=False))

    def colour(trace: Trace) -> str:
        if trace.style != "band":
            return FAINT if trace.style == "faint" else by_label[trace.label]
        inside = (other for other in reversed(strong) if np.array_equal(other.x, trace.x))
        return by_label.get(next(inside, strong[-1] if strong else trace).label, _COLOURS[0])

    return [colour(trace) for trace in traces]


def _rule(path: str, colour: str) -> str:
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="0.8"/>'


def _text(text: str, x: float, y: float, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _width(text: str) -> float:
    """An estimate, since the text is set in the reader's own fonts."""
    return FONT * sum(1.0 if east_asian_width(letter) in "WF" else 0.6 for letter in text)


def _short(label: str) -> str:
    return plain(label if len(label) <= 50 else label[:49] + "…")
