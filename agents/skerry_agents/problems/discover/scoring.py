"""Rolling-origin errors, and a blocked Diebold-Mariano test of which of two forecasters did better."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from skerry_shared.data.norms import deviation, root_mean_square
from skerry_shared.data.precision import rounding_steps
from skerry_shared.record import Floats
from skerry_shared.series.rolling_origins import Origins, outcomes

STRETCHES = 8  # errors from nearby origins move together, so chance is judged over whole stretches
EXACT = 1e-9  # of the spread: errors below this are all as good
COARSEST = 1e-4  # of the spread: with fewer digits than this, a series may be whole numbers by nature

# As logarithms of the ratio of two errors.
NEGLIGIBLE = 0.02
DECISIVE = 0.4
STANDARD_ERRORS = 2.5


@dataclass(frozen=True)
class Score:
    """Squared errors, summed over each origin (rows) and each group of leads (columns)."""

    squares: Floats
    counts: Floats
    unit: float = 1.0  # of the errors

    @property
    def by_lead(self) -> Floats:
        return np.asarray(self.unit * np.sqrt(self.squares.sum(axis=0) / self.counts.sum(axis=0)))

    @property
    def error(self) -> float:
        """The geometric mean, so that foresight at short leads counts even where chaos ends it."""
        return float(np.exp(np.log(self.by_lead).mean())) if self.by_lead.all() else 0.0

    def floored(self, floor: float) -> "Score":
        """For comparing: errors below `floor` are all as good."""
        return replace(self, squares=np.maximum(self.squares, self.counts * (floor / self.unit) ** 2))

    def is_clearly_below(self, other: "Score") -> bool:
        gain = np.log(other.error / self.error)
        if gain < NEGLIGIBLE or gain > DECISIVE:
            return bool(gain > DECISIVE)
        # Where memory is short, the gain is all at the first lead, and the later ones only add chance.
        influence = (other._shares() - self._shares()) / 2  # of each origin on the gain, to first order
        first_gain = np.log(other.by_lead[0] / self.by_lead[0])
        return _is_beyond_chance(gain, influence.mean(axis=1)) or _is_beyond_chance(
            first_gain, influence[:, 0]
        )

    def _shares(self) -> Floats:
        return np.asarray(self.squares / self.squares.sum(axis=0))


def _is_beyond_chance(gain: float, influence: Floats) -> bool:
    sums = np.array([part.sum() for part in np.array_split(influence, min(STRETCHES, len(influence)))])
    return bool(gain > max(NEGLIGIBLE, STANDARD_ERRORS * np.sqrt(len(sums)) * sums.std(ddof=1)))


class Scorer:
    """Leads are pooled in groups that double in length: 1, 2 to 3, 4 to 7, ..."""

    def __init__(self, series: Floats, origins: Origins, horizon: int, unit: float) -> None:
        self._truth = outcomes(series, origins, horizon)
        self._unit = unit  # so that no square overflows or vanishes
        edges = [2**power - 1 for power in range(horizon.bit_length())] + [horizon]
        groups = [group for group in pairwise(edges) if np.isfinite(self._truth[:, slice(*group)]).any()]
        self._starts = [start for start, _ in groups]
        self.leads = [(start + 1 + end) / 2 for start, end in groups]

    def score(self, forecasts: Floats) -> Score | None:
        """None if the forecasts run away or are undefined."""
        known = np.isfinite(self._truth)
        with np.errstate(all="ignore"):
            squares = np.where(known, ((forecasts - self._truth) / self._unit) ** 2, 0)
            if not np.isfinite(squares.sum()):
                return None
        squares, counts = (np.add.reduceat(cells, self._starts, axis=1) for cells in (squares, known * 1.0))
        return Score(squares, counts, self._unit)


def exactness(series: Floats) -> float:
    """The error below which a forecast is as exact as the digits of the series allow."""
    known = series[np.isfinite(series)]
    spread = deviation(known) or root_mean_square(known) or 1.0
    return max(EXACT * spread, min(float(rounding_steps(known).max()), COARSEST * spread))
