"""Structural breaks in the last rows of a series, when it is too soon to tell whether they will last."""

import numpy as np

from skerry_shared.record import Floats
from skerry_shared.series.baselines import baseline_forecasts, carried_forward

RECENT = 6  # rows, after which a break is taken to last
FEWEST_CHANGES = 20  # before a break
UNHEARD_OF = 3.0  # times the largest change before


def recent_break(series: Floats, season: int) -> int | None:
    """The row, among the last few, that differs from a season before by far more than any earlier one did."""
    changes = np.abs(series[season:] - series[:-season])
    for place in range(max(len(changes) - RECENT, FEWEST_CHANGES), len(changes)):
        if changes[place] > UNHEARD_OF * np.fmax.reduce(changes[:place]) + 1e-9 * abs(series[place]):
            return place + season
    return None


def scenarios(series: Floats, season: int, row: int, horizon: int) -> Floats:
    """The next rows if the break at `row` passes, and if it lasts."""
    since = len(series) - row
    (passed,) = baseline_forecasts("seasonal naive", series, np.array([row]), since + horizon, season)
    last, usual, ahead = carried_forward(series)[-1], passed[since - 1], passed[since:]
    is_share = 0 <= last < usual and ahead.min() >= 0  # an amount falls to a share of itself
    return np.array([ahead, ahead * (last / usual) if is_share else ahead + (last - usual)])
