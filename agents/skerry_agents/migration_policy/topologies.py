"""Migration topologies. Under one, islands draw from each other; under none, from the chromosome bank."""

from collections.abc import Callable, Sequence

import numpy as np

from skerry_shared.evolution.island_settings import Migration

Topology = Callable[[int, Sequence[int], np.random.Generator], int]
"""The source of an island's immigrants, given its number and those of all the others."""


def ring(island: int, others: Sequence[int], rng: np.random.Generator) -> int:
    return max([other for other in others if other < island] or others)


def fully_connected(island: int, others: Sequence[int], rng: np.random.Generator) -> int:
    return others[int(rng.integers(len(others)))]


TOPOLOGIES: dict[Migration, Topology] = {"ring": ring, "free": fully_connected}
