"""Puts the letters of a census in every order that the echoes of the series allow."""

from typing import Annotated

import numpy as np

from skerry_agents.problems.lsystem.census.echoes import Echoes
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
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Int, Struct

CONFLICT, COMPLETE = -1, -2  # otherwise a review names the word whose next letter is wanted


class Plan(Struct):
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
def begin(plan: Plan, counts: Counts, depth: int, longest_axiom: int) -> None:
    """Start on the census `counts`, whose `letters` and `blocks` the plan already has."""
    plan.depth, plan.decisions = depth, 0
    for word in range(WORDS):
        plan.placed[word] = plan.wanting[word] = 0
        for letter in range(LETTERS):
            plan.spare[word, letter] = counts[word, letter]
            plan.wanting[word] += counts[word, letter]
    plan.wanting[AXIOM] = longest_axiom
    for letter in range(LETTERS):
        plan.spare[AXIOM, letter] = longest_axiom if plan.blocks[depth, letter] else 0


@subroutine
def next_order(plan: Plan, echoes: Echoes, work_limit: int) -> bool:
    """Move on to the next order under which all blocks of a letter run parallel, if there is one."""
    wanted = CONFLICT if plan.decisions else AXIOM
    while plan.work < work_limit:
        letter = 0
        while wanted < 0 or not _place(plan, wanted, letter):
            if not plan.decisions:
                return False
            wanted = plan.trail[plan.decisions - 1]
            letter = _take_back(plan, wanted) + 1
        wanted = CONFLICT if _is_needlessly_deep(plan) else _review(plan, echoes)
        if wanted == COMPLETE:
            return True
    return False


@subroutine
def write_order(plan: Plan, emitting: int, skeleton: Genome) -> None:
    """The rules as placed. Letters that the window never reaches follow in any order."""
    skeleton.letters, skeleton.emitting, skeleton.depth = plan.letters, emitting, plan.depth
    for word in range(WORDS):
        length = plan.placed[word]
        for place in range(length):
            skeleton.words[word, place] = plan.words[word, place]
        for letter in range(0 if word == AXIOM else LETTERS):
            for _ in range(plan.spare[word, letter]):
                skeleton.words[word, length] = letter
                length += 1
        skeleton.lengths[word] = length


@subroutine
def _place(plan: Plan, word: int, lowest: int) -> bool:
    """Add to the word the first spare letter from `lowest` on, if it has one."""
    for letter in range(lowest, plan.letters):
        if plan.spare[word, letter]:
            plan.words[word, plan.placed[word]] = letter
            plan.trail[plan.decisions] = word
            _move(plan, word, letter, 1)
            return True
    return False


@subroutine
def _take_back(plan: Plan, word: int) -> int:
    letter = int(plan.words[word, plan.placed[word] - 1])
    _move(plan, word, letter, -1)
    return letter


@subroutine
def _move(plan: Plan, word: int, letter: int, count: int) -> None:
    plan.spare[word, letter] -= count
    plan.wanting[word] -= count
    plan.placed[word] += count
    plan.decisions += count


@subroutine
def _is_needlessly_deep(plan: Plan) -> bool:
    """Whether the first letter would give ample points in the same way at a lesser depth."""
    root = plan.words[AXIOM, 0]
    if plan.blocks[plan.depth - 1, root] >= plan.ample:
        for place in range(plan.placed[root]):
            length = plan.blocks[plan.depth - 1, plan.words[root, place]]
            if length:
                return bool(length >= plan.ample)
    return False


@subroutine
def _review(plan: Plan, echoes: Echoes) -> int:
    """Check what is placed, from the axiom down. Only the first block of each letter need be opened."""
    points, wanted = len(echoes), COMPLETE
    for word in range(WORDS):
        plan.firsts[plan.depth + 1, word] = 0 if word == AXIOM else COUNTLESS
    for level in range(plan.depth, -1, -1):
        for word in range(WORDS):
            plan.firsts[level, word] = COUNTLESS
        opened = False
        for word in range(WORDS):
            if plan.firsts[level + 1, word] < points:
                opened = True
                end = _lay_blocks(plan, word, level, echoes)
                if end == CONFLICT or (word == AXIOM and end < points and not plan.wanting[word]):
                    return CONFLICT
                if wanted == COMPLETE and end < points and plan.wanting[word]:
                    wanted = word
        if not opened:
            break
    return wanted


@subroutine
def _lay_blocks(plan: Plan, word: int, level: int, echoes: Echoes) -> int:
    """Lay the word's letters as blocks of `level`. Return where they end, or CONFLICT."""
    points, start = len(echoes), int(plan.firsts[level + 1, word])
    plan.work += 2 + plan.placed[word]
    for place in range(plan.placed[word]):
        letter = plan.words[word, place]
        length, first = plan.blocks[level, letter], plan.firsts[level, letter]
        if length and start < points:
            if first < points and echoes[min(first, start), max(first, start)] < min(length, points):
                return CONFLICT
            plan.firsts[level, letter] = min(first, start)
        start += length
    return start
