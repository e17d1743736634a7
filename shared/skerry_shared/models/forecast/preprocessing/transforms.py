"""Preprocessing: the logarithm, standardisation, seasonal adjustment, and aligning channels that lead."""

import numpy as np
from numpy.typing import NDArray

from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.models.forecast.history import History, spread
from skerry_shared.models.forecast.rules.holt_winters import decomposed
from skerry_shared.record import Floats

LOG_LIFT = 0.1  # of the mean, added to a series that touches zero
LOG_FLOOR = 0.1  # of the least value seen; a later row that is lower is raised to it, or is a gap
STRAY = 0.01  # of the rows: so few values without a logarithm may be dropouts
LOG_CEILING = 20.0  # above the largest logarithm seen


class Transformed:
    """Whatever is estimated here comes from the rows before the first origin."""

    def __init__(self, history: History, genome: Genome, origins: NDArray[np.intp], horizon: int) -> None:
        history = history.only(genome.channels)
        self.origins, self.horizon, self.trained = origins, horizon, int(origins[0])
        self.known = history.known.copy()
        self.series = history.values.copy()
        self._lift = self._take_log(genome.keep_zeros) if genome.log else None
        self._standardise()
        self.flips = np.array([channel.flips for channel in history.channels])
        self._seasons: Floats | float = 0.0
        if genome.periods or genome.rule == "smoothing":
            parts = decomposed(self.series[:, 0].copy(), self.known[:, 0].copy(), genome, origins, horizon)
            self.series[:, 0] -= parts.seasonal
            self._seasons, self.smoothed_future = parts.future_seasonal, parts.future_rest
        # The rows of a leading channel that a forecast may still read: {channel: (origins, rows)}.
        self.foreknown: dict[int, Floats] = {}
        for place, channel in enumerate(history.channels):
            if genome.align and 0 < (delay := channel.lead - genome.step) < self.trained:
                self._delay(place, delay)

    def restored(self, paths: Floats) -> Floats:
        """Forecasts of the transformed target, in the target's own units."""
        values = (paths + self._seasons) * self._scale + self._mean
        if self._lift is None:
            return np.asarray(values)
        return np.asarray(np.exp(np.minimum(values, self._mean + LOG_CEILING)) - self._lift)

    def _take_log(self, keep_zeros: bool) -> float | None:
        seen = self.series[: self.trained, 0]
        if not keep_zeros and np.count_nonzero(seen <= 0) <= STRAY * len(seen):
            seen = seen[seen > 0]
        if seen.min() < 0 or not seen.any():
            return None
        lift = 0.0 if seen.min() > 0 else LOG_LIFT * float(seen.mean())
        lifted = self.series[:, 0] + lift
        least = LOG_FLOOR * (seen.min() + lift)
        lifted = np.maximum(lifted, least) if keep_zeros else lifted
        usable = lifted >= least
        self.known[:, 0] &= usable
        last_usable = np.maximum.accumulate(np.where(usable, np.arange(len(usable)), usable.argmax()))
        self.series[:, 0] = np.log(lifted[last_usable])
        return lift

    def _standardise(self) -> None:
        seen = np.ascontiguousarray(self.series[: self.trained].T)
        means = seen[:, 0] + (seen - seen[:, :1]).mean(axis=1)
        scales = np.array([spread(channel) or 1.0 for channel in seen])
        self.series = (self.series - means) / scales
        self._mean, self._scale = means[0], scales[0]
        # A mirror stands at zero if the channel crosses it, and otherwise at the mean.
        self.mirrors = np.where((seen.min(axis=1) < 0) & (seen.max(axis=1) > 0), -means / scales, 0.0)

    def _delay(self, place: int, delay: int) -> None:
        self.foreknown[place] = self.series[self.origins[:, None] + np.arange(-delay, 0), place]
        for rows, blank in ((self.series, 0.0), (self.known, False)):
            rows[delay:, place] = rows[:-delay, place].copy()
            rows[:delay, place] = blank
