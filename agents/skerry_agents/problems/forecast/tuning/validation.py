"""Rolling-origin validation: forecasts from inside the history, each from the rows before it alone."""

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.forecast.tuning.cost_model import work
from skerry_shared.models.forecast.forecaster import NEVER, forecasts
from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.models.forecast.history import History, spread
from skerry_shared.record import Floats
from skerry_shared.series.rolling_origins import outcomes, rolling_origins

EXACT = 1e-9  # of the standard deviation
GROUPED = 24  # errors that are averaged before a logarithm is taken, at the least
RESERVED = 0.35  # the share of the rows that are no origin here, and are left to calibrate the band


class Validation:
    def __init__(
        self, history: History, first: int, span: int, count: int, noise: float = 0.0, squared: bool = False
    ) -> None:
        """`noise` is the error that no forecaster avoids one row ahead, as a share of the deviation.

        Absolute errors ask for the median of what may come, and `squared` ones for its mean.
        """
        self.history, self.span = history, span
        reserved = np.flatnonzero(np.arange(len(history)) * np.sqrt(2) % 1 < RESERVED)
        self.origins = rolling_origins(history.target, first, span, count, taken=reserved)
        self.outcomes = outcomes(history.target, self.origins, span)
        self.scale = spread(history.target) or 1.0
        self._floor, self._power = noise + EXACT, 2 if squared else 1
        self._known = np.isfinite(self.outcomes)
        self._groups = np.arange(0, len(self.origins), len(self.origins) if squared else -(-GROUPED // span))
        self._counts = np.add.reduceat(self._known.cumsum(axis=1), self._groups)

    def paths(self, committee: tuple[Genome, ...], stop: Flag = NEVER) -> Floats:
        return forecasts(self.history, committee, self.origins, self.span, stop, to_the_bit=False)

    def work(self, genome: Genome) -> float:
        return work(genome, len(self.history), len(self.origins), self.span)

    def costs(self, paths: Floats) -> Floats:
        """For each lead, the mean logarithm of the error up to it in groups of origins. NaN if a path is.

        In chaos the logarithm rewards a small start and a late divergence alike; on other series it keeps
        one wild stretch from deciding.
        """
        running = np.add.reduceat(self._losses(paths).cumsum(axis=1), self._groups) / self._counts
        return np.asarray(np.log(running ** (1 / self._power) + self._floor).mean(axis=0))

    def error(self, paths: Floats, leads: int | None = None) -> float:
        """Over the first `leads`, as a share of the deviation."""
        return float(self._losses(paths)[:, :leads][self._known[:, :leads]].mean() ** (1 / self._power))

    def mean_absolute_error(self, paths: Floats, leads: int | None = None) -> float:
        return float(np.abs(paths - self.outcomes)[:, :leads][self._known[:, :leads]].mean())

    def _losses(self, paths: Floats) -> Floats:
        return np.where(self._known, np.abs(paths - self.outcomes) / self.scale, 0.0) ** self._power
