"""A bounded store of chromosomes that keeps variety as well as the best."""

import numpy as np

from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import by_merit, fittest
from skerry_shared.record import Floats


def deposit(bank: Population, emigrants: Population, capacity: int) -> Population:
    """The bank with `emigrants` added, sorted by cost. Half its places go by merit, and half by distance."""
    if not len(emigrants):
        return bank
    members = fittest(bank + emigrants, len(bank) + len(emigrants))
    if len(members) <= capacity:
        return members
    isolation = _distance_to_a_better(members)
    isolation[by_merit(members.traits)[: (capacity + 1) // 2]] = np.inf
    return members[np.sort(np.argsort(-isolation, kind="stable")[:capacity])]


def _distance_to_a_better(members: Population) -> Floats:
    """The squared distance from each member to the nearest cheaper one: large for the best of a region."""
    points = members.descriptors()
    lengths = (points * points).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * points @ points.T
    nearest: Floats = distances.min(axis=1, where=np.tri(len(members), k=-1, dtype=bool), initial=np.inf)
    return nearest
