"""Given the letters, a series is linear in the net count of signs in each gap between them."""

from typing import Annotated

import numpy as np

from skerry_agents.problems.lsystem.genome import (
    AXIOM,
    LETTERS,
    LEVELS,
    WORDS,
    Counts,
    Genome,
    measure_blocks,
    take_census,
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

    sharp: Bool  # no noise: regress moves on moves, which keeps the sums small
    floor: Real  # a variance below this is as good as none
    gaps: Int
    rows: Int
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
def set_up(regression: Regression, skeleton: Genome, values: Floats) -> bool:
    """Form the normal equations of a skeleton, which has no signs, unless it is too large or too short."""
    regression.gaps = 0
    for word in range(WORDS):
        regression.first_gap[word] = regression.gaps
        if word < skeleton.letters or word == AXIOM:
            regression.gaps += skeleton.lengths[word] + 1
    if regression.gaps > MAX_GAPS:
        return False
    _count_unseen(regression, skeleton)
    if not _walk(regression, skeleton, values):
        return False
    for column in range(regression.gaps + 1):
        _remove_level(regression.columns[column], regression.rows, regression.sharp)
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
        for column in range(gaps + 1):
            reduced[row, column] = regression.products[row, column]
    for pivot in range(gaps):
        if reduced[pivot, pivot] > DEPENDENT * regression.products[pivot, pivot] + 1e-9:
            for row in range(pivot + 1, gaps + 1):
                factor = reduced[pivot, row] / reduced[pivot, pivot]
                for column in range(row, gaps + 1):
                    reduced[row, column] -= factor * reduced[pivot, column]
    return variance_of(regression, reduced[gaps, gaps])


@subroutine
def variance_of(regression: Regression, squares: float) -> float:
    """The variance that a residual sum of squares stands for."""
    squares -= CANCELLATION * regression.products[regression.gaps, regression.gaps]
    return max(squares / max(regression.rows, 1) / (2 if regression.sharp else 1), regression.floor)


@subroutine
def _count_unseen(regression: Regression, skeleton: Genome) -> None:
    take_census(skeleton, regression.counts)
    for level in range(skeleton.depth + 1):
        measure_blocks(regression.counts, skeleton.emitting, level, regression.blocks)
        for letter in range(skeleton.letters):
            if regression.blocks[level, letter]:
                continue
            for gap in range(regression.gaps):
                passes = 0.0
                if level:
                    passes += 0 <= gap - regression.first_gap[letter] <= skeleton.lengths[letter]
                    for child in range(skeleton.letters):
                        if regression.counts[letter, child]:
                            passes += (
                                regression.counts[letter, child] * regression.unseen[level - 1, child, gap]
                            )
                regression.unseen[level, letter, gap] = passes


@subroutine
def _walk(regression: Regression, skeleton: Genome, values: Floats) -> bool:
    """Write a row for each known point: how often each gap was passed since the first point."""
    gaps, passed = regression.gaps, regression.passed
    level, point, regression.rows = skeleton.depth, 0, 0
    regression.open_word[level], regression.open_place[level] = AXIOM, 0
    while point < len(values):
        word, place = regression.open_word[level], regression.open_place[level]
        passed[regression.first_gap[word] + place] += 1
        if place == skeleton.lengths[word]:
            level += 1
            if level > skeleton.depth:
                return False
            continue
        regression.open_place[level] += 1
        letter = skeleton.words[word, place]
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
