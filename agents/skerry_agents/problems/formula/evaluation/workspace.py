"""One thread's memory: the search space, and a record of scratch memory for each stage of the work."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.formula.genome.genes import Genome
from skerry_agents.problems.formula.genome.hashing import Hashes
from skerry_agents.problems.formula.genome.lowering import Program
from skerry_agents.problems.formula.genome.search_space import (
    SearchSpace,
)
from skerry_agents.problems.formula.knowledge.dimensional_analysis import Dimensions
from skerry_agents.problems.formula.knowledge.plain_constants import Magnitudes
from skerry_agents.regression.tape import MAX_PARAMETERS, STRIDE
from skerry_shared.jit.structs import Int, Struct
from skerry_shared.record import Floats

EXACT = 1e-21  # a loss that only the rounding of floats explains
SIZES = 128
MOST_POWERS = 12  # in a log-linear fit

Block = Annotated[Floats, np.float64, (STRIDE,)]  # a value for each row of a block


class ScoreTest(Struct):
    """A parent, linearised on one block of rows. With a `width` of 0 every score is 0."""

    formula: Annotated[Genome, Genome.dtype]  # the parent, whole
    start: Int
    width: Int
    sensitivity: Block  # of the weighted output to the new part
    residual: Block
    basis: Annotated[Floats, np.float64, (MAX_PARAMETERS, STRIDE)]  # orthonormal: what can adjust for free
    rank: Int
    direction: Block  # the change in the weighted output that is being scored
    trial: Block  # the same with one more column


class Periodogram(Struct):
    """Each row's phasor at the present frequency, and its rotation from one frequency to the next."""

    in_phase: Block
    quadrature: Block
    step_real: Block
    step_imaginary: Block


class LogLinearFit(Struct):
    wanted: Block  # the weighted value that a term should have
    miss: Block  # the logarithm of that over what it has, weighted
    columns: Annotated[NDArray[np.int64], np.int64, (MOST_POWERS + 1,)]  # in the design, after the constant


class Workspace(Struct):
    program: Annotated[Program, Program.dtype]
    space: Annotated[SearchSpace, SearchSpace.dtype]
    hashes: Annotated[Hashes, Hashes.dtype]
    dimensions: Annotated[Dimensions, Dimensions.dtype]
    magnitudes: Annotated[Magnitudes, Magnitudes.dtype]
    unpruned: Annotated[Genome, Genome.dtype]  # to go back to

    # A mutation sees the terms of one unknown function alone, which without a template are all there are.
    unknown: Int
    other_terms: Annotated[Genome, Genome.dtype]
    donor: Annotated[Genome, Genome.dtype]  # the mate's terms of that function
    original: Annotated[Genome, Genome.dtype]  # the parent's
    fragment: Annotated[Genome, Genome.dtype]  # a new part, while it is built
    best_fragment: Annotated[Genome, Genome.dtype]
    score_test: Annotated[ScoreTest, ScoreTest.dtype]
    periodogram: Annotated[Periodogram, Periodogram.dtype]
    log_fit: Annotated[LogLinearFit, LogLinearFit.dtype]
    front: Annotated[Floats, np.float64, (SIZES,)]  # the least loss among parents of up to each complexity
