"""A forecast and its band as a short table."""

from collections.abc import Mapping, Sequence

import numpy as np

from skerry.views.blocks import Grid
from skerry_shared.data.timeline import Timeline

SHOWN_WHOLE = 24  # rows
SHOWN_LEADS = 12  # of a longer forecast, evenly spread


def forecast_table(
    forecast: Sequence[float],
    lower: Sequence[float],
    upper: Sequence[float],
    timeline: Timeline | None,
    further: Mapping[str, Sequence[float]] | None = None,
) -> Grid:
    """With the `further` columns after the band."""
    columns = {"forecast": forecast, "lower": lower, "upper": upper, **(further or {})}
    horizon = len(forecast)
    shown = horizon if horizon <= SHOWN_WHOLE else SHOWN_LEADS
    leads = np.linspace(0, horizon - 1, shown).round().astype(int).tolist()
    stamps = timeline.future(horizon) if timeline else [str(lead + 1) for lead in range(horizon)]
    digits = _digits(max(map(abs, forecast)), upper[-1] - lower[-1])
    rows = [[stamps[lead], *(f"{row[lead]:.{digits}g}" for row in columns.values())] for lead in leads]
    title = "Forecast and 90% band" + f" ({len(leads)} of {horizon} rows)" * (len(leads) < horizon)
    return Grid(title, [timeline.column if timeline else "step", *columns], rows)


def _digits(level: float, width: float) -> int:
    """Enough to show the band, even around a high level."""
    needed = np.log10(level / width) + 4 if np.isfinite(level * width) and level * width > 0 else 15
    return int(min(max(needed, 4), 15))
