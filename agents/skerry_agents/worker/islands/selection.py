"""Who breeds."""

import numpy as np
from numpy.typing import NDArray

from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import on_niche_front

WILDCARDS = 1 / 6  # the chance that a member may breed though a smaller one of its niche beats it


def select(
    population: Population, config: IslandConfig, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows of the parents, and of a mate for each.

    Tournaments differ in their number of entrants and in the price they put on size, so that one brood
    has parents from all along the front.
    """
    traits = population.traits
    if config.generational:
        return np.arange(len(traits)), rng.permutation(len(traits))
    eligible = np.flatnonzero(on_niche_front(traits) | (rng.random(len(traits)) < WILDCARDS))
    most = 2 * config.tournament - 1
    draws = rng.random((most + 3, config.brood))
    price, entries = config.parsimony * (0.2 + 2.4 * draws[0] ** 2), draws[1] * most
    drawn = eligible[(draws[2:] * len(eligible)).astype(np.intp)]
    mates, entrants = drawn[0], drawn[1:]
    scores = traits["cost"][entrants] + price * traits["size"][entrants]
    scores[np.arange(most)[:, None] > entries] = np.inf
    return entrants[scores.argmin(axis=0), np.arange(config.brood)], mates
