"""Forecasts of a system with their bands: onward, from another initial state, or after other rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from skerry_shared.models.dynamics.filtering import Belief, StateSpace
from skerry_shared.models.dynamics.trajectory import Trajectory
from skerry_shared.record import Floats
from skerry_shared.regression.bands import NEW_ROW_LEVEL
from skerry_shared.regression.objectives import Normal

FILTERED_ROWS = 400  # the latest; a filter has forgotten earlier ones
VAGUE = 10.0  # times a state's size: the deviation of one that is about to be measured


def blank_run(space: StateSpace, times: Floats, inputs: Floats) -> Trajectory:
    """Rows without measurements."""
    values = np.full((len(times), len(space.system.channels)), np.nan)
    return Trajectory(times, values, np.tile(inputs, (len(times), 1)), np.ones(len(times)))


def future_of(run: Trajectory, step: float, horizon: int | None, usual: int) -> Trajectory:
    """The last measured row and `horizon` more: those of `run`, and then even steps with the inputs held."""
    future = run.take(slice(max(run.measured_rows - 1, 0), None))
    future.inputs[0] = run.pieces[len(run) - len(future), :, 0]
    horizon = horizon or len(future) - 1 or usual
    further = future.times[-1] + step * np.arange(1, horizon - len(future) + 2)
    return future.including(further).take(slice(horizon + 1))


def with_states(space: StateSpace, belief: Belief, values: Mapping[str, float], deviation: float) -> Belief:
    """With these states replaced, each with a `deviation` in units of its size."""
    mean, root = belief.mean.copy(), np.pad(belief.root, ((0, 0), (space.states, 0)))
    for place, state in enumerate(space.system.rates):
        if state in values:
            mean[place], root[place] = values[state], 0
            root[place, place] = deviation * space.scales[place]
    return Belief(mean, root)


def after(space: StateSpace, belief: Belief, run: Trajectory) -> tuple[Belief, float]:
    """As `StateSpace.filtered`. `belief` counts only for states that the first row does not hold.

    Even for those it is dropped, if the rows are likelier without it.
    """
    firsts = zip(space.system.channels, run.values[0], strict=True)
    measured = {name: value for name, value in firsts if np.isfinite(value) and name in space.noise}
    starts = [with_states(space, belief, measured, VAGUE)]
    hidden = {
        name: value
        for name, value in zip(space.system.rates, belief.mean, strict=False)
        if name not in measured
    }
    if hidden and len(run) > 1:
        starts.append(with_states(space, starts[0], hidden, 1.0))
    return min((space.filtered(start, run) for start in starts), key=lambda end: end[1])


def banded(
    space: StateSpace, belief: Belief, run: Trajectory, freedom: float, spreads: Mapping[str, float]
) -> dict[str, tuple[Floats, Floats, Floats]]:
    """Each channel at each row, with the ends of a band for a new measurement.

    A linearised error grows without end under chaos, so it stops at that of a guess by `spreads` and drift.
    """
    means, errors = space.path(belief, run)
    drift = np.sqrt(
        np.outer(run.times - run.times[0], np.pad(space.diffusion, (0, len(space.system.outputs))))
    )
    columns = {}
    for name, mean, error, walk in zip(space.system.channels, means.T, errors.T, drift.T, strict=True):
        if name in spreads:
            error = np.fmin(error, np.hypot(np.sqrt(2) * spreads[name], walk))
        noise, known = space.noise.get(name, Normal(scale=1e-300)), np.isfinite(mean + error)
        lower, upper = np.full((2, len(run)), np.nan)
        for ends, side in ((lower, -1), (upper, 1)) if known.any() else ():
            level = 0.5 + side * NEW_ROW_LEVEL / 2
            ends[known] = noise.quantile(level, mean[known], run.weights[known], error[known], freedom)
        columns[name] = mean, lower, upper
    return columns


def weighted(run: Trajectory, weight: float) -> Trajectory:
    return replace(run, weights=np.full(len(run), weight))
