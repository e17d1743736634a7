"""Backtracking: puts the letters of a Parikh matrix in every order that the common extensions allow."""

from typing import Annotated

import numpy as np

from skerry_agents.problems.lsystem.genome import (
    AXIOM,
    COUNTLESS,
    LETTERS,
    LEVELS,
    WIDTH,
    WORDS,
    Counts,
    Genome,
)
from skerry_agents.problems.lsystem.parikh.common_extensions import Extensions
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Int, Struct

CONFLICT, COMPLETE = -1, -2  # otherwise a review names the word whose next letter is wanted


class Ordering(Struct):
    """A backtracking search, in which a letter is placed only once the series shows where it falls."""

    letters: Int
    depth: Int
    ample: Int  # points, past which a word need not go
    work: Int
    decisions: Int
    blocks: Annotated[Counts, np.int64, (LEVELS, LETTERS)]
    spare: Annotated[Counts, np.int64, (WORDS, LETTERS)]  # the letters that each word has still to place
    wanting: Annotated[Counts, np.int64, (WORDS,)]  # and how many that is
    placed: Annotated[Counts, np.int64, (WORDS,)]
    words: Annotated[Counts, np.int64, (WORDS, WIDTH)]
    trail: Annotated[Counts, np.int64, (WORDS * WIDTH,)]  # the word that each decision added to
    firsts: Annotated[Counts, np.int64, (LEVELS + 1, WORDS)]  # where each block first stands


@subroutine
def begin(ordering: Ordering, counts: Counts, depth: int, longest_axiom: int) -> None:
    """Start on the matrix `counts`, whose `letters` and `blocks` the ordering already has."""
    ordering.depth, ordering.decisions = depth, 0
    for word in range(WORDS):
        ordering.placed[word] = ordering.wanting[word] = 0
        for letter in range(LETTERS):
            ordering.spare[word, letter] = counts[word, letter]
            ordering.wanting[word] += counts[word, letter]
    ordering.wanting[AXIOM] = longest_axiom
    for letter in range(LETTERS):
        ordering.spare[AXIOM, letter] = longest_axiom if ordering.blocks[depth, letter] else 0


@subroutine
def next_order(ordering: Ordering, extensions: Extensions, work_limit: int) -> bool:
    """Move on to the next order under which all blocks of a letter run parallel, if there is one."""
    wanted = CONFLICT if ordering.decisions else AXIOM
    while ordering.work < work_limit:
        letter = 0
        while wanted < 0 or not _place(ordering, wanted, letter):
            if not ordering.decisions:
                return False
            wanted = ordering.trail[ordering.decisions - 1]
            letter = _take_back(ordering, wanted) + 1
        wanted = CONFLICT if _is_needlessly_deep(ordering) else _review(ordering, extensions)
        if wanted == COMPLETE:
            return True
    return False


@subroutine
def write_order(ordering: Ordering, emitting: int, unsigned: Genome) -> None:
    """The rules as placed. Letters that the window never reaches follow in any order."""
    unsigned.letters, unsigned.emitting, unsigned.depth = ordering.letters, emitting, ordering.depth
    for word in range(WORDS):
        length = ordering.placed[word]
        for place in range(length):
            unsigned.words[word, place] = ordering.words[word, place]
        for letter in range(0 if word == AXIOM else LETTERS):
            for _ in range(ordering.spare[word, letter]):
                unsigned.words[word, length] = letter
                length += 1
        unsigned.lengths[word] = length


@subroutine
def _place(ordering: Ordering, word: int, lowest: int) -> bool:
    """Add to the word the first spare letter from `lowest` on, if it has one."""
    for letter in range(lowest, ordering.letters):
        if ordering.spare[word, letter]:
            ordering.words[word, ordering.placed[word]] = letter
            ordering.trail[ordering.decisions] = word
            _move(ordering, word, letter, 1)
            return True
    return False


@subroutine
def _take_back(ordering: Ordering, word: int) -> int:
    letter = int(ordering.words[word, ordering.placed[word] - 1])
    _move(ordering, word, letter, -1)
    return letter


@subroutine
def _move(ordering: Ordering, word: int, letter: int, count: int) -> None:
    ordering.spare[word, letter] -= count
    ordering.wanting[word] -= count
    ordering.placed[word] += count
    ordering.decisions += count


@subroutine
def _is_needlessly_deep(ordering: Ordering) -> bool:
    """Whether the first letter would give ample points in the same way at a lesser depth."""
    root = ordering.words[AXIOM, 0]
    if ordering.blocks[ordering.depth - 1, root] >= ordering.ample:
        for place in range(ordering.placed[root]):
            length = ordering.blocks[ordering.depth - 1, ordering.words[root, place]]
            if length:
                return bool(length >= ordering.ample)
    return False


@subroutine
def _review(ordering: Ordering, extensions: Extensions) -> int:
    """Check what is placed, from the axiom down. Only the first block of each letter need be opened."""
    points, wanted = len(extensions), COMPLETE
    for word in range(WORDS):
        ordering.firsts[ordering.depth + 1, word] = 0 if word == AXIOM else COUNTLESS
    for level in range(ordering.depth, -1, -1):
        for word in range(WORDS):
            ordering.firsts[level, word] = COUNTLESS
        opened = False
        for word in range(WORDS):
            if ordering.firsts[level + 1, word] < points:
                opened = True
                end = _lay_blocks(ordering, word, level, extensions)
                if end == CONFLICT or (word == AXIOM and end < points and not ordering.wanting[word]):
                    return CONFLICT
                if wanted == COMPLETE and end < points and ordering.wanting[word]:
                    wanted = word
        if not opened:
            break
    return wanted


@subroutine
def _lay_blocks(ordering: Ordering, word: int, level: int, extensions: Extensions) -> int:
    """Lay the word's letters as blocks of `level`. Return where they end, or CONFLICT."""
    points, start = len(extensions), int(ordering.firsts[level + 1, word])
    ordering.work += 2 + ordering.placed[word]
    for place in range(ordering.placed[word]):
        letter = ordering.words[word, place]
        length, first = ordering.blocks[level, letter], ordering.firsts[level, letter]
        if length and start < points:
            if first < points and extensions[min(first, start), max(first, start)] < min(length, points):
                return CONFLICT
            ordering.firsts[level, letter] = min(first, start)
        start += length
    return start
