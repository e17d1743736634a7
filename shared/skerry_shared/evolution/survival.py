"""Who survives: the one rule for islands, champions and the bank."""

import numpy as np
from numpy.typing import NDArray

from skerry_shared.evolution.population import Population

CHAMPIONS = 64
PROGRESS = 1e-3  # a smaller fall in the best cost is only polish


def fittest(population: Population, capacity: int = CHAMPIONS) -> Population:
    """One of each key and the cheapest of each (size, niche) cell, sorted by cost.

    Where these exceed `capacity`, the front stays first, then the fronts of the niches, then the cheapest.
    Of two equals the earlier stays. Partial solutions come last, and compete only with each other.
    """
    traits = population.traits
    rows = np.lexsort((traits["size"], traits["cost"]))
    rows = rows[np.isfinite(traits["cost"][rows])]
    partial = traits["partial"][rows]
    if partial.any():
        rows = np.concatenate([_distinct(traits, rows[~partial]), _distinct(traits, rows[partial])])
    else:
        rows = _distinct(traits, rows)
    if len(rows) > capacity:
        rows = rows[np.sort(by_merit(traits.take(rows))[:capacity])]
    return population[rows]


def _distinct(traits: NDArray[np.void], rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """The first of `rows` with each key, and of those the first in each cell."""
    rows = rows[_firsts(traits["key"][rows])]
    return rows[_firsts(traits["niche"][rows].astype(np.int64) << 32 | traits["size"][rows])]


def by_merit(traits: NDArray[np.void]) -> NDArray[np.intp]:
    """The rows of cost-sorted `traits`: the front, then the fronts of the niches, then the rest."""
    return np.lexsort((~on_niche_front(traits), ~on_front(traits)))


def on_front(traits: NDArray[np.void]) -> NDArray[np.bool_]:
    """The Pareto front: which answers of cost-sorted `traits` are smaller than every cheaper one."""
    return np.asarray(_record_lows(traits["size"]) & ~traits["partial"])


def on_niche_front(traits: NDArray[np.void]) -> NDArray[np.bool_]:
    """Which of cost-sorted `traits` are smaller than every cheaper one of their own niche."""
    # Each niche is lowered beneath all before it, so that one running minimum serves them all.
    lowered = traits["size"] - (traits["niche"].astype(np.int64) << 31)
    by_niche = traits["niche"].argsort(kind="stable")
    unbeaten = np.empty(len(traits), bool)
    unbeaten[by_niche] = _record_lows(lowered[by_niche])
    return unbeaten


def _record_lows(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    lows = np.ones(len(values), bool)
    lows[1:] = values[1:] < np.minimum.accumulate(values)[:-1]
    return lows


def _firsts(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Where each value occurs for the first time. This is np.unique at a third of its overhead."""
    order = values.argsort(kind="stable")
    ranked = values[order]
    firsts = np.ones(len(values), bool)
    firsts[order[1:]] = ranked[1:] != ranked[:-1]
    return firsts
