"""What one thread knows of the columns and the user's rules, with the scratch memory that it works in."""

import math
import random
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.formula.genome.genes import MAX_GENES, Genome
from skerry_agents.regression.tape import FIRST_INPUT, STRIDE, Tape
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Bool, Int, Real, Struct
from skerry_shared.limits import MAX_COLUMNS
from skerry_shared.record import Floats

POSITIVE, WITH_ZEROS, SIGNED = range(3)
EXACT = 1e-21  # a loss that only the rounding of floats explains
DECK = 64
SIZES = 128
DEPTHS = MAX_GENES + 2


class Column(Struct):
    domain: Int
    log_scale: Real  # of the unit that it is divided by
    spread: Real  # its standard deviation in that unit


class Rules(Struct):
    """What a formula may contain."""

    deck: Annotated[NDArray[np.int64], np.int64, (DECK,)]  # kinds of factor, each as often as it is drawn
    kinds: Int  # the allowed ones, as bits
    max_nodes: Int
    adds: Bool
    multiplies: Bool
    divides: Bool
    roots: Bool
    powers: Bool


class Place(Struct):
    """Where a gene is on the tape."""

    register: Int
    slot: Int


class Level(Struct):
    """The parts, at one depth, of the sum or product that is being put on the tape."""

    total: Int
    fixed: Int  # the factors that no parameter affects, apart so that they are computed once
    varying: Int
    logarithm: Int


class Workspace(Struct):
    tape: Annotated[Tape, Tape.dtype]
    lever: Annotated[Floats, np.float64, (STRIDE,)]  # how the weighted output responds to a change
    lanes: Annotated[Floats, np.float64, (4, STRIDE)]
    piece: Annotated[Genome, Genome.dtype]  # a new part, while it is built
    favourite: Annotated[Genome, Genome.dtype]  # the best piece so far
    places: Annotated[Sequence[Place], Place.dtype, (MAX_GENES,)]
    levels: Annotated[Sequence[Level], Level.dtype, (DEPTHS,)]
    prints: Annotated[NDArray[np.int64], np.int64, (MAX_GENES,)]  # a hash of what is under each gene
    columns: Annotated[Sequence[Column], Column.dtype, (MAX_COLUMNS,)]
    rules: Annotated[Rules, Rules.dtype]
    bars: Annotated[Floats, np.float64, (SIZES,)]  # the least loss among parents of up to each complexity
    inputs: Int  # the columns that vary, which come first
    start: Int  # the block of rows that is being studied
    width: Int
    basis: Int  # the parameters of the parent that is being studied


@subroutine
def value_lane(column: int) -> int:
    """The lane of the data that holds a column. The next holds the logarithm of its magnitude."""
    return FIRST_INPUT + 2 * column


@subroutine
def below(count: int) -> int:
    return int(random.random() * count)


@subroutine
def chance(probability: float) -> bool:
    return random.random() < probability


@subroutine
def either_sign(value: float) -> float:
    return value if chance(0.5) else -value


@subroutine
def log_uniform(low: float, high: float) -> float:
    return low * math.exp(random.random() * math.log(high / low))
