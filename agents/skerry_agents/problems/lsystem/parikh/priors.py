"""The prior over Parikh matrices: a mixture of families of L-systems, with rules short and long."""

from functools import cache
from math import factorial
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.lsystem.genome import LETTERS, Counts
from skerry_agents.problems.lsystem.parikh.sampling import POOL
from skerry_agents.problems.lsystem.scoring.axioms import LONGEST_AXIOM
from skerry_shared.record import Floats

LONGEST_RULE = {1: 64, 2: 48, 3: 40, 4: 16, 5: 10}  # in letters, by the size of the alphabet
TEMPER = 0.75  # flattens the prior, since an unlikely matrix must come up in time too


class Family(NamedTuple):
    letters: int
    typical_length: float  # of a rule, in letters
    ruleless: bool = False  # the first letter has no rule, like the F of most plane-filling curves
    mirrored: bool = False  # the last rule is the one before with their two letters swapped, as in those too
    longest_axiom: int = 1

    @property
    def free_rules(self) -> int:
        return self.letters - self.ruleless - self.mirrored

    def pools(self, rng: np.random.Generator) -> Counts:
        """For each letter, a systematic sample of rows from the prior."""
        rows, cumulative = weighted_rows(self.letters, self.typical_length)
        pools = np.zeros((LETTERS, POOL), np.int64)
        quantiles = (np.arange(POOL) + rng.random((self.letters, 1))) / POOL
        pools[: self.letters] = rows[np.searchsorted(cumulative, quantiles)]
        if self.ruleless:
            pools[0] = 1
        if self.mirrored:
            twins = [self.letters - 2, self.letters - 1]
            counts = pools.view(np.uint8).reshape(LETTERS, POOL, -1)
            counts[twins[1]] = counts[twins[0]]
            counts[twins[1]][:, twins] = counts[twins[0]][:, twins[::-1]]
        return pools


def emitting_shares(letters: int) -> Floats:
    """The chance of 1, 2... emitting letters. One is the most usual, and then no silent one."""
    shares = np.ones(letters)
    shares[0] += 2 * (letters - 1) ** 1.5
    shares[-1] += letters - 1
    return shares / float(shares.sum())


SMALLEST = 2
ONE_LETTER = Family(1, 16)  # so quick that it goes with every family of the smallest alphabet
FAMILIES: dict[int, dict[Family, float]] = {  # by the alphabet of the island, each with its weight
    2: {
        Family(2, 5): 4,
        Family(2, 14): 3,
        Family(2, 10, ruleless=True): 1,
        Family(3, 12, ruleless=True, mirrored=True): 1,
    },
    3: {
        Family(3, 3): 3,
        Family(3, 6): 5,
        Family(3, 12): 1,
        Family(3, 5, ruleless=True): 1,
        Family(3, 12, ruleless=True): 1,
        Family(3, 24, ruleless=True, mirrored=True): 2,
        Family(2, 20, mirrored=True): 0.5,
    },
    4: {
        Family(4, 3): 12,
        Family(4, 6): 6,
        Family(4, 5, ruleless=True): 1,
        Family(4, 6, ruleless=True, mirrored=True): 1,
        Family(5, 3): 2,
    },
}
LONG_AXIOMS = 0.25  # the share of generations; twice that where a letter has no rule
NOISY_FAMILIES = {Family(2, 3): 6, Family(2, 6): 10, Family(2, 12): 1, Family(2, 10, ruleless=True): 1}
NOISY_SHARE = 0.85  # noise refutes fewer orders, so that all islands help with the smallest alphabet


def choose_family(letters: int, noise_free: bool, rng: np.random.Generator) -> Family:
    families = FAMILIES[letters] if noise_free or rng.random() > NOISY_SHARE else NOISY_FAMILIES
    weights = np.array(list(families.values()))
    family = list(families)[rng.choice(len(weights), p=weights / weights.sum())]
    long_axioms = LONG_AXIOMS * (2 if family.ruleless else 1) * (1 if noise_free else 0.5)
    return family._replace(longest_axiom=LONGEST_AXIOM) if rng.random() < long_axioms else family


@cache
def weighted_rows(letters: int, typical_length: float) -> tuple[Counts, Floats]:
    """Every row, and their cumulative chances. Lengths are negative binomial, and letters uniform."""
    longest = LONGEST_RULE[letters]
    grid = np.indices((longest + 1,) * letters, np.int8).reshape(letters, -1).T
    rows = grid[grid.sum(axis=1) <= longest].astype(np.int64)
    lengths = rows.sum(axis=1)
    factorials = np.array([float(factorial(count)) for count in range(longest + 1)])
    orders = (factorials[lengths] / factorials[rows].prod(axis=1)) ** TEMPER
    shape, counts = letters**2 + 1, np.arange(longest)
    chances = np.cumprod([1, *(counts + shape) / (counts + 1) / (1 + shape / typical_length)])
    cumulative = np.cumsum(chances[lengths] * orders / np.bincount(lengths, orders)[lengths])
    return rows @ 256 ** np.arange(letters), cumulative / cumulative[-1]
