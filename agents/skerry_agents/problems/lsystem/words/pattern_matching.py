"""Pattern matching with variables: right sides under which a piece of an earlier word rewrites to a factor.

An earlier word has much the same factors as a later one, so where none is given the word stands in for it.
Backtracking spells each unknown side along the suffix automaton. A symbol whose side is known must then
match, which refutes most guesses at once; and the sides that match furthest are likely right.
"""

import math
from typing import Annotated

import numpy as np

from skerry_agents.problems.lsystem.words.suffix_automaton import NOWHERE, ROOT, Automaton, Codes, Indices
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.jit.structs import Int, Struct
from skerry_shared.record import Floats

SYMBOLS = 129  # those of the words, and the line end
LONGEST_SIDE = 256
FRAMES = 2048
MATCHES = 8
UNKNOWN, CLOSE = -1, -1

# Evidence for a match, in about nats.
SIDE_PRICE, LETTER_PRICE = 2.5, 0.02  # of each side that is guessed, and of each of its symbols
SINGLE_EVIDENCE, MOST_EVIDENCE = 0.7, 6  # of a side of one symbol that matches; and of a long one

# How the log of the number of live guesses changes along a pattern.
GUESS_GROWTH, SINGLE_DECAY, SIDE_DECAY = 2.3, 1.5, 3.0
LOOKAHEAD = 40


class Matcher(Struct):
    """A row of `lengths` and `sides` is a set of rules: the best matches, and then the one in hand."""

    longest: Int  # side to try
    erasures: Int  # empty sides to try at once
    work: Int
    nesting: Annotated[Indices, np.int32, (SYMBOLS,)]  # 1 if it opens a branch, -1 if it closes one
    scores: Annotated[Floats, np.float64, (MATCHES,)]
    lengths: Annotated[Indices, np.int32, (MATCHES + 1, SYMBOLS)]
    sides: Annotated[Codes, np.uint8, (MATCHES + 1, SYMBOLS, LONGEST_SIDE)]
    # A frame for each symbol of the sides that are being guessed, and one for each side's start.
    place: Annotated[Indices, np.int32, (FRAMES,)]  # in the pattern
    length: Annotated[Indices, np.int32, (FRAMES,)]  # of the side so far
    state: Annotated[Indices, np.int32, (FRAMES,)]
    choice: Annotated[Indices, np.int32, (FRAMES,)]  # to try next: to CLOSE the side, or a symbol to add
    branches: Annotated[Indices, np.int32, (FRAMES,)]  # that are open
    erased: Annotated[Indices, np.int32, (FRAMES,)]
    score: Annotated[Floats, np.float64, (FRAMES,)]


@lean_kernel
def easiest_start(source: Codes, starts: Indices, matcher: Matcher) -> int:
    """The start of the pattern with the fewest guesses: its unknown symbols are borne out one by one."""
    best, least = 0, math.inf
    for start in starts:
        level = work = 0.0
        for place in range(start, min(start + LOOKAHEAD, len(source))):
            length, new = matcher.lengths[MATCHES, source[place]], True
            for before in range(start, place):
                new &= source[before] != source[place]
            if length == UNKNOWN and new:
                level += GUESS_GROWTH
                work += math.exp(level)
            elif length and (place == start or source[place] != source[place - 1]):
                level = max(level - (SINGLE_DECAY if length == 1 else SIDE_DECAY), -GUESS_GROWTH)
        if work < least:
            best, least = start, work
    return best


