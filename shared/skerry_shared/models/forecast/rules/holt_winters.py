"""Holt and Winters' exponential smoothing of a level, a trend and seasons, at the rates of a genome."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_shared.jit.decorators import kernel, subroutine
from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.record import Floats

COSINE, SINE, GAIN, NOW, QUARTER, WAVE_ROWS = range(6)  # a wave's turn in a row, its gain, and its state
LEVEL, SLOPE, INNOVATION, STATES = range(4)


class Decomposition(NamedTuple):
    seasonal: Floats  # for each row, as the rows before it foretold
    future_seasonal: Floats  # (origins, horizon)
    future_rest: Floats  # the level, the fading trend and the echo of the last innovation


def decomposed(
    values: Floats, known: NDArray[np.bool_], genome: Genome, origins: NDArray[np.intp], horizon: int
) -> Decomposition:
    """Holt and Winters' method with each season as a sum of waves, so that a period need not be whole.

    It starts from the slope and the mean seasons of the rows before the first of the sorted `origins`.
    """
    times = np.arange(origins[0]) - (origins[0] - 1) / 2
    slope = float(times @ values[: origins[0]] / max(times @ times, 1.0))
    flattened = values[: origins[0]] - slope * np.arange(origins[0])
    longest = min(round(max(genome.periods, default=1)), len(flattened))
    levels = _moving_mean(flattened, longest)
    waves = _waves(genome, (flattened - levels)[len(flattened) % longest :], len(flattened))
    parts = Decomposition(np.empty(len(values)), np.empty((len(origins), horizon)), np.empty(0))
    states = _track(
        values,
        known,
        waves,
        levels[0] - slope,
        slope,
        genome.level_rate,
        genome.trend_rate,
        origins,
        parts.seasonal,
        parts.future_seasonal,
    )
    leads = np.arange(1, horizon + 1)
    shapes = [
        np.ones(horizon),
        np.exp(-leads / genome.trend_life).cumsum(),
        np.exp(-leads / genome.echo_life),
    ]
    return parts._replace(future_rest=states @ np.stack(shapes))


def _moving_mean(values: Floats, width: int) -> Floats:
    sums = np.concatenate([[0.0], values.cumsum()])
    means = (sums[width:] - sums[:-width]) / width
    return np.asarray(np.interp(np.arange(len(values)), np.arange(len(means)) + (width - 1) / 2, means))


def _waves(genome: Genome, cycles: Floats, end: int) -> Floats:
    """The seasons' harmonics at row 0, fitted to whole `cycles` that end at row `end`."""
    frequencies: list[float] = []
    gains: list[float] = []
    for period in sorted(genome.periods):
        rate = genome.long_season_rate if frequencies else genome.season_rate
        own = np.arange(1, min(genome.harmonics, int(period // 2)) + 1) / period
        # A harmonic that a shorter period has already, or that these rows cannot tell from one, is left out.
        own = own[np.abs(own[:, None] - frequencies).min(axis=1, initial=1.0) * len(cycles) > 0.5]
        frequencies += own.tolist()
        gains += [2 * rate * (1 - genome.level_rate) / period] * len(own)
    turns = 2 * np.pi * np.array(frequencies)
    waves = np.zeros((WAVE_ROWS, len(turns)))
    single = np.where(np.array(frequencies) > 0.499, 0.5, 1.0)  # the fastest wave has no twin
    waves[COSINE], waves[SINE], waves[GAIN] = np.cos(turns), np.sin(turns), 2 * single / len(cycles)
    _resonate(waves, cycles)
    start = (waves[NOW] + 1j * waves[QUARTER]) * np.exp(-1j * turns * end)
    waves[NOW], waves[QUARTER], waves[GAIN] = start.real, start.imag, single * gains
    return waves


@subroutine
def _turn(waves: Floats, innovation: float) -> float:
    """Correct the waves, move them on by a row, and return their sum there."""
    total = 0.0
    cosine, sine, gain, now, quarter = waves[COSINE], waves[SINE], waves[GAIN], waves[NOW], waves[QUARTER]
    for wave in range(len(now)):
        corrected, lagging = now[wave] + gain[wave] * innovation, quarter[wave]
        turned = corrected * cosine[wave] - lagging * sine[wave]
        now[wave], quarter[wave] = turned, corrected * sine[wave] + lagging * cosine[wave]
        total += turned
    return total


@kernel
def _resonate(waves: Floats, values: Floats) -> None:
    for value in values:
        _turn(waves, value)


@kernel
def _track(
    values: Floats,
    known: NDArray[np.bool_],
    waves: Floats,
    level: float,
    slope: float,
    level_rate: float,
    trend_rate: float,
    origins: NDArray[np.intp],
    seasonal: Floats,
    future: Floats,
) -> Floats:
    """Fill `seasonal` and `future`, and return the other states at each origin."""
    states = np.empty((len(origins), STATES))
    season, reached = 0.0, 0
    for wave in range(waves.shape[1]):
        season += waves[NOW, wave]
    for row in range(len(values)):
        seasonal[row] = season
        innovation = values[row] - (level + slope + season) if known[row] else 0.0
        level += slope + level_rate * innovation
        slope += level_rate * trend_rate * innovation
        season = _turn(waves, innovation)
        while reached < len(origins) and origins[reached] == row + 1:
            states[reached, LEVEL], states[reached, SLOPE] = level, slope
            states[reached, INNOVATION] = (1 - level_rate) * innovation
            ahead, future[reached, 0] = waves.copy(), season
            for lead in range(1, future.shape[1]):
                future[reached, lead] = _turn(ahead, 0.0)
            reached += 1
    return states
