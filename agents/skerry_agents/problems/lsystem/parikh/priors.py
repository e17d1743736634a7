"""Families of L-systems, each with its Parikh matrices ranked by a prior over rules short and long."""

from functools import cache
from math import factorial
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.lsystem.genome import Counts
from skerry_shared.record import Floats

LONGEST_RULE = {1: 64, 2: 48, 3: 40, 4: 16, 5: 10}  # in letters, by the size of the alphabet
TEMPER = 0.75  # flattens the prior, since an unlikely matrix must come up in time too
GRADE, GRADES = 0.7, 24  # in nats: rows that are about as likely share a grade


class Family(NamedTuple):
    letters: int
    typical_lengths: tuple[int, ...]  # of a rule, in letters: the prior is an even mixture over them
    ruleless: bool = False  # the first letter has no rule, like the F of most plane-filling curves
    mirrored: bool = False  # the last rule is the one before with their two letters swapped, as in those too


class Ranking(NamedTuple):
    """The matrices of a family, in order of the sum of their free rows' grades."""

    letters: int
    ruleless: bool
    mirrored: bool
    rows: Counts  # the likeliest first
    starts: Counts  # of each grade among them
    ways: Counts  # at [count, total]: to choose so many rows whose grades have that total
    size: int


@cache
def ranking_of(family: Family) -> Ranking:
    rows, free = all_rows(family.letters), family.letters - family.ruleless - family.mirrored
    chances = _chances(rows, family.typical_lengths)
    grades = (np.log(chances.max() / chances) / GRADE).astype(np.int64).clip(max=GRADES - 1)
    sizes = np.bincount(grades, minlength=free * GRADES)
    ways = [np.eye(1, len(sizes), dtype=np.int64)[0]]
    for _ in range(free):
        ways.append(np.convolve(ways[-1], sizes)[: len(sizes)])
    in_order, starts = packed(rows[grades.argsort(kind="stable")]), np.append(0, sizes.cumsum())
    return Ranking(
        family.letters, family.ruleless, family.mirrored, in_order, starts, np.array(ways), len(rows) ** free
    )


@cache
def all_rows(letters: int) -> Counts:
    """How often each letter may stand in a rule."""
    longest, rows = LONGEST_RULE[letters], np.zeros((1, 0), np.int64)
    for _ in range(letters):
        before, counts = np.nonzero(rows.sum(axis=1)[:, None] + np.arange(longest + 1) <= longest)
        rows = np.column_stack([rows[before], counts])
    return rows


def packed(rows: Counts) -> Counts:
    """Each row as one number, with a byte for each letter."""
    return rows @ 256 ** np.arange(rows.shape[1])


def emitting_shares(letters: int) -> Floats:
    """The chance of 1, 2... emitting letters. One is the most usual, and then no silent one."""
    shares = np.ones(letters)
    shares[0] += 2 * (letters - 1) ** 1.5
    shares[-1] += letters - 1
    return shares / float(shares.sum())


def _chances(rows: Counts, typical_lengths: tuple[int, ...]) -> Floats:
    """Lengths are negative binomial, and letters uniform."""
    lengths = rows.sum(axis=1)
    shape, counts = rows.shape[1] ** 2 + 1, np.arange(lengths.max())
    ratios = (counts + shape) / (counts + 1) / (1 + shape / np.array(typical_lengths)[:, None])
    by_length = np.insert(ratios, 0, 1, axis=1).cumprod(axis=1)
    by_length /= by_length.sum(axis=1, keepdims=True)
    factorials = np.array([float(factorial(count)) for count in range(len(counts) + 1)])
    orders = (factorials[lengths] / factorials[rows].prod(axis=1)) ** TEMPER
    chances: Floats = by_length.sum(axis=0)[lengths] * orders / np.bincount(lengths, orders)[lengths]
    return chances
