"""A chromosome is a system: for each state, its rate as text with its fit. Costs add up over the states."""

import hashlib
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.dynamics.islands.projection import Scored
from skerry_agents.problems.dynamics.search.rates import MOST_CONSTANTS, Rate
from skerry_shared.evolution.population import DESCRIPTOR_LENGTH, Population
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import Name, Number

GENE = np.dtype([("nats", "<f8"), ("misfit", "<f8"), ("size", "u1"), ("terms", "u1"), ("text", "S318")])
DIGITS = 10
NATS_A_SIZE, MOST_SIZE = 5.0, 24  # a rate's size is the length of its description
NATS_A_COST = 100.0
PROGRESS = 0.5  # nats; less is only polish

Genes: TypeAlias = NDArray[np.void]


def gene_of(one: Scored, variables: Sequence[str]) -> Genes | None:
    """None if the rate is undefined or too long. Variables go by number, since names may be long."""
    if len(values := one.rate.values) > MOST_CONSTANTS or one.nats == np.inf:
        return None
    numbered = {name: Name(f"x{place}") for place, name in enumerate(variables)}
    text = to_text(one.rate.formula(map(Number, values)).substituted(numbered), DIGITS).encode()
    return (
        np.array((one.nats, one.misfit, _size(one), len(one.rate.terms), text), GENE)
        if len(text) < GENE["text"].itemsize
        else None
    )


@lru_cache(maxsize=1024)
def rate_of(text: bytes, variables: tuple[str, ...]) -> Rate:
    """A rate of zero if the text is damaged."""
    names = {f"x{place}": Name(name) for place, name in enumerate(variables)}
    with suppress(ArithmeticError, ValueError):
        if {*(formula := parse(text.decode())).names()} <= {*names}:
            return Rate.of(formula.substituted(names))
    return Rate()


def well_formed(genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
    genes = genomes.view(GENE)
    sound = (np.abs(genes["nats"]) < 1e9) & (genes["misfit"] >= 0) & (genes["size"] <= MOST_SIZE)
    return np.asarray(sound.all(axis=1))


def _size(one: Scored) -> int:
    return math.ceil(min(one.price / NATS_A_SIZE, MOST_SIZE))


class Fronts:
    """For each size and each state, the best rate that is no larger."""

    def __init__(self, states: int) -> None:
        self.genes = np.zeros((MOST_SIZE + 1, states), GENE)
        self.genes["nats"] = self.genes["misfit"] = np.inf

    @property
    def best(self) -> Genes:
        return np.asarray(self.genes[-1])

    def of_state(self, place: int) -> list[bytes]:
        """The texts of its rates, the best first."""
        return list(dict.fromkeys(self.genes["text"][::-1, place].tolist()))

    def admits(self, place: int, one: Scored) -> bool:
        return bool(one.nats < self.genes["nats"][_size(one), place] - PROGRESS)

    def add(self, place: int, gene: Genes) -> None:
        larger = self.genes[int(gene["size"]) :, place]
        larger[gene["nats"] < larger["nats"]] = gene

    def absorb(self, systems: Population) -> None:
        genes = systems.genes(GENE)
        better = genes["nats"] < self.genes["nats"][genes["size"], np.arange(genes.shape[1])]
        for row, place in np.argwhere(better).tolist():
            self.add(place, genes[row, place])

    def systems(self, niche: int = 0) -> Population:
        """One for each size. Between them they hold every rate."""
        sizes, nats = self.genes["size"].max(axis=1), self.genes["nats"].sum(axis=1)
        rows = np.flatnonzero((sizes == np.arange(len(sizes))) & np.isfinite(nats))
        genes = self.genes[rows]
        keys = [int.from_bytes(hashlib.blake2b(row.tobytes(), digest_size=8).digest()) for row in genes]
        misfits = np.log1p(genes["misfit"][:, np.arange(DESCRIPTOR_LENGTH) % genes.shape[1]]) / 10
        traits = {"key": np.array(keys, np.uint64), "size": sizes[rows], "niche": niche, "parent": 0}
        return Population.of(genes, cost=nats[rows] / NATS_A_COST, descriptor=misfits, **traits)
