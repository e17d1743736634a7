"""How a fitted formula would do on rows that it has not seen."""

import math

from skerry_agents.regression.autodiff import backward, forward, linearise
from skerry_agents.regression.normal_equations import eliminate, orthonormalise
from skerry_agents.regression.tape import BLOCK, DIVIDE, ON_ANYTHING, Machine
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

LEAST_FREEDOM = 1e-6  # left to a row that some parameter serves alone


@subroutine
def optimism(machine: Machine, data: Floats) -> float:
    """How many times the loss grows if each row is predicted by a fit to the others, to first order."""
    loss = linearise(machine, data, machine.count)
    eliminate(machine, machine.count, machine.count, 0.0)
    left_out = 0.0
    for start in range(0, data.shape[1], BLOCK):
        width = forward(machine, data, start)
        backward(machine, data, start, width, machine.count)
        orthonormalise(machine, width)
        freedom = machine.adjoints[0]
        for row in range(width):
            freedom[row] = 1.0
        for slot in range(machine.count):
            for row in range(width):
                freedom[row] -= machine.jacobian[slot, row] ** 2
        for row in range(width):
            miss = machine.jacobian[machine.count, row]
            # A row that is fitted exactly, by a parameter of its own, says nothing for the formula.
            squared = miss * miss if freedom[row] > LEAST_FREEDOM else LEAST_FREEDOM * loss / data.shape[1]
            left_out += squared / max(freedom[row], LEAST_FREEDOM) ** 2
    return max(1.0, left_out / loss) if loss > machine.floor else 1.0


@subroutine
def has_pole(machine: Machine, probes: Floats) -> bool:
    """Whether a value is undefined, or a divisor crosses 0, on a block of rows that span the data."""
    machine.stale = ON_ANYTHING
    width = forward(machine, probes, 0)
    machine.stale = ON_ANYTHING
    for row in range(width):
        if not abs(machine.values[machine.length - 1, row]) < math.inf:
            return True
    for index in range(machine.length):
        if machine.steps[index].operation == DIVIDE:
            divisor = machine.values[machine.steps[index].right]
            for row in range(width):
                if divisor[row] == 0.0 or (divisor[row] > 0.0) != (divisor[0] > 0.0):
                    return True
    return False
