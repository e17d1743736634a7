"""The table of longest common extensions: how far the series runs parallel from each pair of places.

After k rewritings each letter has become a block of points, and the series is a row of such blocks. Two
blocks of one letter run parallel, whatever signs lie between them.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.record import Floats

MAX_WINDOW = 2048
SHORT_SPAN, LONG_SPAN = 6, 48  # points compared at once; noise and gaps need the longer

Extensions: TypeAlias = NDArray[np.int16]
"""At [earlier, later], for how many points the series runs parallel from there; its length if to the end."""


def longest_common_extensions(values: Floats, noise: Floats, span: int, period: float) -> Extensions:
    freedom = np.arange(-1.0, span).clip(0)
    limits = freedom + 4 * np.sqrt(2 * freedom) + 10  # chi-squared exceeds these 1 time in 20,000 or less
    extensions = np.zeros((len(values), len(values)), np.int16)
    _fill(values, noise, limits, float(period), extensions)
    return extensions


@lean_kernel
def _fill(values: Floats, noise: Floats, limits: Floats, period: float, extensions: Extensions) -> None:
    points, span = len(values), len(limits) - 1
    half = span // 2
    for earlier in range(points - 1, -1, -1):
        for later in range(earlier + 1, points):
            run = _parallel_run(values, noise, limits, period, earlier, later)
            if later + run == points:
                run = points
            elif run == span:
                run = min(half + extensions[earlier + half, later + half], points)
            extensions[earlier, later] = run


@subroutine
def _parallel_run(
    values: Floats, noise: Floats, limits: Floats, period: float, earlier: int, later: int
) -> int:
    """For how many points the gap between two stretches varies no more than their noise allows."""
    span = min(len(limits) - 1, len(values) - later)
    count, first, total, squares, allowance = 0, 0.0, 0.0, 0.0, 0.0
    for run in range(span):
        gap = values[later + run] - values[earlier + run]
        if gap == gap:
            first = first if count else gap
            if period:
                gap -= period * np.rint((gap - first) / period)
            count += 1
            total += gap - first
            squares += (gap - first) ** 2
            allowance += noise[later + run] + noise[earlier + run]
            if count * squares - total * total > limits[count] * allowance:
                return run
    return span
