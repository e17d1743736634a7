"""A chart's traces as SVG lines, points and bands, with no more detail than can be seen."""

from collections.abc import Callable

import numpy as np

from skerry.report.scales import numbers
from skerry.views.blocks import Trace
from skerry_shared.record import Floats

Placing = Callable[[Floats, Floats], tuple[Floats, Floats]]  # from values to the picture's coordinates

MOST_VERTICES = 4_000  # of a line over time
MOST_POINTS = 1_500
FINEST = 0.5  # points; a long curve keeps one vertex for each square of this side that it passes
BAND_ALPHA = 0.18
FAINT = "#8d99a5"


def marks(trace: Trace, colour: str, place: Placing) -> str:
    x, y = numbers(trace.x), numbers(trace.y)
    if trace.style == "band":
        every = slice(None, None, len(x) // MOST_VERTICES + 1)
        upper = y if trace.upper is None else numbers(trace.upper)
        return _band(*place(x[every], y[every]), place(x[every], upper[every])[1], colour)
    if trace.style == "points" or len(x) == 1:
        every = slice(None, None, len(x) // MOST_POINTS + 1)
        radius, alpha = (2.5, 0.9) if len(x) < 100 else (1.4, 0.55)
        x, y, bars = x[every], y[every], ""
        if trace.errors is not None:
            errors = numbers(trace.errors)[every]
            ends = np.column_stack([y - errors, y + errors, np.full(len(y), np.nan)]).ravel()
            bars = _line(*place(np.repeat(x, 3), ends), colour, f'stroke-width="0.8" opacity="{alpha}"')
        dots = "".join(
            f'<circle cx="{across:.1f}" cy="{up:.1f}" r="{radius}"/>'
            for run in _runs(*place(x, y))
            for across, up in run.tolist()
        )
        return f'{bars}<g fill="{colour}" fill-opacity="{alpha}">{dots}</g>'
    if trace.style == "steps":
        x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
    style = f'stroke-width="{0.8 if trace.style == "faint" or len(x) > MOST_VERTICES / 2 else 1.5}"'
    if trace.style == "dashed":
        style = 'stroke-width="1.1" stroke-dasharray="3 3"'
    return _line(*_thinned(*place(x, y)), colour, style)


def _line(x: Floats, y: Floats, colour: str, style: str) -> str:
    path = "".join(f"M{_pairs(run)}h0" for run in _runs(x, y))  # `h0` makes a dot of a lone vertex
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-linecap="round" {style}/>'


def _band(x: Floats, lower: Floats, upper: Floats, colour: str) -> str:
    if len(x) == 1:
        x, lower, upper = x + np.array([-3, 3]), np.repeat(lower, 2), np.repeat(upper, 2)
    path = "".join(f"M{_pairs(run[:, :2])} {_pairs(run[::-1, ::2])}Z" for run in _runs(x, lower, upper))
    return f'<path d="{path}" fill="{colour}" opacity="{BAND_ALPHA}"/>'


def _runs(*columns: Floats) -> list[Floats]:
    """The stretches of rows that lack no value."""
    rows = np.column_stack(columns)
    ends = np.flatnonzero(np.diff(np.isnan(rows).any(axis=1), prepend=True, append=True))
    return [rows[start:stop] for start, stop in ends.reshape(-1, 2)]


def _pairs(vertices: Floats) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in vertices.tolist())


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Fewer vertices that look the same: over time, the lowest and highest of each short stretch."""
    stretch = 2 * len(x) // MOST_VERTICES
    if stretch < 3:
        return x, y
    if (np.diff(x) < 0).any():
        moved = np.diff(np.floor(np.array([x, y]) / FINEST), prepend=np.nan).any(axis=0)
        return x[moved], y[moved]
    starts = np.arange(0, len(y), stretch)
    extremes = np.column_stack([np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)])
    return np.repeat(x[starts], 2), extremes.ravel()
