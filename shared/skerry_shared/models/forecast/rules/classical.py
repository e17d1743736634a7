"""A combination of classical methods, fitted anew at each origin. It has nothing to tune."""

import numpy as np

from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.record import Floats
from skerry_shared.series.local.batches import batch_of
from skerry_shared.series.local.combination import classical_blend
from skerry_shared.series.local.methods import is_intermittent, mean_demand
from skerry_shared.series.local.seasonal_adjustment import Adjustment
from skerry_shared.series.rolling_origins import Origins

LEAST_ROWS, CYCLES = 600, 8  # that it reads
BATCH_CELLS = 1 << 20


def rows_read(genome: Genome) -> int:
    return max(LEAST_ROWS, CYCLES * round(max(genome.periods, default=0)))


def classical_forecasts(series: Floats, genome: Genome, origins: Origins, horizon: int) -> Floats:
    """Intermittent demand gets its expected value, since its median would not add up to its total."""
    seasons, width = [round(period) for period in genome.periods], rows_read(genome)
    forecasts = []
    for ends in np.array_split(
        origins, min(len(origins) * (width + horizon) // BATCH_CELLS + 1, len(origins))
    ):
        batch = batch_of(series, np.zeros_like(ends), ends, width)
        paths = classical_blend(batch, seasons, horizon, genome.sharpness)
        if (rare := is_intermittent(batch, seasons)).any():
            paths[rare] = mean_demand(Adjustment.of(batch[rare], seasons, horizon), horizon)
        forecasts.append(paths)
    return np.concatenate(forecasts)
