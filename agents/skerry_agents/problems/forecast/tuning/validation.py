"""Rolling-origin validation: forecasts from inside the history, each from the rows before it alone."""

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.forecast.tuning.cost_model import work
from skerry_shared.models.forecast.forecaster import NEVER, forecasts
from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.models.forecast.history import History, spread
from skerry_shared.record import Floats
from skerry_shared.series.rolling_origins import outcomes, rolling_origins

EXACT = 1e-9  # of the standard deviation
GROUPED = 24  # errors that are averaged before a logarithm is taken, at the least


class Validation:
    def __init__(self, history: History, first: int, span: int, count: int, noise: float = 0.0) -> None:
        """`noise` is the error that no forecaster avoids one row ahead, as a share of the deviation."""
        self.history, self.span = history, span
        self.origins: NDArray[np.intp] = rolling_origins(history.target, first, span, count)
        self.outcomes = outcomes(history.target, self.origins, span)
        self.scale = spread(history.target) or 1.0
        self._floor = noise + EXACT
        self._known = np.isfinite(self.outcomes)
        self._groups = np.arange(0, len(self.origins), -(-GROUPED // span))
        self._counts = np.add.reduceat(self._known.cumsum(axis=1), self._groups)

    def paths(self, committee: tuple[Genome, ...], stop: Flag = NEVER) -> Floats:
        return forecasts(self.history, committee, self.origins, self.span, stop, to_the_bit=False)

    def work(self, genome: Genome) -> float:
        return work(genome, len(self.history), len(self.origins), self.span)

    def running_errors(self, paths: Floats) -> Floats:
        """For each group of origins, the mean absolute error up to each lead, over the deviation."""
        errors = np.where(self._known, np.abs(paths - self.outcomes), 0.0) / self.scale
        return np.asarray(np.add.reduceat(errors.cumsum(axis=1), self._groups) / self._counts)

    def costs(self, paths: Floats) -> Floats:
        """For each lead, the mean logarithm of the running error. It is NaN if a path is.

        In chaos the logarithm rewards a small start and a late divergence alike; on other series it keeps
        one wild stretch from deciding.
        """
        return np.asarray(np.log(self.running_errors(paths) + self._floor).mean(axis=0))

    def error(self, paths: Floats, leads: int | None = None) -> float:
        """The mean absolute error over the first `leads`, in the target's units."""
        return float(np.abs(paths - self.outcomes)[:, :leads][self._known[:, :leads]].mean())
