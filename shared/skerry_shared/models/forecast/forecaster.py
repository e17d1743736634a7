"""Iterated forecasts from many origins of one history at once. The search and `predict` both come here."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skerry_shared.models.forecast.analogs.library import Library, Match
from skerry_shared.models.forecast.genome.genes import SHAPE_DISTANCES, UNTUNED_RULES, Genome
from skerry_shared.models.forecast.history import History
from skerry_shared.models.forecast.preprocessing.transforms import Transformed
from skerry_shared.models.forecast.rules.classical import classical_forecasts
from skerry_shared.record import Floats
from skerry_shared.series.baselines import baseline_forecasts
from skerry_shared.series.nearest_neighbours import Rows

# A path may leave the range seen by this share of it, and by more the further it has run.
MARGIN = 0.15
MARGIN_PER_HISTORY = 3.0

NEVER = np.zeros(1, np.uint8)


class Forecaster:
    """A genome, or a committee of kernel genomes that share their transforms and step.

    No forecast depends on a row from its origin on, if the row before that origin has no gap. The origins
    are sorted, and whatever is fitted comes from the rows before the first.
    """

    def __init__(self, history: History, committee: Sequence[Genome], origins: Rows, horizon: int) -> None:
        self._genome = committee[0]
        self.first_row = max(int(origins[0]) - self._genome.memory, 0)
        self._history, self._origins = history.since(self.first_row), origins - self.first_row
        self._horizon = horizon
        self.libraries: list[Library] = []
        if self._genome.rule not in UNTUNED_RULES:
            self._transformed = Transformed(self._history, self._genome, self._origins, horizon)
            if self._genome.rule != "smoothing":
                self.libraries = [Library(self._transformed, genome) for genome in committee]

    def paths(self, stop: NDArray[np.uint8] = NEVER) -> Floats:
        """The target's (origins, horizon). What a `stop` cuts short is NaN."""
        if self._genome.rule in UNTUNED_RULES:
            return self._untuned()
        return self._transformed.restored(
            self._rolled(stop) if self.libraries else self._transformed.smoothed_future
        )

    def first_match(self) -> tuple[Library, Match]:
        """The analogs that each path of an analog rule begins with."""
        library = self.libraries[0]
        with np.errstate(all="ignore"):
            return library, library.match(self._openings(library.reach), self._origins)

    def is_clipped(self) -> bool:
        """Whether a path of a rule with a window runs into the bounds that keep it near the range seen."""
        with np.errstate(all="ignore"):
            paths = self._rolled(NEVER)
        low, high = self._bounds()
        steps = np.arange(self._horizon) // self._genome.step
        return bool(
            ((paths <= low[:, steps, 0]) | (paths >= high[:, steps, 0])).any() and (high > low)[..., 0].all()
        )

    def _bounds(self) -> tuple[Floats, Floats]:
        """For (origins, steps, channels)."""
        series, origins, step = self._transformed.series, self._origins, self._genome.step
        low, high = (way.accumulate(series)[origins - 1, None] for way in (np.minimum, np.maximum))
        widening = (high - low) * MARGIN_PER_HISTORY * step / origins[:, None, None]
        moves = np.hstack([MARGIN * (high - low), widening.repeat(-(-self._horizon // step), axis=1)])
        return np.hstack([low, -moves]).cumsum(axis=1)[:, 2:], np.hstack([high, moves]).cumsum(axis=1)[:, 2:]

    def _openings(self, reach: int) -> Floats:
        return np.asarray(
            self._transformed.series[np.maximum(self._origins[:, None] + np.arange(-reach, 0), 0)]
        )

    def _untuned(self) -> Floats:
        rule, target = self._genome.rule, self._history.target
        if rule == "classical":
            return classical_forecasts(target, self._genome, self._origins, self._horizon)
        if rule in ("average", "drift"):
            return baseline_forecasts(
                "drift" if rule == "drift" else "mean", target, self._origins, self._horizon
            )
        season = round(max(self._genome.periods, default=1))
        return baseline_forecasts(
            "seasonal naive", self._history.values[:, 0], self._origins, self._horizon, season
        )

    def _rolled(self, stop: NDArray[np.uint8]) -> Floats:
        series, origins, step = self._transformed.series, self._origins, self._genome.step
        reach = max(library.reach for library in self.libraries)
        paths = np.full((len(origins), reach + self._horizon + step, series.shape[1]), np.nan)
        paths[:, :reach] = self._openings(reach)
        lows, highs = self._bounds()
        for lead in range(0, self._horizon, step):
            if stop[0]:
                break
            low, high = lows[:, lead // step, None], highs[:, lead // step, None]
            rows = paths[:, reach + lead : reach + lead + step]
            np.fmin(np.fmax(self._pooled(paths[:, : reach + lead], origins + lead), low), high, out=rows)
            for channel, foreknown in self._transformed.foreknown.items():
                given = foreknown[:, lead : lead + step]
                rows[:, : given.shape[1], channel] = given
        return paths[:, reach : reach + self._horizon, 0]

    def _pooled(self, paths: Floats, times: Rows) -> Floats:
        """The members' next rows, each weighted by the precision that it claims for them."""
        steps = [library.advance(paths, times) for library in self.libraries]
        if len(steps) == 1:
            return steps[0][0]
        precisions = 1 / (np.array([variance for _, variance in steps])[..., None] + 1e-200)
        return np.asarray((np.array([rows for rows, _ in steps]) * precisions).sum(0) / precisions.sum(0))


def forecasts(
    history: History,
    committee: Sequence[Genome],
    origins: Rows,
    horizon: int,
    stop: NDArray[np.uint8] = NEVER,
    to_the_bit: bool = True,
) -> Floats:
    """The target's (origins, horizon), with no trace of any row from an origin on.

    Two things would leave a trace in a batch: a gap that is bridged across an origin, and the rounding of a
    scan, whose blocks straddle it. Such origins go one by one, on the history as it stood. Tuning need not
    mind the rounding.
    """
    history = history.only(committee[0].channels)
    scans = to_the_bit and any(genome.distance in (*SHAPE_DISTANCES, "joint") for genome in committee)
    together = history.known[origins - 1].all(axis=1) & (not scans)
    paths = np.full((len(origins), horizon), np.nan)
    with np.errstate(all="ignore"):
        if together.any():
            paths[together] = Forecaster(history, committee, origins[together], horizon).paths(stop)
        for place in np.flatnonzero(~together):
            if stop[0]:
                break
            past = history.before(origins[place])
            end = max(len(past) - past.blank_end, *(genome.rows_needed for genome in committee))
            alone = Forecaster(past.before(end), committee, np.array([end]), horizon + len(past) - end)
            paths[place] = alone.paths(stop)[0, -horizon:]
    return paths
