"""An island's evolution strategy on the logarithms of the genes."""

from collections.abc import Callable

import numpy as np

from skerry_agents.problems.contract import Searcher
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.models.panel.ensemble.precedents import FEWEST, HEAVIEST, LIGHTEST, MOST, Genes
from skerry_shared.record import Floats

NAMES = list(Genes.model_fields)
LOWEST = np.log([FEWEST if name == "precedents" else LIGHTEST for name in NAMES])
HIGHEST = np.log([MOST if name == "precedents" else HEAVIEST for name in NAMES])
CHANGED = 0.35  # the share of its genes that a child changes


class PanelConfig(IslandConfig):
    reach: float = 0.6  # the deviation of a change


def encoded(genes: Genes) -> Floats:
    return np.log([getattr(genes, name) for name in NAMES])


def decoded(row: Floats) -> Genes:
    values = dict(zip(NAMES, np.exp(row).round(3).tolist(), strict=True))
    return Genes(**values | {"precedents": round(values["precedents"])})


class PanelSearcher(Searcher):
    def __init__(self, scored: Callable[[Floats], Population], start: Floats, reach: float) -> None:
        self._scored, self._start, self._reach = scored, start, reach

    def initialise(self, count: int, rng: np.random.Generator) -> Population:
        return self._mutants(np.tile(self._start, (count, 1)), rng)

    def breed(
        self, parents: Population, mates: Population, mutation_scale: float, rng: np.random.Generator
    ) -> Population:
        own, other = parents.genes(float), mates.genes(float)
        children = self._mutants(np.where(rng.random(own.shape) < 0.7, own, other), rng)
        children.traits["parent"] = np.arange(len(children))
        return children

    def _mutants(self, rows: Floats, rng: np.random.Generator) -> Population:
        draws = rng.random(rows.shape)
        changed = draws <= np.maximum(draws.min(axis=1, keepdims=True), CHANGED)
        mutants = self._scored(
            np.clip(rows + changed * rng.normal(0, self._reach, rows.shape), LOWEST, HIGHEST)
        )
        self.evaluations += len(mutants)
        return mutants
