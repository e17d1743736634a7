"""Ways to choose an island's immigrants. Each gives every candidate an appeal; the highest go."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skerry_shared.evolution.island_settings import Strategy
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import by_merit
from skerry_shared.protocol.messages.migration import GenePool
from skerry_shared.record import Floats

STALE = 0.5  # of its patience
ALIKE = 0.5  # of its opening diversity


@dataclass(frozen=True)
class Choice:
    candidates: Population  # sorted by cost
    standing: Floats  # of the island that each came from
    pool: GenePool
    crowded: bool  # the island is nearer to the others than most are
    rng: np.random.Generator


def best(choice: Choice) -> Floats:
    appeal = np.empty(len(choice.candidates))
    appeal[by_merit(choice.candidates.traits)] = 1 / np.arange(1, len(appeal) + 1)
    return appeal * choice.standing


def distant(choice: Choice) -> Floats:
    """Good ones that are least like what the island has."""
    distance: Floats = np.linalg.norm(choice.candidates.descriptors() - choice.pool.centre, axis=1)
    return np.sqrt(best(choice)) * (distance + 1e-9)


def random(choice: Choice) -> Floats:
    """A draw without replacement, with odds in proportion to the appeal of `best`."""
    return best(choice) / choice.rng.exponential(size=len(choice.candidates))


def adaptive(choice: Choice) -> Floats:
    """The best to found an epoch, strangers for an island in a rut, and otherwise a draw."""
    pool = choice.pool
    if pool.recruiting:
        return best(choice)
    in_a_rut = pool.staleness > STALE and (pool.diversity < ALIKE or choice.crowded)
    return distant(choice) if in_a_rut else random(choice)


STRATEGIES: dict[Strategy, Callable[[Choice], Floats]] = {
    "adaptive": adaptive,
    "best": best,
    "distant": distant,
    "random": random,
}
