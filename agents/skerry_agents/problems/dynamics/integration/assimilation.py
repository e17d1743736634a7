"""Two ways to pull a state towards its measurements. Its sensitivities follow, with the gain held fixed."""

import math

from skerry_agents.problems.dynamics.integration.program import CONSTANT, RELATIVE, USUAL
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats


@subroutine
def nudge(state: Floats, measured: Floats, gain: float, width: int) -> None:
    """Each measured state moves the share `gain` of the way."""
    for place in range(len(state) // width):
        if math.isfinite(measured[place]):
            for entry in range(place * width, (place + 1) * width):
                state[entry] *= 1 - gain
            state[place * width] += gain * measured[place]


@subroutine
def kalman_step(
    state: Floats, measured: Floats, gain: float, noise: Floats, covariance: Floats, spare: Floats, width: int
) -> None:
    """The extended Kalman filter, with a diffusion under which a level that stands still would have `gain`.

    The last derivatives of each state are those by the states at the row before, and start anew here.
    """
    states = len(noise)
    first = width - states
    for row in range(states):
        for column in range(states):
            spare[row, column] = 0.0
            for inner in range(states):
                spare[row, column] += state[row * width + first + inner] * covariance[inner, column]
    for row in range(states):
        for column in range(row + 1):
            total = noise[row, USUAL] * gain**2 / max(1 - gain, 1e-4) if row == column else 0.0
            for inner in range(states):
                total += spare[row, inner] * state[column * width + first + inner]
            covariance[row, column] = covariance[column, row] = total
    for place in range(states):
        if math.isfinite(measured[place]):
            variance = noise[place, CONSTANT] + noise[place, RELATIVE] * state[place * width] ** 2
            _update(state, place, measured[place], variance, covariance, spare[0], width)
    for row in range(states):
        for column in range(states):
            state[row * width + first + column] = row == column


@subroutine
def _update(
    state: Floats, place: int, value: float, variance: float, covariance: Floats, gains: Floats, width: int
) -> None:
    states, total = len(gains), covariance[place, place] + variance
    for row in range(states):
        gains[row] = covariance[row, place] / total
    for entry in range(width - states):
        miss = (0.0 if entry else value) - state[place * width + entry]
        for row in range(states):
            state[row * width + entry] += gains[row] * miss
    for row in range(states):
        for column in range(states):
            covariance[row, column] -= gains[row] * gains[column] * total