@lean_kernel
def match_pattern(pattern: Codes, automaton: Automaton, work: int, matcher: Matcher) -> None:
    """Keep the best ways to give sides to the pattern's unknown symbols."""
    for match in range(MATCHES):
        matcher.scores[match] = -math.inf
    symbols, lengths, sides = automaton.shape[1], matcher.lengths[MATCHES], matcher.sides[MATCHES]
    top = _follow(pattern, automaton, matcher, 0, 0, ROOT, 0.0, 0) - 1
    matcher.work = 0
    while top >= 0 and matcher.work < work:
        matcher.work += 1
        symbol, length, state = pattern[matcher.place[top]], matcher.length[top], matcher.state[top]
        choice = matcher.choice[top]
        if choice == CLOSE:
            matcher.choice[top], erased = 0, matcher.erased[top] + (length == 0)
            if not matcher.branches[top] and erased <= matcher.erasures:
                lengths[symbol] = length
                score = matcher.score[top] - SIDE_PRICE - LETTER_PRICE * length
                top += _follow(
                    pattern, automaton, matcher, top + 1, matcher.place[top] + 1, state, score, erased
                )
            continue
        while choice < symbols and (
            automaton[state, choice] == NOWHERE or matcher.branches[top] + matcher.nesting[choice] < 0
        ):
            choice += 1
        if choice == symbols or length >= matcher.longest or top + 2 >= FRAMES:
            lengths[symbol] = UNKNOWN
            top -= 1
            continue
        matcher.choice[top], sides[symbol, length] = choice + 1, choice
        following = automaton[state, choice]
        _push(matcher, top + 1, matcher.place[top], following, matcher.score[top], matcher.erased[top])
        matcher.length[top + 1] = length + 1
        matcher.branches[top + 1] = matcher.branches[top] + matcher.nesting[choice]
        top += 1


@subroutine
def _follow(
    pattern: Codes,
    automaton: Automaton,
    matcher: Matcher,
    top: int,
    start: int,
    state: int,
    score: float,
    erased: int,
) -> int:
    """Match known sides from `start` on. At an unknown symbol, open the frame `top` for it and return 1."""
    place = start
    while place < len(pattern) and matcher.lengths[MATCHES, pattern[place]] != UNKNOWN:
        state = _after(automaton, state, matcher, MATCHES, pattern[place])
        if state == NOWHERE:
            break
        length = matcher.lengths[MATCHES, pattern[place]]
        score += SINGLE_EVIDENCE if length == 1 else min(length, MOST_EVIDENCE)
        place += 1
    if top and (place > start or place == len(pattern)):
        _record(matcher, score, automaton.shape[1])
    if state == NOWHERE or place == len(pattern):
        return 0
    _push(matcher, top, place, state, score, erased)
    return 1


@subroutine
def _push(matcher: Matcher, top: int, place: int, state: int, score: float, erased: int) -> None:
    matcher.place[top], matcher.state[top] = place, state
    matcher.score[top], matcher.erased[top] = score, erased
    matcher.choice[top], matcher.length[top], matcher.branches[top] = CLOSE, 0, 0


@subroutine
def _after(automaton: Automaton, state: int, matcher: Matcher, row: int, symbol: int) -> int:
    """The state after the symbol's side, or NOWHERE."""
    for offset in range(matcher.lengths[row, symbol]):
        if state != NOWHERE:
            state = automaton[state, matcher.sides[row, symbol, offset]]
    return state


@subroutine
def _record(matcher: Matcher, score: float, symbols: int) -> None:
    """Put the present rules in place of the worst match, if they are better and make the word grow."""
    worst = 0
    for match in range(MATCHES):
        worst = match if matcher.scores[match] < matcher.scores[worst] else worst
    if score <= matcher.scores[worst]:
        return
    longest = 0
    for symbol in range(symbols):
        longest = max(longest, matcher.lengths[MATCHES, symbol])
    if longest > 1:
        matcher.scores[worst] = score
        for symbol in range(symbols):
            matcher.lengths[worst, symbol] = matcher.lengths[MATCHES, symbol]
            for offset in range(matcher.lengths[MATCHES, symbol]):
                matcher.sides[worst, symbol, offset] = matcher.sides[MATCHES, symbol, offset]


@lean_kernel
def support(
    grams: Codes, shares: Floats, automaton: Automaton, matcher: Matcher, row: int
) -> tuple[float, float, float]:
    """The shares of n-grams that a set of rules lengthens into factors, rewrites to none, and leaves open."""
    borne_out = refuted = undecided = 0.0
    for gram in range(len(grams)):
        state, length, whole = ROOT, 0, True
        for symbol in grams[gram]:
            whole &= matcher.lengths[row, symbol] != UNKNOWN
            if whole:
                state = _after(automaton, state, matcher, row, symbol)
                length += matcher.lengths[row, symbol]
        if state == NOWHERE:
            refuted += shares[gram]
        elif not whole:
            undecided += shares[gram]
        elif length > grams.shape[1]:
            borne_out += shares[gram]
    return borne_out, refuted, undecided
