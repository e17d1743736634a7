"""Depth-first expansion of many genomes at once, as far as their first points."""

from typing import Annotated

import numpy as np

from skerry_agents.problems.lsystem.genome import (
    AXIOM,
    DEEPEST,
    DOWN,
    LETTERS,
    NARROWER,
    UP,
    WIDER,
    WORDS,
    Counts,
    Genome,
    Genomes,
    count_letters,
    measure_blocks,
    points_of,
    size_of,
)
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.jit.structs import Struct
from skerry_shared.record import Floats

PATIENCE = 100  # symbols for each point, after which a word is given up


class Tracer(Struct):
    counts: Annotated[Counts, np.int64, (WORDS, LETTERS)]
    blocks: Annotated[Counts, np.int64, (DEEPEST + 1, LETTERS)]
    open_word: Annotated[Counts, np.int64, (DEEPEST + 1,)]
    open_place: Annotated[Counts, np.int64, (DEEPEST + 1,)]


@lean_kernel
def trace(genomes: Genomes, points: int, tracer: Tracer, ups: Floats, wides: Floats, sizes: Counts) -> None:
    """Give each genome the least depth with `points` points, or else 0, and write its path and its size."""
    for row in range(len(genomes)):
        genome = genomes[row]
        genome.depth = _least_depth(genome, points, tracer)
        if genome.depth and not _walk(genome, tracer, ups[row], wides[row]):
            genome.depth = 0
        sizes[row] = size_of(genome)


@subroutine
def _least_depth(genome: Genome, points: int, tracer: Tracer) -> int:
    count_letters(genome, tracer.counts)
    for depth in range(DEEPEST + 1):
        measure_blocks(tracer.counts, genome.emitting, depth, tracer.blocks)
        if points_of(tracer.counts, AXIOM, depth, tracer.blocks) >= points:
            return depth
    return 0


@subroutine
def _walk(genome: Genome, tracer: Tracer, ups: Floats, wides: Floats) -> bool:
    level, point, up, wide = genome.depth, 0, 0, 0
    tracer.open_word[level], tracer.open_place[level] = AXIOM, 0
    for _ in range(PATIENCE * len(ups)):
        word, place = tracer.open_word[level], tracer.open_place[level]
        if place == genome.lengths[word]:
            level += 1
            continue
        tracer.open_place[level] += 1
        symbol = genome.words[word, place]
        if symbol >= LETTERS:
            up += (symbol == UP) - (symbol == DOWN)
            wide += (symbol == WIDER) - (symbol == NARROWER)
        elif level:
            level -= 1
            tracer.open_word[level], tracer.open_place[level] = symbol, 0
        elif symbol < genome.emitting:
            ups[point], wides[point] = up, wide
            point += 1
            if point == len(ups):
                return True
    return False
