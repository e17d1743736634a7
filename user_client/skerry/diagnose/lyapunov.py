"""The largest Lyapunov exponent, by Rosenstein's method, and a test for chaos against surrogate data."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from skerry.diagnose.surrogates import surrogates, with_matching_ends
from skerry_shared.data.category import Rows
from skerry_shared.record import Floats

MIN_ROWS = 200
MAX_ROWS = 20_000  # the latest are used
PAIRS = 3_000
DIMENSIONS = (1, 2, 3, 4, 6)
MAX_LAG = 100
STEPS_PER_LAG = 50  # how long neighbours are followed
NEAR_LAGS = 4  # how long, to judge an embedding or a surrogate
SURROGATES = 19  # to beat them all is significant at 5%
RECURRENCE = 0.1  # of the rows: the least median time between neighbours on an attractor

# In natural logarithms of distance.
_BEND = 0.9  # below the size of the attractor, where growth begins to level off
_RISE = 1.0  # the least growth that shows a law
_MARGIN = 1.0  # over every surrogate. Nonlinear noise beats them too, but by less
_RELAPSE = 0.4  # neighbours that close in again by more follow a cycle
_ROUNDING = 1e-9  # of the spread


class Divergence(NamedTuple):
    regime: Literal["chaotic", "regular", "random"]
    exponent: float | None = None  # for each row


def divergence(series: Floats) -> Divergence | None:
    """None if there are too few rows without gaps."""
    values = series[-MAX_ROWS:]
    if np.isfinite(values).sum() < MIN_ROWS or not np.nanstd(values):
        return None
    values = (values - np.nanmean(values)) / np.nanstd(values)
    lag = _lag(values)
    steps = min(STEPS_PER_LAG * lag, len(values) // 4)
    # Rounded readings that tie are not as close as they seem.
    floor = max(_ROUNDING, 0.1 * float(np.diff(np.unique(values[np.isfinite(values)])).min()))
    pairs = {size: found for size in DIMENSIONS if (found := _neighbours(values[:-steps], size, lag))}
    curves = {size: _curve(values, *found, steps, floor) for size, found in pairs.items()}
    curves = {size: curve for size, curve in curves.items() if np.isfinite(curve).all()}
    if not curves:
        return None
    # The embedding whose neighbours stay together best has unfolded the attractor.
    dimension = min(curves, key=lambda size: curves[size][: NEAR_LAGS * lag].mean())
    curve, (rows, partners) = curves[dimension], pairs[dimension]
    strangers = np.random.default_rng(0).permutation(values)
    apart = float(np.nanmean(np.log(np.abs(values - strangers) + floor)))
    levelled = np.flatnonzero(curve > apart - _BEND)
    growth = curve[: levelled[0] if len(levelled) else len(curve)]
    if len(growth) < 3:
        return Divergence("random")
    eighths = [float(part.mean()) for part in np.array_split(curve, 8)]
    if eighths[-1] - curve[:lag].mean() < _RISE or max(eighths) - eighths[-1] > _RELAPSE:
        return Divergence("random") if len(levelled) else Divergence("regular", _slope(curve))
    recurs = np.median(np.abs(rows - partners)) > RECURRENCE * len(values)
    exponent = _slope(growth[len(growth) // 4 :])  # by then the gap lies along the fastest direction
    if recurs and exponent > 0 and _beats_surrogates(values, dimension, lag, floor):
        return Divergence("chaotic", exponent)
    return Divergence("random")


def _slope(curve: Floats) -> float:
    return float(np.polyfit(np.arange(len(curve)), curve, 1)[0])


def _beats_surrogates(values: Floats, dimension: int, lag: int, floor: float) -> bool:
    """Whether neighbours foretell each other far better than in linear noise of the same spectrum."""

    def error(series: Floats) -> float:
        steps = NEAR_LAGS * lag
        pairs = _neighbours(series[:-steps], dimension, lag)
        return float(_curve(series, *pairs, steps, floor).mean()) if pairs else np.nan

    values = with_matching_ends(values)
    own = error(values)
    return all(error(surrogate) > own + _MARGIN for surrogate in surrogates(values, SURROGATES))


def _lag(values: Floats) -> int:
    """The rows after which the autocorrelation has fallen by 1/e of itself."""
    filled = np.nan_to_num(values)
    longest = min(MAX_LAG, len(values) // 40)
    fallen = (1 - 1 / np.e) * (filled @ filled)
    return next((lag for lag in range(1, longest) if filled[lag:] @ filled[:-lag] < fallen), longest)


def _neighbours(values: Floats, dimension: int, lag: int) -> tuple[Rows, Rows] | None:
    """Rows, and for each the most similar that is not on the same stretch of the path."""
    rows = np.arange((dimension - 1) * lag, len(values))
    states = values[rows[:, None] - lag * np.arange(dimension)]
    known = np.isfinite(states).all(axis=1)
    rows, states = rows[known], states[known]
    stretch = 4 * lag
    if len(rows) < max(MIN_ROWS // 2, 4 * stretch):
        return None
    chosen = slice(None, None, len(rows) // PAIRS + 1)
    nearest = rows[KDTree(states).query(states[chosen], 2 * stretch + 2)[1]]
    first_apart = np.argmax(np.abs(nearest - rows[chosen, None]) > stretch, axis=1)
    return rows[chosen], nearest[np.arange(len(nearest)), first_apart]


def _curve(values: Floats, rows: Rows, partners: Rows, steps: int, floor: float) -> Floats:
    gaps = (np.abs(values[rows + step] - values[partners + step]) for step in range(1, steps + 1))
    known = (gap[np.isfinite(gap)] for gap in gaps)
    return np.array([np.log(gap + floor).mean() if len(gap) else np.nan for gap in known])
