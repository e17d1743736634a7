"""Desubstitution: reads Parikh matrices off the series, where there are too many to guess.

If the series is tiled by the blocks of level j, the tiles spell the word of j rewritings earlier. That word
is in turn tiled by the right sides of the rules, which gives the rows of the matrix. It remains to match the
rows to the letters, so that j rewritings give the blocks their lengths. One rule may lie beyond the window:
those same equations then leave few rows for it.

The search is cut into boxes, which give each block a band of lengths. No tiling is in two of them.
"""

import math
from functools import cache
from itertools import combinations, permutations
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.lsystem.genome import LETTERS, Counts
from skerry_agents.problems.lsystem.parikh.candidates import ENOUGH, ROOM, Candidates, offer
from skerry_agents.problems.lsystem.parikh.common_extensions import Extensions
from skerry_agents.problems.lsystem.parikh.cursor import Cursor, next_run
from skerry_agents.problems.lsystem.parikh.length_test import Tiler, count_of, passes
from skerry_agents.problems.lsystem.parikh.priors import all_rows, packed
from skerry_agents.problems.lsystem.parikh.tilings import Tiling, next_tiling, start_tiling
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.jit.structs import Int, Struct

SPELLED = 96  # tiles that are read as the earlier word
HIGHEST, HIGHEST_UNSEEN = 6, 3  # level of the tiles; and if a rule is unseen
NONE = -1

BANDS = np.array([2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128, 181])  # where each begins
USED_BANDS = {3: 13, 4: 13, 5: 10}  # by the size of the alphabet
SCATTER = 0.35  # of the logs of the blocks' lengths about their mean
LEAST_VOLUME, MOST_VOLUME = 300, 3_000_000  # sets of lengths in a box; a smaller one is no quicker
AMBIGUITY = 2.3  # the log of the work that a block of one move adds, as it fits in many places
LENGTHS_WORK, BOX_TILINGS = 4, 5  # a box gets that for each set of lengths, and so many times `word_work`
STEP_WORK = 3  # the cursor's work for each of a tiling's
AMPLE_RULE = 4  # letters

Outlet: TypeAlias = tuple[Tiler, Extensions, Candidates]


class Reading(NamedTuple):
    """The systems that are looked for."""

    letters: int
    most_emitting: int
    shortest_rule: int
    longest_rule: int
    uneven: float  # how much faster one block may grow than another; from level 2, the square of that
    word_work: int  # for one tiling of the series


class Alphabet(NamedTuple):
    boxes: NDArray[np.int8]  # the band of each block; those that promise the most for their work come first
    namings: Counts  # for each choice of emitting blocks: the block of each letter, and then how many emit
    matchings: Counts  # for each way to match them, the right side of each block
    rows: Counts  # by how many letters emit: all that a rule may have, in order of the points that they emit
    starts: Counts  # of those that emit each number of points


@cache
def alphabet_of(reading: Reading) -> Alphabet:
    blocks, rows = range(reading.letters), all_rows(reading.letters)
    choices = (chosen for count in range(reading.most_emitting) for chosen in combinations(blocks, count + 1))
    namings = [[*chosen, *sorted({*blocks} - {*chosen}), len(chosen)] for chosen in choices]
    rows = rows[rows.sum(axis=1) <= reading.longest_rule]
    emitted, counts = rows.cumsum(axis=1).T, np.arange(reading.longest_rule + 2)
    return Alphabet(
        _boxes(reading.letters),
        np.array(namings),
        np.array(list(permutations(blocks))),
        np.ascontiguousarray(packed(rows)[emitted.argsort(kind="stable")]),
        np.array([np.searchsorted(np.sort(points), counts) for points in emitted]),
    )


@cache
def _boxes(letters: int) -> NDArray[np.int8]:
    bands = np.indices((USED_BANDS[letters],) * letters, np.int8).reshape(letters, -1)
    middles = (BANDS[:-1] + BANDS[1:] - 1) / 2
    volumes, logs = np.diff(BANDS)[bands].prod(axis=0), np.log(middles)[bands]
    work = np.log(volumes + LEAST_VOLUME) + (AMBIGUITY / (middles - 1))[bands].sum(axis=0)
    surprise = np.abs(logs - logs.mean(axis=0)).sum(axis=0) / SCATTER
    order = np.round(work + surprise, 3).astype(np.float32).argsort(kind="stable")
    return np.ascontiguousarray(bands.T[order[volumes[order] <= MOST_VOLUME]])


class Equations(Struct):
    """`lengths[level + 1]` must be `matrix` times `lengths[level]`, and end in the lengths of the tiles."""

    letters: Int
    unseen: Int  # the block whose row is unknown, or NONE
    extensions: Annotated[Extensions, np.int16, (SPELLED, SPELLED)]  # of the earlier word
    sides: Annotated[Counts, np.int64, (LETTERS, LETTERS)]  # how often each block stands in each right side
    points: Annotated[Counts, np.int64, (LETTERS,)]  # that each right side spans
    highest: Int  # level that the tiles may be of
    matrix: Annotated[Counts, np.int64, (LETTERS, LETTERS)]
    lengths: Annotated[Counts, np.int64, (HIGHEST + 1, LETTERS)]
    rows: Annotated[Counts, np.int64, (LETTERS,)]
    rank: Int  # of the box


