"""A cost model: the time that a genome takes to run, by a count of its operations.

No clock is read, so a seed fixes the search. The unit is about a microsecond of one core.
"""

import math

from skerry_shared.jit.simd import LANES
from skerry_shared.models.forecast.genome.genes import (
    BASELINES,
    COVARIANCE_DISTANCES,
    LINEAR_DISTANCES,
    SHAPE_DISTANCES,
    Genome,
)
from skerry_shared.models.forecast.rules.classical import rows_read
from skerry_shared.models.forecast.rules.polynomial_regression import MOST_ROWS, inputs_for

SECOND = 1e6
OVERHEAD = 500.0  # of any forecast
STEP_OVERHEAD = 50.0


def work(genome: Genome, rows: int, origins: int, horizon: int) -> float:
    """Of forecasts from `origins` places in a history of `rows`."""
    channels = 1 + len(genome.channels)
    total = OVERHEAD + 0.03 * rows * channels + 0.02 * origins * horizon
    if genome.rule in BASELINES:
        return total
    if genome.rule == "classical":
        return 4 * total + 0.5 * origins * (min(rows, rows_read(genome)) + horizon) + 20 * horizon
    waves = sum(min(genome.harmonics, period / 2) for period in genome.periods)
    total += 0.0006 * waves * (2 * rows + origins * horizon)
    if genome.rule == "smoothing":
        return total
    windows = rows * genome.copies / genome.shift
    steps = math.ceil(horizon / genome.step)
    copying = (
        0.002 * channels * (genome.window + genome.step + (16 / genome.smoothing) * (genome.smoothing < 1))
    )
    total += _building(genome, windows) + steps * (STEP_OVERHEAD + origins * copying)
    if genome.rule == "regression":
        return total + steps * origins * _terms(genome) * (0.002 + 0.0002 * genome.step * channels)
    return total + steps * (origins * _scanning(genome, rows, windows) + _weighing(genome, origins))


def backtest_work(genome: Genome, rows: int, origins: int, horizon: int) -> float:
    """A backtest builds a scan anew for each origin."""
    if genome.distance in (*SHAPE_DISTANCES, "joint") or not origins:
        return origins * work(genome, rows, 1, horizon)
    return work(genome, rows, origins, horizon)


def _rank(genome: Genome) -> int:
    return min(genome.rank, genome.window * (1 + len(genome.channels)))


def _terms(genome: Genome) -> int:
    if genome.rule != "regression" and not genome.degree:
        return 0
    degree = max(genome.degree, 1)
    return math.comb(inputs_for(degree, _rank(genome)) + degree, degree)


def _building(genome: Genome, windows: float) -> float:
    channels, terms = 1 + len(genome.channels), _terms(genome)
    cells = genome.window * channels
    total = windows * (0.05 + cells * (0.001 + 0.00006 * _rank(genome)) + 0.006 * _rank(genome))
    total += 5.0 * cells + 0.2 * min(cells, 64) ** 2
    if genome.distance in (*SHAPE_DISTANCES, "joint"):
        total += 0.06 * windows * genome.shift * channels
    if genome.distance in COVARIANCE_DISTANCES:
        total += windows * (0.5 + 0.01 * cells * channels)
    if terms:
        outputs = genome.step * channels
        total += min(windows, MOST_ROWS) * terms**2 * 0.00003 + windows * terms * (0.002 + 0.0001 * outputs)
        total += 0.005 * windows * outputs
    return total


def _scanning(genome: Genome, rows: int, windows: float) -> float:
    channels = 1 + len(genome.channels)
    if genome.distance in LINEAR_DISTANCES:
        return 1.0 + windows * (0.0004 + 0.00005 * _rank(genome))
    if genome.distance == "absolute":
        return 0.001 * windows * genome.window * channels
    shape = 150 + 0.005 * rows * channels * genome.copies + 0.01 * genome.analogs * genome.window
    if genome.distance in SHAPE_DISTANCES:
        return shape
    return 80 + windows * (0.1 + 0.2 * channels**2) + shape * (genome.distance == "joint")


def _weighing(genome: Genome, origins: int) -> float:
    analogs = 1 if genome.rule == "best" else genome.analogs
    total = origins * analogs * (0.03 + 0.0005 * genome.step * (1 + len(genome.channels)))
    if genome.rule in ("linear", "kernel"):
        total += LANES * math.ceil(origins / LANES) * analogs**2 * (_rank(genome) + analogs / 3) * 0.00008
    return total
