"""The Python front of the kernels: one thread's workspace, set up for one job."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.evaluation.batches import fit_all, mutate_all, predict_all
from skerry_agents.problems.formula.evaluation.fitting import AT_RANDOM, FitSettings
from skerry_agents.problems.formula.evaluation.workspace import EXACT, Workspace
from skerry_agents.problems.formula.genome.genes import Genome, Genomes
from skerry_agents.problems.formula.knowledge.constraints import forbid_nested_functions, restrict, set_up
from skerry_agents.regression.solvers.likelihood import LoweredObjective
from skerry_agents.regression.tape import METHODS, NO_SLOT
from skerry_shared.evolution.population import Population
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.record import Floats

__all__ = ["SEEDS", "Evaluator", "FitSettings", "Scored", "genomes_of"]

SEEDS = 2**32


class Scored(NamedTuple):
    population: Population  # a row for each genome given, with an infinite cost if it failed
    left_out: Floats  # leave-one-out losses, if the fit was cross-validated


class Curvature(NamedTuple):
    genes: list[int]  # those that are fitted
    normal: Floats  # the normal matrix of their values


def genomes_of(population: Population) -> Genomes:
    return population.genes(Genome.dtype).reshape(-1)


class Evaluator:
    def __init__(self, job: FormulaJob, dataset: Dataset, probes: Floats, stop: Flag) -> None:
        self.evaluations = 0
        self._job = job
        self._probes = probes
        self._stop = stop
        self._workspace = Workspace.blank()
        self._workspace.program.tape.floor = EXACT * 1e-6
        set_up(self._workspace.space, job, dataset)

    def restrict(self, operators: frozenset[str], whole: bool = True, flat: bool = False) -> None:
        """From now on, make and accept only formulas with those of these operators that the job allows.

        Unless they are `whole` formulas for the job's target, their unit is not known. In `flat` ones, no
        function is within another: such formulas approximate anything, and crowd out the law.
        """
        restrict(self._workspace.space, self._job, operators)
        self._workspace.space.has_units &= whole
        if flat:
            forbid_nested_functions(self._workspace.space)

    def children(
        self,
        parents: Genomes,
        mates: Genomes,
        data: Floats,
        mutation_scale: float,
        largest: int,
        rng: np.random.Generator,
        objective: LoweredObjective | None = None,
        mutation: int = AT_RANDOM,
    ) -> Genomes:
        self._minimise(objective)
        children, seed = np.zeros(len(parents), Genome.dtype), int(rng.integers(SEEDS))
        mutate_all(
            self._workspace, children, parents, mates, data, int(mutation), mutation_scale, largest, seed
        )
        return children

    def fit(self, genomes: Genomes, data: Floats, settings: FitSettings, seed: int = 0) -> Scored:
        """Fit the genomes, in place. Each has its own row as `parent`."""
        self._minimise(settings.objective)
        self._workspace.program.tape.method = METHODS[settings.optimizer]
        population, left_out = Population.of(genomes, parent=np.arange(len(genomes))), np.zeros(len(genomes))
        self.evaluations += fit_all(
            self._workspace,
            genomes,
            population.traits,
            left_out,
            data,
            self._probes,
            settings.record,
            seed,
            self._stop,
        )
        return Scored(population, left_out)

    def predictions(self, genomes: Genomes, data: Floats) -> Floats:
        """A row for each genome, with its constants as they stand, in the scaled units of the target."""
        predictions = np.full((len(genomes), data.shape[1]), np.nan)
        predict_all(self._workspace, genomes, data, predictions)
        return predictions

    def fit_with_curvature(self, genomes: Genomes, data: Floats, settings: FitSettings) -> Curvature | None:
        """Fit just one genome, in place. None if that fails."""
        if not np.isfinite(
            self.fit(genomes, data, replace(settings, cross_validated=True)).population.cost[0]
        ):
            return None
        slots = np.asarray(self._workspace.program.places)["slot"][: genomes[0].length]
        fitted = np.flatnonzero(slots != NO_SLOT)
        upper = np.triu(self._workspace.program.tape.normal)
        return Curvature(fitted.tolist(), (upper + np.triu(upper, 1).T)[np.ix_(slots[fitted], slots[fitted])])

    def _minimise(self, objective: LoweredObjective | None) -> None:
        tape = self._workspace.program.tape
        tape.likelihood.reweighted = False
        if objective:
            objective.install(tape)
