"""How a fitted formula would do on rows that it has not seen."""

import math

from skerry_agents.regression.autodiff import backward, forward, linearise
from skerry_agents.regression.normal_equations import eliminate, orthonormalise
from skerry_agents.regression.tape import BLOCK, DIVIDE, ON_ANYTHING, Tape
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

LEAST_FREEDOM = 1e-6  # left to a row that some parameter serves alone


@subroutine
def optimism(tape: Tape, data: Floats) -> float:
    """How many times the loss grows if each row is predicted by a fit to the others, to first order."""
    loss = linearise(tape, data, tape.count)
    eliminate(tape, tape.count, tape.count, 0.0)
    left_out = 0.0
    for start in range(0, data.shape[1], BLOCK):
        width = forward(tape, data, start)
        backward(tape, data, start, width, tape.count)
        orthonormalise(tape, width)
        freedom = tape.adjoints[0]
        for row in range(width):
            freedom[row] = 1.0
        for slot in range(tape.count):
            for row in range(width):
                freedom[row] -= tape.jacobian[slot, row] ** 2
        for row in range(width):
            miss = tape.jacobian[tape.count, row]
            # A row that is fitted exactly, by a parameter of its own, says nothing for the formula.
            squared = miss * miss if freedom[row] > LEAST_FREEDOM else LEAST_FREEDOM * loss / data.shape[1]
            left_out += squared / max(freedom[row], LEAST_FREEDOM) ** 2
    return max(1.0, left_out / loss) if loss > tape.floor else 1.0


@subroutine
def has_pole(tape: Tape, probes: Floats) -> bool:
    """Whether a value is undefined, or a divisor crosses 0, on a block of rows that span the data."""
    tape.stale = ON_ANYTHING
    width = forward(tape, probes, 0)
    tape.stale = ON_ANYTHING
    for row in range(width):
        if not abs(tape.values[tape.length - 1, row]) < math.inf:
            return True
    for index in range(tape.length):
        if tape.steps[index].operation == DIVIDE:
            divisor = tape.values[tape.steps[index].right]
            for row in range(width):
                if divisor[row] == 0.0 or (divisor[row] > 0.0) != (divisor[0] > 0.0):
                    return True
    return False
