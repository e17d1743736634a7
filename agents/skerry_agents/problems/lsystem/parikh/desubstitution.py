"""Desubstitution: reads Parikh matrices off the series, where there are too many to guess.

If the series is tiled by the blocks of level j, the tiles spell the word of j rewritings earlier. That word
is in turn tiled by the right sides of the rules, which gives the rows of the matrix. It remains to match the
rows to the letters, so that j rewritings give the blocks their lengths. One rule may lie beyond the window:
those same equations then leave few rows for it.
"""

import math
from functools import cache
from itertools import combinations, permutations
from typing import Annotated, NamedTuple

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.lsystem.genome import LETTERS, Counts
from skerry_agents.problems.lsystem.parikh.candidates import ROOM, Candidates, Tried, offer
from skerry_agents.problems.lsystem.parikh.common_extensions import Extensions
from skerry_agents.problems.lsystem.parikh.length_test import Tiler, count_of, passes
from skerry_agents.problems.lsystem.parikh.priors import LONGEST_RULE, weighted_rows
from skerry_agents.problems.lsystem.parikh.tilings import Tiling, next_tiling, start_tiling
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.jit.structs import Int, Struct

SPELLED = 96  # tiles that are read as the earlier word
BAND = 1.4  # a call takes the tilings whose longest block is within this factor of its limit
HIGHEST, HIGHEST_UNSEEN = 6, 3  # level of the tiles; and if a rule is unseen
NONE = -1

# What the bounds are drawn from: ranges on a log scale, and choices.
LONGEST_TILES, TILE_RATIOS = (8, 128), (1.7, 12)  # the second, of the longest to the shortest
WORKS, WORD_WORKS = (3e6, 3e7), (5e4, 1e6)
SHORTEST_RULES, LONGEST_RULES = (1, 2, 2, 3, 3, 4), (8, 8, 12, 12, 16, 40)  # in letters
ONE_EMITS = 0.7  # the share of calls on a large alphabet that try one emitting letter only
UNEVEN = (1.6, 1.6, 2.0, 3.0)


class Alphabet(NamedTuple):
    longest_rule: int
    namings: Counts  # for each choice of emitting blocks: the block of each letter, and then how many emit
    matchings: Counts  # for each way to match them, the right side of each block
    rows: Counts  # by how many letters emit: all that a rule may have, in order of the points that they emit
    starts: Counts  # of those that emit each number of points


@cache
def alphabet_of(letters: int, most_emitting: int, longest_rule: int) -> Alphabet:
    blocks = range(letters)
    choices = (chosen for count in range(most_emitting) for chosen in combinations(blocks, count + 1))
    namings = [[*chosen, *sorted({*blocks} - {*chosen}), len(chosen)] for chosen in choices]
    rows = weighted_rows(letters, 1)[0]
    emitted = rows.view(np.uint8).reshape(len(rows), -1)[:, :letters].cumsum(axis=1).T
    rows, emitted = rows[emitted[-1] <= longest_rule], emitted[:, emitted[-1] <= longest_rule]
    starts = np.array([np.searchsorted(np.sort(points), np.arange(longest_rule + 2)) for points in emitted])
    in_order = np.ascontiguousarray(rows[emitted.argsort(kind="stable")])
    return Alphabet(longest_rule, np.array(namings), np.array(list(permutations(blocks))), in_order, starts)


class Bounds(NamedTuple):
    """The part of the search that one call makes. Narrow bounds are quick, and wide ones are sure."""

    first_tile: int  # its length, or 0 for any
    shortest_tile: int
    longest_tile: int
    shortest_rule: int
    uneven: float  # how much faster one block may grow than another; from level 2, the square of that
    work: int
    word_work: int  # of that, for one tiling of the series


def random_alphabet(letters: int, rng: np.random.Generator) -> Alphabet:
    emitting = 1 if letters > 3 and rng.random() < ONE_EMITS else letters
    return alphabet_of(letters, emitting, min(int(rng.choice(LONGEST_RULES)), LONGEST_RULE[letters]))


def random_bounds(letters: int, points: int, rng: np.random.Generator) -> Bounds:
    spans = np.log([LONGEST_TILES, TILE_RATIOS, WORKS, WORD_WORKS])
    longest, ratio, work, word_work = np.exp(rng.uniform(*spans.T)).tolist()
    longest = max(min(int(longest), points // 4), 2)
    shortest = max(int(longest / ratio), 2)
    return Bounds(
        first_tile=int(rng.integers(shortest, longest + 1)) if letters > 3 else 0,
        shortest_tile=shortest,
        longest_tile=longest,
        shortest_rule=int(rng.choice(SHORTEST_RULES)),
        uneven=float(rng.choice(UNEVEN)),
        work=int(work),
        word_work=int(word_work),
    )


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


@lean_kernel
def desubstitute(
    alphabet: Alphabet,
    bounds: Bounds,
    stop: Flag,
    series: Tiling,
    word: Tiling,
    equations: Equations,
    tiler: Tiler,
    extensions: Extensions,
    tried: Tried,
    candidates: Candidates,
) -> None:
    """Offer the matrices of all tilings within the bounds. The work is counted in `series.work`."""
    outlet = (tiler, extensions, tried, candidates)
    letters = equations.letters = alphabet.matchings.shape[1]
    start_tiling(series, len(extensions), letters, bounds.shortest_tile, bounds.longest_tile)
    limit = series.work + bounds.work
    while not stop[0] and next_tiling(series, extensions, bounds.first_tile, limit):
        if series.blocks < letters or not _is_telling(series, bounds.longest_tile):
            continue
        length = _spell(series, extensions, equations)
        start_tiling(word, length, letters, bounds.shortest_rule, alphabet.longest_rule)
        word.work = series.work
        while next_tiling(word, equations.extensions, 0, series.work + bounds.word_work):
            seen = _count_sides(series, word, equations)
            if seen < letters - 1:
                continue
            for matching in alphabet.matchings:
                word.work += 1
                if _match(series, equations, matching, seen, bounds.uneven):
                    for naming in alphabet.namings:
                        word.work += _solve(alphabet, naming, series, equations, outlet)
        series.work = word.work
        if candidates.count == ROOM:
            return


@subroutine
def _is_telling(series: Tiling, longest: int) -> bool:
    """Whether the longest block is in its band, and every block recurs: one that does not fits anywhere."""
    greatest = recurring = 0
    for tile in range(series.tiles - 1):
        block = series.block[tile]
        greatest = max(greatest, series.lengths[block])
        recurring |= (series.start[tile] > series.first[block]) << block
    series.work += series.tiles // 4
    return BAND * greatest >= longest and recurring + 1 == 1 << series.blocks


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
def _solve(
    alphabet: Alphabet,
    naming: Counts,
    series: Tiling,
    equations: Equations,
    outlet: tuple[Tiler, Extensions, Tried, Candidates],
) -> int:
    """Offer each matrix that meets the equations at some level, and return the work done."""
    tiler, extensions, tried, candidates = outlet
    lengths, unseen, letters = equations.lengths, equations.unseen, equations.letters
    emitting = naming[letters]
    candidates.examined += 1
    for letter in range(letters):
        lengths[0, naming[letter]] = letter < emitting
    _rewrite(equations, 1)
    starts = alphabet.starts[emitting - 1]
    work, least = 0, lengths[1, max(unseen, 0)]
    for emitted in range(least, least + 1 if unseen == NONE else alphabet.longest_rule + 1):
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
                        offer(candidates, rows, letters, emitting, tried)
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
