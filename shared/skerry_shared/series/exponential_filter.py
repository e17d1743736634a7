"""The exponential filter, or exponentially weighted moving average."""

import numpy as np

from skerry_shared.jit.decorators import kernel
from skerry_shared.record import Floats


@kernel
def smoothed(paths: Floats, rate: float) -> Floats:
    """Each of (paths, rows, channels) through the exponential filter, which starts at its first row."""
    smooth = np.empty(paths.shape)
    for path in range(paths.shape[0]):
        for channel in range(paths.shape[2]):
            value = paths[path, 0, channel]
            for row in range(paths.shape[1]):
                value += rate * (paths[path, row, channel] - value)
                smooth[path, row, channel] = value
    return smooth


def means_so_far(columns: Floats, memory: float) -> Floats:
    """The exponentially weighted mean of the rows up to each. No start value has a part in it."""
    from_zero = np.zeros((columns[0].size, 1 + len(columns), 1))
    from_zero[:, 1:, 0] = columns.T
    weights = 1 - (1 - 1 / memory) ** np.arange(1, len(columns) + 1)
    return np.asarray(smoothed(from_zero, 1 / memory)[:, 1:, 0] / weights).T.reshape(columns.shape)
