"""Contexts for semantic backpropagation: a formula with a gap, in which an island seeks one subtree."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.formula.genome.genes import (
    COLUMN,
    FITTED,
    GROUP,
    MAX_GENES,
    PINNED,
    TERM,
    Gene,
    Genome,
    Genomes,
)

Genes: TypeAlias = NDArray[Any]  # of Gene.dtype
Indices: TypeAlias = NDArray[np.intp]

OUTERMOST = 0.6  # the share of cuts that are kept to the outermost sum or product
WIDENINGS = 2  # at most, of a part to the siblings that share a column with it


def genes_of(genome: Genome) -> Genes:
    return np.asarray(genome.genes)[: genome.length]


def end_of_subtree(genes: Genes, start: int) -> int:
    depths = genes["depth"]
    return start + 1 + int(np.argmax(np.append(depths[start + 1 :], 0) <= depths[start]))


def columns_in(genes: Genes) -> Indices:
    return np.unique(genes["column"][genes["kind"] == COLUMN])


def gene(kind: int, depth: int, value: float = 1.0) -> Genes:
    return np.array([(value, kind, depth, FITTED if kind == TERM else PINNED, 0, 0)], Gene.dtype)


def _no_genes() -> Genes:
    return np.zeros(0, Gene.dtype)


@dataclass(frozen=True)
class Context:
    """The gap takes the terms of a sum, at `depth`, between the genes `before` and `after`."""

    before: Genes = field(default_factory=_no_genes)
    after: Genes = field(default_factory=_no_genes)
    depth: int = 0
    argument: int = 0  # of the function around the gap
    scale: float = 1.0  # multiplies a filling
    columns: Indices | None = None  # what a filling's columns stand for, if it has its own
    definitions: tuple[Genes, ...] | None = (
        None  # or the sum that each stands for, after a change of variables
    )

    @property
    def is_empty(self) -> bool:
        """Then a filling is a whole formula, as it stands."""
        return not len(self.before) and self.columns is None and self.definitions is None

    def inside(self, kind: int, exponent: float) -> Self:
        """With a function or a power of a new gap in place of this one."""
        before = np.concatenate([self.before, gene(TERM, self.depth), gene(kind, self.depth + 1, exponent)])
        return replace(self, before=before, depth=self.depth + 2)

    def filled(self, fillings: Sequence[Genes]) -> Genomes:
        """A genome for each filling, or no genes if it would not fit."""
        genomes = np.zeros(len(fillings), Genome.dtype)
        for genome, filling in zip(genomes, fillings, strict=True):
            genes = np.concatenate([self.before, self._placed(filling), self.after])
            if len(genes) < MAX_GENES:
                genome.length = len(genes)
                genome.genes[: len(genes)] = genes
        return genomes

    def _placed(self, filling: Genes) -> Genes:
        placed = filling.copy()
        placed["value"][filling["depth"] == 0] *= self.scale
        placed["argument"][filling["depth"] == 0] += self.argument
        placed["depth"] += self.depth
        if self.columns is not None:
            placed["column"] = self.columns[filling["column"]] * (filling["kind"] == COLUMN)
        if self.definitions is None:
            return placed
        parts = []
        for one in np.split(placed, len(placed)) if len(placed) else ():
            parts.append(one)
            if one["kind"][0] == COLUMN:
                parts.append(self.definitions[one["column"][0]].copy())
                parts[-1]["depth"] += one["depth"][0] + 1
                one["kind"], one["column"] = GROUP, 0
        return np.concatenate(parts) if parts else placed


def split_off_unknown(genes: Genes, unknown: int) -> tuple[Context, Genes]:
    """Take out all the terms of one unknown function of a template."""
    taken = _arguments(genes) == unknown
    part = genes[taken]
    part["argument"][part["depth"] == 0] = 0
    return Context(genes[~taken], argument=unknown), part


def split_off_subtree(genes: Genes, rng: np.random.Generator) -> tuple[Context, Genes]:
    """Take out some terms of a sum, or some factors of a term; return the context, and that part as a sum."""
    depths = genes["depth"]
    is_product = len(genes) > 1 and np.count_nonzero(depths == 0) == 1
    first = rng.choice(np.flatnonzero(depths == is_product) if rng.random() < OUTERMOST else len(genes))
    depth = int(depths[first])
    shallower = np.flatnonzero(depths < depth)
    start = shallower[shallower < first].max(initial=-1) + 1
    end = shallower[shallower > first].min(initial=len(genes))
    family = genes[start:end]
    taken = _on_same_columns(family, first - start, rng)
    arguments = _arguments(family)
    argument = int(arguments[taken][0])
    taken &= arguments == argument
    before, part = np.append(genes[:start], family[~taken]), family[taken]
    if genes["kind"][first] != TERM:  # the factors become the one term in a pair of brackets
        before, part = np.append(before, gene(GROUP, depth)), np.append(gene(TERM, depth - 1), part)
        depth += 1
    part["depth"] -= part["depth"][0]
    part["argument"][part["depth"] == 0] = 0
    return Context(before, genes[end:], depth, argument), part


def _arguments(siblings: Genes) -> NDArray[np.int8]:
    """For each gene, the argument of the sibling that it is under."""
    heads = np.flatnonzero(siblings["depth"] == siblings["depth"][0])
    return np.repeat(siblings["argument"][heads], np.diff(heads, append=len(siblings)))


def _on_same_columns(family: Genes, first: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """The genes of those siblings that use no columns but the `first`'s, or a few that go with them."""
    sibling = np.cumsum(family["depth"] == family["depth"][0]) - 1
    is_column = family["kind"] == COLUMN
    uses = np.zeros((sibling[-1] + 1, family["column"].max() + 1), bool)
    uses[sibling[is_column], family["column"][is_column]] = True
    wanted = uses[sibling[first] if uses[sibling[first]].any() else rng.integers(len(uses))]
    for _ in range(rng.integers(WIDENINGS + 1)):
        wider = uses[uses[:, wanted].any(axis=1)].any(axis=0)
        wanted = wider if uses[:, ~wider].any() else wanted
    return np.isin(sibling, np.flatnonzero(~uses[:, ~wanted].any(axis=1)))
