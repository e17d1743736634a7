"""PRESS, the leave-one-out loss that the leverages give, and a test for poles between the rows."""

import math

from skerry_agents.regression.autodiff import backward, forward, linearise
from skerry_agents.regression.solvers.normal_equations import eliminate, orthonormalise
from skerry_agents.regression.tape import BLOCK, DIVIDE, ON_ANYTHING, Tape
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

MAX_LEVERAGE = 1.0 - 1e-6  # of a row that some parameter serves alone


@subroutine
def press_ratio(tape: Tape, data: Floats) -> float:
    """PRESS over the sum of squares, to first order in the parameters."""
    loss = linearise(tape, data, tape.count)
    eliminate(tape, tape.count, tape.count, 0.0)
    press = 0.0
    for start in range(0, data.shape[1], BLOCK):
        width = forward(tape, data, start)
        backward(tape, data, start, width, tape.count)
        orthonormalise(tape, width)
        for row in range(width):
            leverage = 0.0
            for slot in range(tape.count):
                leverage += tape.jacobian[slot, row] ** 2
            if leverage < MAX_LEVERAGE:
                press += (tape.jacobian[tape.count, row] / (1.0 - leverage)) ** 2
            else:  # a row that is fitted exactly, by a parameter of its own, says nothing for the formula
                press += loss / data.shape[1] / (1.0 - MAX_LEVERAGE)
    return max(1.0, press / loss) if loss > tape.floor else 1.0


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