@lean_kernel
def desubstitute(
    reading: Reading,
    alphabet: Alphabet,
    cursor: Cursor,
    stop: Flag,
    series: Tiling,
    word: Tiling,
    equations: Equations,
    tiler: Tiler,
    extensions: Extensions,
    candidates: Candidates,
) -> None:
    """Offer the matrices of all tilings in each box, from the cursor on, until its work is done."""
    outlet, letters, size = (tiler, extensions, candidates), reading.letters, len(alphabet.boxes)
    equations.letters = letters
    while cursor.work < cursor.work_limit and candidates.count < ENOUGH and not stop[0]:
        next_run(cursor, size, size)
        if cursor.rank >= size:
            return
        volume, equations.rank, series.work = 1, cursor.rank, 0
        for block in range(letters):
            band = alphabet.boxes[cursor.rank, block]
            series.shortest[block] = BANDS[band]
            series.longest[block] = min(BANDS[band + 1] - 1, len(extensions) // 4)
            volume *= max(series.longest[block] - series.shortest[block] + 1, 0)
        start_tiling(series, len(extensions), letters)
        limit = LENGTHS_WORK * volume + BOX_TILINGS * reading.word_work if volume else 0
        while not stop[0] and candidates.count < ROOM and next_tiling(series, extensions, limit):
            if series.blocks == letters and _all_recur(series):
                _read_word(reading, alphabet, series, word, equations, outlet)
        cursor.work += STEP_WORK * series.work
        cursor.rank += not stop[0]


@subroutine
def _read_word(
    reading: Reading, alphabet: Alphabet, series: Tiling, word: Tiling, equations: Equations, outlet: Outlet
) -> None:
    """Tile the word that the series' tiles spell, in every way, and solve for the matrices.

    Short sides fit in countless ways. So they are let in by stages, and cannot take the work of longer ones.
    """
    length, shortest = _spell(series, outlet[1], equations), AMPLE_RULE
    while shortest >= reading.shortest_rule:
        start_tiling(word, length, reading.letters)
        for side in range(reading.letters):
            word.shortest[side], word.longest[side] = shortest, reading.longest_rule
        word.work = series.work
        while next_tiling(word, equations.extensions, series.work + reading.word_work):
            if shortest == AMPLE_RULE or _shortest_block(word) < 2 * shortest:
                _solve_all(reading, alphabet, series, word, equations, outlet)
        series.work, shortest = word.work, shortest // 2


@subroutine
def _solve_all(
    reading: Reading, alphabet: Alphabet, series: Tiling, word: Tiling, equations: Equations, outlet: Outlet
) -> None:
    """For each way to match the sides to the blocks, and each choice of emitting ones."""
    seen = _count_sides(series, word, equations)
    if seen < reading.letters - 1:
        return
    for matching in alphabet.matchings:
        word.work += 1
        if _match(series, equations, matching, seen, reading.uneven):
            for naming in alphabet.namings:
                word.work += _solve(alphabet, naming, series, equations, outlet)


@subroutine
def _shortest_block(tiling: Tiling) -> int:
    shortest = tiling.points
    for block in range(tiling.blocks):
        shortest = min(shortest, tiling.lengths[block])
    return shortest


@subroutine
def _all_recur(series: Tiling) -> bool:
    """A block that does not recur fits anywhere."""
    recurring = 0
    for tile in range(series.tiles - 1):
        block = series.block[tile]
        recurring |= (series.start[tile] > series.first[block]) << block
    series.work += series.tiles // 4
    return recurring + 1 == 1 << series.blocks


@subroutine
def _spell(series: Tiling, extensions: Extensions, equations: Equations) -> int:
    """Take the whole tiles as a word: work out its common extensions, and return its length.

    Within a rule the signs between the tiles recur too.
    """
    length = min(series.tiles - 1, SPELLED)
    for earlier in range(length - 1, -1, -1):
        for later in range(earlier + 1, length):
            block, run = series.block[later], 0
            if series.block[earlier] == block:
                joined = extensions[series.start[earlier], series.start[later]] > series.lengths[block]
                goes_on = joined and later + 1 < length
                run = 1 + equations.extensions[earlier + 1, later + 1] if goes_on else 1
            equations.extensions[earlier, later] = run
    series.work += length * length // 8
    return length


@subroutine
def _count_sides(series: Tiling, word: Tiling, equations: Equations) -> int:
    """Count the blocks in each right side, and return how many sides are whole. The last may be cut."""
    seen = 0
    for side in range(equations.letters):
        for block in range(equations.letters):
            equations.sides[side, block] = 0
        equations.points[side] = 0
        if side < word.blocks:
            first, end = word.first[side], word.first[side] + word.lengths[side]
            for place in range(first, end):
                equations.sides[side, series.block[place]] += 1
            equations.points[side] = series.start[end] - series.start[first]
            seen += end < word.points
    return seen


@subroutine
def _match(series: Tiling, equations: Equations, matching: Counts, seen: int, uneven: float) -> bool:
    """Set the matrix, unless the blocks would grow too unevenly. An unseen rule has the part seen."""
    slowest, fastest, equations.unseen = math.inf, 0.0, NONE
    for block in range(equations.letters):
        growth = equations.points[matching[block]] / series.lengths[block]
        fastest = max(fastest, growth)
        if matching[block] < seen:
            slowest = min(slowest, growth)
        else:
            equations.unseen = block
    if fastest > uneven**2 * slowest:
        return False
    equations.highest = HIGHEST if equations.unseen == NONE else HIGHEST_UNSEEN
    if fastest > uneven * slowest:
        equations.highest = 2
    for block in range(equations.letters):
        for other in range(equations.letters):
            equations.matrix[block, other] = equations.sides[matching[block], other]
    return True


@subroutine
def _solve(alphabet: Alphabet, naming: Counts, series: Tiling, equations: Equations, outlet: Outlet) -> int:
    """Offer each matrix that meets the equations at some level, and return the work done."""
    tiler, extensions, candidates = outlet
    lengths, unseen, letters = equations.lengths, equations.unseen, equations.letters
    emitting = naming[letters]
    candidates.examined += 1
    for letter in range(letters):
        lengths[0, naming[letter]] = letter < emitting
    _rewrite(equations, 1)
    starts = alphabet.starts[emitting - 1]
    work, least = 0, lengths[1, max(unseen, 0)]
    for emitted in range(least, least + 1 if unseen == NONE else len(starts) - 1):
        lengths[1, max(unseen, 0)] = emitted
        for level in range(2, equations.highest + 1):
            work += 2
            if level > 2 and unseen != NONE:
                _infer_unseen_length(equations, level - 1, series.lengths)
            _rewrite(equations, level)
            excess = _excess(equations, level, series.lengths)
            if excess > 0 and level == 2:  # and more emitted points would only add to it
                return work
            if excess > 0 and unseen == NONE:
                break
            if excess:
                continue
            first, last = (0, 1) if unseen == NONE else (starts[emitted], starts[emitted + 1])
            work += (last - first) // 2
            for row in alphabet.rows[emitting - 1, first:last]:
                if _name_rows(equations, naming, level, row, series.lengths):
                    named = equations.rows
                    rows = (named[0], named[1], named[2], named[3], named[4])
                    work += 10
                    if passes(rows, emitting, False, tiler, extensions):
                        offer(candidates, rows, letters, emitting, equations.rank)
    return work


@subroutine
def _rewrite(equations: Equations, level: int) -> None:
    for block in range(equations.letters):
        points = 0
        for other in range(equations.letters):
            points += equations.matrix[block, other] * equations.lengths[level - 1, other]
        equations.lengths[level, block] = points


@subroutine
def _infer_unseen_length(equations: Equations, level: int, tiles: Counts) -> None:
    """Solve for the unseen block's length at `level`, from the first rule that holds it."""
    unseen = equations.unseen
    for block in range(equations.letters):
        if block != unseen and equations.matrix[block, unseen]:
            missing = tiles[block]
            for other in range(equations.letters):
                missing -= equations.matrix[block, other] * equations.lengths[level, other]
            equations.lengths[level, unseen] += max(missing // equations.matrix[block, unseen], 0)
            return


@subroutine
def _excess(equations: Equations, level: int, tiles: Counts) -> int:
    """1 if some block is longer than its tile, or else -1 if one with a known rule is shorter, or else 0."""
    shortfall = 0
    for block in range(equations.letters):
        if equations.lengths[level, block] > tiles[block]:
            return 1
        if equations.lengths[level, block] < tiles[block] and block != equations.unseen:
            shortfall = -1
    return shortfall


@subroutine
def _name_rows(equations: Equations, naming: Counts, level: int, row: int, tiles: Counts) -> bool:
    """Set the rows in the order of `naming`, with `row` for the unseen rule, if it meets the equations."""
    letters, unseen = equations.letters, equations.unseen
    for below in range(1, level if unseen != NONE else 0):
        points = 0
        for block in range(letters):
            points += count_of(row, block) * equations.lengths[below, naming[block]]
        if points != (tiles[unseen] if below + 1 == level else equations.lengths[below + 1, unseen]):
            return False
    for rule in range(LETTERS):
        equations.rows[rule] = 0
        for letter in range(letters if rule < letters else 0):
            count = equations.matrix[naming[rule], naming[letter]]
            if naming[rule] == unseen:
                count, seen = count_of(row, letter), count
                if count < seen:
                    return False
            equations.rows[rule] += count << 8 * letter
    return True
