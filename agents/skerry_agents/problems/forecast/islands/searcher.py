"""One island's mutation and uniform crossover, within one family of rules."""

from typing import Literal, get_args

import numpy as np

from skerry_agents.problems.contract import Flag, Searcher
from skerry_agents.problems.forecast.islands.gene_space import Variation
from skerry_agents.problems.forecast.tuning.objective import Objective
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.models.forecast.genome.genes import Family
from skerry_shared.record import Floats

VARIATIONS: tuple[Variation, ...] = ("natural", "parametric", "structural")
CHANCES = {"mixed": (0.55, 0.2, 0.25), "mostly-natural": (0.9, 0.05, 0.05)}
CROSSOVER = 0.25
COLDEST = 0.6  # errors fall by orders of magnitude in chaos while the genes are still far from their best
ATTEMPTS = 8  # at a child that is new and of the island's family

GENERATION_WORK: dict[Family, float] = {"analogs": 60e3, "smoothing": 15e3, "regression": 25e3}


class ForecastConfig(IslandConfig):
    family: Family = "analogs"
    variation: Literal["mixed", "mostly-natural"] = "mixed"


ROLES = [
    Role(
        ForecastConfig(
            family=family,
            capacity=10,
            founders=3,
            brood=32,  # an upper bound: a generation ends when its share of work is done
            stride=2,
            progress=0.003,
            carried_over=2,
            restart_immigrants=4,
            immigrants=2,
            emigrants=10,
        ),
        capacity=[6, 20],
        tournament=[2, 6],
        patience=[15],
        carried_over=[0],
        variation=["mostly-natural"],
    )
    for family in get_args(Family)
]


class ForecastSearcher(Searcher):
    def __init__(
        self,
        objective: Objective,
        family: Family,
        founders: Population,
        untried: list[Floats],
        variation: str,
        stop: Flag,
    ) -> None:
        self._objective, self._family, self._stop = objective, family, stop
        self._founders, self._untried = founders, untried
        self._chances = CHANCES[variation]

    def initialise(self, count: int, rng: np.random.Generator) -> Population:
        """The family's best initial genomes, its guesses that are not yet scored, and one far mutant."""
        rows = self._founders.genes(float)[:count]
        mutants = [
            self._child(row, row, "parametric", 1.0, rng) for row in rows[rng.permutation(len(rows))[:1]]
        ]
        return self._founders[np.arange(len(rows))] + self._scored([*self._untried, *mutants])

    def breed(
        self, parents: Population, mates: Population, mutation_scale: float, rng: np.random.Generator
    ) -> Population:
        children: list[Floats] = []
        spent = 0.0
        for parent, mate in zip(parents.genes(float), mates.genes(float), strict=True):
            kind = VARIATIONS[rng.choice(len(VARIATIONS), p=self._chances)]
            children.append(self._child(parent, mate, kind, max(mutation_scale, COLDEST), rng))
            spent += self._objective.validation.work(self._objective.space.decoded(children[-1]))
            if spent >= GENERATION_WORK[self._family]:
                break
        scored = self._scored(children)
        scored.traits["parent"] = np.arange(len(scored))
        return scored

    def adopt(self, immigrants: Population) -> Population:
        kin = [genome.family == self._family for genome in self._objective.genomes(immigrants)]
        return super().adopt(immigrants)[np.array(kin, bool)]

    def _child(
        self, parent: Floats, mate: Floats, kind: Variation, mutation_scale: float, rng: np.random.Generator
    ) -> Floats:
        space = self._objective.space
        elders = (space.decoded(parent), space.decoded(mate))
        for attempt in range(ATTEMPTS):
            if not attempt and rng.random() < CROSSOVER:
                row = np.where(rng.random(len(parent)) < 0.6, parent, mate)
            else:
                row = space.varied(parent, kind, mutation_scale, rng)
            genome = space.decoded(row := self._objective.budget.affordable(row))
            if (
                genome not in elders
                and genome.family == self._family
                and self._objective.budget.is_runnable(genome)
            ):
                return row
        return parent

    def _scored(self, rows: list[Floats]) -> Population:
        self.evaluations += len(rows)
        return self._objective.scored(rows, self._stop)
