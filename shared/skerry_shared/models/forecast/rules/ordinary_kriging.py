"""Ordinary kriging: weights of analogs that sum to one, and may be negative.

The system is written in increments from the query. Its entries are then as small as the analogs are near,
which keeps about two more digits than the kernel itself would, and chaos turns digits into time.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_shared.jit.decorators import kernel, subroutine
from skerry_shared.jit.simd import (
    LANES,
    add,
    divide,
    if_above,
    load,
    multiply,
    repeated,
    root,
    store,
    subtract,
)
from skerry_shared.record import Floats

USUAL_SPREAD = 0.04  # the analogs' mean square distance at which the kernel has its stated length
LEAST_SPREAD = 1e-24
ROUNDING = 3e-16  # of the system's trace: the least ridge

# The rows that follow the analogs' own in a system, and are reduced with them.
ONES, OUTCOMES, EXTRA_ROWS = 0, 1, 2
# What each query has of its own.
STIFFNESS, RIDGE, STEEPNESS, KRIGING_VARIANCE, SILL, TERMS = 0, 1, 2, 3, 4, 5


class Kriging(NamedTuple):
    linear: bool  # a plane through the analogs, in place of the kernel 1 / sqrt(1 + d² / length²)
    length: float
    stretch: float  # the power of the analogs' spread by which the length grows
    ridge: float
    sharpness: float  # how much more ridge the distant analogs get
    caution: float  # the share of the last step's kriging variance that joins the ridge


@kernel
def krige(
    points: Floats,
    outcomes: Floats,
    queries: Floats,
    near: NDArray[np.intp],
    rule: Kriging,
    uncertainty: Floats,
) -> tuple[Floats, Floats]:
    """The weights of each query's analogs `points[near]`, and the variance of their weighted outcome.

    `uncertainty`, the kriging variance, is read from the last step and written for the next: a path that
    has strayed from the known states is not trusted to the last digit.
    """
    count, analogs = near.shape
    weights, variance = np.empty((count, analogs)), np.empty((count, 1))
    offsets = np.empty((analogs, points.shape[1], LANES))
    system = np.empty((analogs + EXTRA_ROWS, analogs, LANES))
    terms = np.empty((TERMS, 1, LANES))
    for first in range(0, count, LANES):
        for lane in range(LANES):
            query = min(first + lane, count - 1)
            total = 0.0
            for analog in range(analogs):
                row, square = near[query, analog], 0.0
                for axis in range(points.shape[1]):
                    offset = points[row, axis] - queries[query, axis]
                    offsets[analog, axis, lane] = offset
                    square += offset * offset
                system[analogs + ONES, analog, lane] = square
                system[analogs + OUTCOMES, analog, lane] = outcomes[row]
                total += square
            mean_square = max(total / analogs, LEAST_SPREAD)
            stiffness = (USUAL_SPREAD / mean_square) ** rule.stretch / rule.length**2
            terms[STIFFNESS, 0, lane] = stiffness
            ridge = (rule.ridge + ROUNDING * total) * stiffness
            terms[RIDGE, 0, lane] = ridge + rule.caution * uncertainty[query]
            terms[STEEPNESS, 0, lane] = rule.sharpness / mean_square
        _fill(system, offsets, terms, rule.linear)
        _reduce(system, terms)
        _solve(system, terms)
        for lane in range(min(LANES, count - first)):
            uncertainty[first + lane] = terms[KRIGING_VARIANCE, 0, lane]
            variance[first + lane, 0] = terms[KRIGING_VARIANCE, 0, lane] * terms[SILL, 0, lane]
            for analog in range(analogs):
                weights[first + lane, analog] = system[analogs + ONES, analog, lane]
    return weights, variance


@subroutine
def _variogram(square: Any, linear: bool) -> Any:
    """One less the kernel, in a form that loses no digits near zero."""
    if linear:
        return multiply(square, 0.5)
    return divide(square, add(add(1.0, square), root(add(1.0, square))))


@subroutine
def _fill(system: Floats, offsets: Floats, terms: Floats, linear: bool) -> None:
    """The covariances of the increments. The row of ones arrives as square distances from the query."""
    ones, stiffness = len(offsets) + ONES, load(terms, STIFFNESS, 0)
    for row in range(len(offsets)):
        distance = load(system, ones, row)
        own = _variogram(multiply(distance, stiffness), linear)
        store(system, ones, row, own)
        for column in range(row):
            square = repeated(0.0)
            for axis in range(offsets.shape[1]):
                apart = subtract(load(offsets, row, axis), load(offsets, column, axis))
                square = add(square, multiply(apart, apart))
            between = _variogram(multiply(square, stiffness), linear)
            store(system, row, column, subtract(add(own, load(system, ones, column)), between))
        ridge = multiply(load(terms, RIDGE, 0), add(multiply(load(terms, STEEPNESS, 0), distance), 1.0))
        store(system, row, row, add(add(own, own), ridge))
    for row in range(len(offsets)):
        store(system, ones, row, repeated(1.0))


@subroutine
def _dot(rows: Floats, first: int, second: int, length: int) -> Any:
    total = repeated(0.0)
    for column in range(length):
        total = add(total, multiply(load(rows, first, column), load(rows, second, column)))
    return total


@subroutine
def _reduce(system: Floats, terms: Floats) -> None:
    """Cholesky's factor in place, with inverted pivots. The extra rows come out forward-substituted.

    Only rounding can take a pivot below the ridge. Such an analog repeats the others, and gets no weight.
    """
    least = multiply(load(terms, RIDGE, 0), 0.5)
    for column in range(system.shape[1]):
        rest = subtract(load(system, column, column), _dot(system, column, column, column))
        pivot = if_above(rest, least, divide(1.0, root(rest)))
        store(system, column, column, pivot)
        for row in range(column + 1, len(system)):
            rest = subtract(load(system, row, column), _dot(system, row, column, column))
            store(system, row, column, multiply(rest, pivot))


@subroutine
def _solve(system: Floats, terms: Floats) -> None:
    """Leave the weights in the row of ones, and the kriging variance and the outcomes' sill in `terms`."""
    analogs = system.shape[1]
    ones, outcomes = analogs + ONES, analogs + OUTCOMES
    uncertainty = divide(1.0, _dot(system, ones, ones, analogs))
    level, variance = multiply(_dot(system, outcomes, ones, analogs), uncertainty), repeated(0.0)
    for column in range(analogs):
        innovation = subtract(load(system, outcomes, column), multiply(level, load(system, ones, column)))
        variance = add(variance, multiply(innovation, innovation))
    store(terms, KRIGING_VARIANCE, 0, uncertainty)
    store(terms, SILL, 0, divide(variance, analogs))
    for row in range(analogs - 1, -1, -1):
        weight = multiply(load(system, ones, row), load(system, row, row))
        store(system, ones, row, multiply(weight, uncertainty))
        for column in range(row):
            taken = multiply(weight, load(system, row, column))
            store(system, ones, column, subtract(load(system, ones, column), taken))
