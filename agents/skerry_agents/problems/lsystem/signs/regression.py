"""Least squares: given the letters, a series is linear in the net signs of each gap between them."""

from typing import Annotated

import numpy as np

from skerry_agents.problems.lsystem.genome import (
    AXIOM,
    LETTERS,
    LEVELS,
    WORDS,
    Counts,
    Genome,
    count_letters,
    measure_blocks,
)
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Bool, Int, Real, Struct
from skerry_shared.record import Floats

MAX_GAPS = 96
MAX_ROWS = 4096
DEPENDENT = 1e-11  # a column that others explain to this share of itself adds nothing
CANCELLATION = 1e-12  # the share of a sum of squares that is lost in subtracting from it


class Regression(Struct):
    """The column after the last gap's holds the series."""

    noise_free: Bool  # if so, regress moves on moves, which keeps the sums small
    floor: Real  # a variance below this is as good as none
    period: Real  # of a series of angles, or 0
    gaps: Int
    rows: Int
    order: Annotated[Counts, np.int64, (MAX_GAPS + 1,)]  # of the pivots
    first_gap: Annotated[Counts, np.int64, (WORDS,)]
    counts: Annotated[Counts, np.int64, (WORDS, LETTERS)]
    blocks: Annotated[Counts, np.int64, (LEVELS, LETTERS)]
    open_word: Annotated[Counts, np.int64, (LEVELS,)]
    open_place: Annotated[Counts, np.int64, (LEVELS,)]
    passed: Annotated[Floats, np.float64, (MAX_GAPS,)]  # how often the walk has passed each gap
    unseen: Annotated[Floats, np.float64, (LEVELS, LETTERS, MAX_GAPS)]  # the same within blocks of no points
    columns: Annotated[Floats, np.float64, (MAX_GAPS + 1, MAX_ROWS + 8)]  # off a power of two, for the cache
    products: Annotated[Floats, np.float64, (MAX_GAPS + 1, MAX_GAPS + 1)]
    reduced: Annotated[Floats, np.float64, (MAX_GAPS + 1, MAX_GAPS + 1)]


@subroutine
def set_up(regression: Regression, unsigned: Genome, values: Floats) -> bool:
    """Form the normal equations of rules that have no signs, unless too large or too short."""
    regression.gaps = 0
    for word in range(WORDS):
        regression.first_gap[word] = regression.gaps
        if word < unsigned.letters or word == AXIOM:
            regression.gaps += unsigned.lengths[word] + 1
    if regression.gaps > MAX_GAPS:
        return False
    _count_unseen(regression, unsigned)
    if not _walk(regression, unsigned, values):
        return False
    for column in range(regression.gaps + 1):
        _remove_level(regression.columns[column], regression.rows, regression.noise_free)
    if regression.noise_free and regression.period:
        _unwrap(regression)
    for column in range(regression.gaps + 1):
        for other in range(column + 1):
            product = 0.0
            for row in range(regression.rows):
                product += regression.columns[column, row] * regression.columns[other, row]
            regression.products[column, other] = regression.products[other, column] = product
    return True


@subroutine
def least_variance(regression: Regression) -> float:
    """The variance of the residuals if signs could come in fractions."""
    gaps, reduced = regression.gaps, regression.reduced
    for row in range(gaps + 1):
        regression.order[row] = row
        for column in range(gaps + 1):
            reduced[row, column] = regression.products[row, column]
    for pivot in range(gaps):
        if reduced[pivot, pivot] > DEPENDENT * regression.products[pivot, pivot] + 1e-9:
            eliminate(reduced, regression.order, pivot, gaps + 1)
    return variance_of(regression, reduced[gaps, gaps])


@subroutine
def eliminate(matrix: Floats, order: Counts, rank: int, size: int) -> None:
    """One step of Gaussian elimination on a symmetric matrix, whose pivots are taken in `order`."""
    pivot = order[rank]
    for later in range(rank + 1, size):
        factor = matrix[pivot, order[later]] / matrix[pivot, pivot]
        for column in range(size):
            matrix[order[later], column] -= factor * matrix[pivot, column]


@subroutine
def variance_of(regression: Regression, squares: float) -> float:
    """The variance that a residual sum of squares stands for."""
    squares -= CANCELLATION * regression.products[regression.gaps, regression.gaps]
    return max(squares / max(regression.rows, 1) / (2 if regression.noise_free else 1), regression.floor)


@subroutine
def _count_unseen(regression: Regression, unsigned: Genome) -> None:
    count_letters(unsigned, regression.counts)
    for level in range(unsigned.depth + 1):
        measure_blocks(regression.counts, unsigned.emitting, level, regression.blocks)
        for letter in range(unsigned.letters):
            if regression.blocks[level, letter]:
                continue
            for gap in range(regression.gaps):
                passes = 0.0
                if level:
                    passes += 0 <= gap - regression.first_gap[letter] <= unsigned.lengths[letter]
                    for child in range(unsigned.letters):
                        if regression.counts[letter, child]:
                            passes += (
                                regression.counts[letter, child] * regression.unseen[level - 1, child, gap]
                            )
                regression.unseen[level, letter, gap] = passes


@subroutine
def _walk(regression: Regression, unsigned: Genome, values: Floats) -> bool:
    """Write a row for each known point: how often each gap was passed since the first point."""
    gaps, passed = regression.gaps, regression.passed
    level, point, regression.rows = unsigned.depth, 0, 0
    regression.open_word[level], regression.open_place[level] = AXIOM, 0
    while point < len(values):
        word, place = regression.open_word[level], regression.open_place[level]
        passed[regression.first_gap[word] + place] += 1
        if place == unsigned.lengths[word]:
            level += 1
            if level > unsigned.depth:
                return False
            continue
        regression.open_place[level] += 1
        letter = unsigned.words[word, place]
        if not regression.blocks[level, letter]:
            for gap in range(gaps if level else 0):
                passed[gap] += regression.unseen[level, letter, gap]
        elif level:
            level -= 1
            regression.open_word[level], regression.open_place[level] = letter, 0
        else:
            for gap in range(0 if point else gaps):
                passed[gap] = 0
            if values[point] == values[point]:
                for gap in range(gaps):
                    regression.columns[gap, regression.rows] = passed[gap]
                regression.columns[gaps, regression.rows] = values[point]
                regression.rows += 1
            point += 1
    return True


@subroutine
def _unwrap(regression: Regression) -> None:
    """Phase unwrapping: give each turn the whole periods that the turns before it imply, where they do."""
    gaps, basis, pivots, rank = regression.gaps, regression.reduced, regression.order, 0
    for row in range(regression.rows):
        rest = basis[rank]
        for column in range(gaps + 1):
            rest[column] = regression.columns[column, row]
        for earlier in range(rank):
            factor = rest[pivots[earlier]] / basis[earlier, pivots[earlier]]
            for column in range(gaps + 1 if factor else 0):
                rest[column] -= factor * basis[earlier, column]
        pivot = 0
        for column in range(gaps):
            pivot = column if abs(rest[column]) > abs(rest[pivot]) else pivot
        if abs(rest[pivot]) > 1e-6:
            pivots[rank] = pivot
            rank += 1
        else:
            regression.columns[gaps, row] -= regression.period * np.rint(rest[gaps] / regression.period)


@subroutine
def _remove_level(column: Floats, rows: int, by_differences: bool) -> None:
    if by_differences:
        for row in range(rows):
            column[row] = column[row + 1] - column[row] if row + 1 < rows else 0.0
        return
    total = 0.0
    for row in range(rows):
        total += column[row]
    for row in range(rows):
        column[row] -= total / rows
