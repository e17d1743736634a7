"""Exhaustive local search for a shorter form of an exact formula, which no fit can find: its loss is flat."""

from collections.abc import Callable, Iterator

import numpy as np

from skerry_agents.problems.formula.evaluation.evaluator import genomes_of
from skerry_agents.problems.formula.genome.function_set import KIND_OF
from skerry_agents.problems.formula.genome.genes import GROUP, TERM, Genome, Genomes
from skerry_agents.problems.formula.islands.semantic_backpropagation import (
    Context,
    Genes,
    end_of_subtree,
    gene,
    genes_of,
)
from skerry_shared.evolution.population import Population

NEARLY_EXACT = 1e-10  # a loss


def _with_magnitudes(genes: Genes) -> Iterator[Genes]:
    """With |u| for u in an even power, so that a root of that power alone does not turn into u itself."""
    exponents = np.where(genes["kind"] == TERM, 1.0, genes["value"])
    for index in np.flatnonzero((exponents % 2 == 0) & (genes["depth"] > 1) & (exponents % 1).any()).tolist():
        depth, end = genes["depth"][index], end_of_subtree(genes, index)
        base = genes[index:end].copy()
        base["depth"] += 2
        base["value"][0] = 1.0
        magnitude = gene(KIND_OF["abs"], depth, exponents[index]), gene(TERM, depth + 1), base
        yield np.concatenate([genes[:index], *magnitude, genes[end:]])


def shorter_forms(genome: Genome) -> Genomes:
    """With each term or factor deleted in turn, and with each function replaced by its argument."""
    genes = genes_of(genome)
    forms = [
        np.delete(same, slice(index, end_of_subtree(same, index)))
        for same in (genes, *_with_magnitudes(genes))
        for index in range(len(same))
    ]
    for function in np.flatnonzero(genes["kind"] > GROUP):
        forms.append(genes.copy())
        forms[-1]["kind"][function] = GROUP
    return Context().filled(forms)


def shortened(population: Population, scored: Callable[[Genomes], Population]) -> Population:
    """The cheapest, with parts taken away for as long as that makes it cheaper, if it is nearly exact."""
    best = population[np.argmin(population.cost, keepdims=True)]
    while genomes_of(best)[0].loss < NEARLY_EXACT:
        forms = scored(shorter_forms(genomes_of(best)[0]))
        forms = forms[forms.traits["size"] < best.traits["size"]]
        if not forms.cost.min(initial=np.inf) < best.cost[0]:
            break
        best = forms[np.argmin(forms.cost, keepdims=True)]
    return best
