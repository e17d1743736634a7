"""Refutes a census by the lengths of its blocks alone. This is the search's innermost loop.

A census says how many of each letter every rule holds. That fixes the length of every block at every level,
so that most are refuted in nanoseconds, before any order or sign is tried.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.lsystem.census.echoes import MAX_WINDOW, MOST_FILLER, Echoes, Tiler, can_tile
from skerry_agents.problems.lsystem.genome import LETTERS, Counts
from skerry_shared.jit.decorators import subroutine

DEEPEST = 32
OUTLINE_LEVEL = 2  # an outline is the lengths of the blocks up to this level
REFUTED, OUTLINED, PASSED = range(3)
VERDICT_BITS = 21
TRIED_BITS = 20
SCRAMBLED = np.random.default_rng(0).integers(1 << 52, size=MAX_WINDOW + 1)  # sums of these are hashes

PerLetter: TypeAlias = tuple[int, int, int, int, int]
"""A tuple stays in registers, where an array would not. The census of a rule is a byte for each letter."""


class Sieve(NamedTuple):
    """A window of the series, and what has been learnt of it. Threads share it: each entry is one word."""

    echoes: Echoes
    verdicts: NDArray[np.uint32]  # by the hash of a set of lengths: its fingerprint, and whether it tiles
    tried: Counts  # hashes of censuses and outlines


@subroutine
def sift(rules: PerLetter, emitting: int, ruleless: bool, bold: bool, sieve: Sieve, tiler: Tiler) -> int:
    """PASSED if the blocks tile the window at every level, OUTLINED if they do at the outline's, or REFUTED.

    Blocks of a single point fit anywhere, so they tell little, and take long to refute. They are given up
    at the outline's level unless `bold`, and at the last unless the first letter is `ruleless`.
    """
    lengths = (1, int(emitting > 1), int(emitting > 2), int(emitting > 3), int(emitting > 4))
    outcome = REFUTED
    for level in range(1, DEEPEST + 1):
        lengths, before = _rewritten(rules, lengths), lengths
        longest, singles = max(lengths), _has_singles(lengths)
        if 2 * longest > len(sieve.echoes):
            return PASSED if ruleless or not singles else REFUTED
        if lengths == before or (singles and level == OUTLINE_LEVEL and not bold):
            break
        # Among the long blocks of two more letters, a run of single points is taken to be short.
        if not singles or (ruleless and rules[2] and longest > 2 * MOST_FILLER):
            key = _hash(lengths)
            slot, fingerprint = key % (1 << VERDICT_BITS), key >> VERDICT_BITS & (1 << 31) - 1
            verdict = int(np.int64(sieve.verdicts[slot]))
            if verdict >> 1 != fingerprint:
                for letter in range(LETTERS):
                    tiler.lengths[letter] = lengths[letter]
                verdict = sieve.verdicts[slot] = 2 * fingerprint + can_tile(tiler, singles, sieve.echoes)
            if not verdict & 1:
                break
            if level == OUTLINE_LEVEL and not singles:
                outcome = OUTLINED
    return outcome


@subroutine
def count_of(rule: int, letter: int) -> int:
    return rule >> 8 * letter & 0xFF


@subroutine
def points_from(rule: int, lengths: PerLetter) -> int:
    points = 0
    for letter in range(LETTERS):
        points += count_of(rule, letter) * lengths[letter]
    return points


@subroutine
def was_tried(tried: Counts, key: int) -> bool:
    return bool(tried[key % (1 << TRIED_BITS)] == key)


@subroutine
def mark_tried(tried: Counts, key: int) -> None:
    tried[key % (1 << TRIED_BITS)] = key


@subroutine
def _rewritten(rules: PerLetter, lengths: PerLetter) -> PerLetter:
    return (
        points_from(rules[0], lengths),
        points_from(rules[1], lengths),
        points_from(rules[2], lengths),
        points_from(rules[3], lengths),
        points_from(rules[4], lengths),
    )


@subroutine
def _has_singles(lengths: PerLetter) -> bool:
    singles = False
    for letter in range(LETTERS):
        singles |= lengths[letter] == 1
    return singles


@subroutine
def _hash(lengths: PerLetter) -> int:
    """The same in any order, as tiling is."""
    key = 0
    for letter in range(LETTERS):
        key += SCRAMBLED[lengths[letter]]
    return key
