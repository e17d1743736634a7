"""The door from Python to the kernels: one thread's workspace, set up for one job."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.evaluation.batches import Effort, develop_all, mutate_all
from skerry_agents.problems.formula.evaluation.workspace import DECK, EXACT, Rules, Workspace
from skerry_agents.problems.formula.genome import genes as genes
from skerry_agents.problems.formula.genome.genes import FUNCTION_NAMES, Genome, Genomes
from skerry_agents.regression.tape import METHODS, NO_SLOT
from skerry_shared.evolution.population import Population
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.record import Floats

# How often each kind of factor is drawn, out of DECK.
POPULARITY = {
    genes.GROUP: 7,
    genes.EXP: 15,
    genes.LOG: 7,
    genes.SIN: 12,
    genes.COS: 12,
    genes.TANH: 4,
    genes.TAN: 2,
    genes.ABS: 1,
    genes.ASIN: 2,
    genes.ATAN: 2,
}
COUSINS = {"tan": "cot", "asin": "acos"}  # one kind of gene serves for both
SEEDS = 2**32


@dataclass(frozen=True)
class FitSettings:
    """The fields of an Effort, which see."""

    iterations: int
    gain: float
    price: float
    prune_threshold: float = 0.0
    relaxation: int = 0
    rounding_threshold: float = 0.0
    resolution: float = 0.0
    least_loss: float = EXACT
    cross_validated: bool = False
    optimizer: str = "levenberg-marquardt"


class Scored(NamedTuple):
    population: Population  # a row for each genome given, with an infinite cost if it failed
    left_out: Floats  # leave-one-out losses, if the plan was cross_validated


def genomes_of(population: Population) -> Genomes:
    return population.genes(Genome.dtype).reshape(-1)


class Evaluator:
    def __init__(self, job: FormulaJob, dataset: Dataset, probes: Floats, stop: Flag) -> None:
        self.evaluations = 0
        self._probes = probes
        self._stop = stop
        self._effort = Effort.blank()
        self._workspace = workspace = Workspace.blank()
        workspace.inputs = dataset.inputs
        workspace.tape.robust, workspace.tape.floor = job.loss == "robust", EXACT * 1e-6
        np.copyto(np.asarray(workspace.columns)[: len(dataset.columns)], dataset.columns)
        self._job = job
        self.restrict(job.allowed)

    def restrict(self, operators: frozenset[str]) -> None:
        """From now on, make and accept only formulas with those of these operators that the job allows."""
        _set_rules(self._workspace.rules, operators & self._job.allowed, self._job.max_size)

    def children(
        self,
        parents: Genomes,
        mates: Genomes,
        data: Floats,
        mutation_scale: float,
        largest: int,
        rng: np.random.Generator,
    ) -> Genomes:
        children = np.zeros(len(parents), Genome.dtype)
        mutate_all(
            self._workspace, children, parents, mates, data, mutation_scale, largest, int(rng.integers(SEEDS))
        )
        return children

    def fit(self, genomes: Genomes, data: Floats, plan: FitSettings, seed: int = 0) -> Scored:
        """Fit the genomes, in place. Each has its own row as `parent`."""
        for name in Effort.dtype.names or ():
            setattr(self._effort, name, getattr(plan, name))
        self._workspace.tape.method = METHODS[plan.optimizer]
        population, left_out = Population.of(genomes, parent=np.arange(len(genomes))), np.zeros(len(genomes))
        self.evaluations += develop_all(
            self._workspace,
            genomes,
            population.traits,
            left_out,
            data,
            self._probes,
            self._effort,
            seed,
            self._stop,
        )
        return Scored(population, left_out)

    def curvature(self, length: int) -> tuple[list[int], Floats]:
        """The fitted genes of the genome that was cross-validated last, and their normal matrix."""
        slots = np.asarray(self._workspace.places)["slot"][:length]
        fitted = np.flatnonzero(slots != NO_SLOT)
        upper = np.triu(self._workspace.tape.normal)
        return fitted.tolist(), (upper + np.triu(upper, 1).T)[np.ix_(slots[fitted], slots[fitted])]


def _set_rules(rules: Rules, allowed: frozenset[str], max_size: int | None) -> None:
    kinds = [genes.GROUP] + [
        kind for kind, name in FUNCTION_NAMES.items() if {name, COUSINS.get(name)} & allowed
    ]
    rules.kinds = sum(1 << kind for kind in (genes.COLUMN, *kinds))
    cards = np.repeat(kinds, [POPULARITY[kind] for kind in kinds])
    rules.deck[:] = cards[np.arange(DECK) * len(cards) // DECK]
    rules.max_nodes = max_size or np.iinfo(np.int32).max
    rules.adds, rules.multiplies, rules.divides = (
        bool({"add", "sub"} & allowed),
        "mul" in allowed,
        "div" in allowed,
    )
    rules.roots, rules.powers = bool({"sqrt", "pow"} & allowed), "pow" in allowed
