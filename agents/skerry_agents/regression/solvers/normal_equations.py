"""Gaussian elimination on the normal equations, whose last row and column belong to the residual.

Every test is relative to a parameter's own diagonal entry, so the scale of a parameter plays no part.
"""

import math

from skerry_agents.regression.autodiff import linearise
from skerry_agents.regression.tape import ON_LINEAR, Tape
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

SINGULAR = 1e-15  # a pivot that has shrunk by this much says nothing that earlier ones did not
CANCELLATION = 1e-10  # the share of a loss below which elimination cannot predict what is left of it


@subroutine
def held(tape: Tape, slot: int) -> bool:
    """Whether a parameter is at a bound, and the loss would push it further."""
    if not tape.bounded or slot < tape.linear:
        return False
    value, push = tape.parameters[slot], tape.normal[slot, tape.count]
    return bool(value <= tape.lower[slot] if push < 0.0 else value >= tape.upper[slot])


@subroutine
def eliminate(tape: Tape, count: int, pivots: int, damping: float) -> float:
    """Eliminate the first `pivots` of `count` parameters, and return the loss that their best move leaves.

    Each pivot is replaced by its reciprocal, or by zero if the parameter is to stay where it is.
    """
    reduced = tape.reduced
    for first in range(count + 1):
        for second in range(first, count + 1):
            reduced[first, second] = tape.normal[first, second]
    for pivot in range(pivots):
        whole = tape.normal[pivot, pivot]
        left = reduced[pivot, pivot] + (damping * whole if pivot >= tape.linear else 0.0)
        if not SINGULAR * whole < left < math.inf or held(tape, pivot):
            reduced[pivot, pivot] = 0.0
            continue
        reduced[pivot, pivot] = 1.0 / left
        for first in range(pivot + 1, count + 1):
            share = reduced[pivot, first] / left
            for second in range(first, count + 1):
                reduced[first, second] -= share * reduced[pivot, second]
    left_over: float = reduced[count, count]
    return left_over


@subroutine
def substitute(tape: Tape, count: int, pivots: int) -> None:
    """Set the moves of the eliminated parameters, given those of the rest."""
    for pivot in range(pivots - 1, -1, -1):
        push = tape.reduced[pivot, count]
        for later in range(pivot + 1, count):
            if tape.move[later] != 0.0:
                push -= tape.reduced[pivot, later] * tape.move[later]
        tape.move[pivot] = push * tape.reduced[pivot, pivot] if tape.reduced[pivot, pivot] else 0.0


@subroutine
def solve_linear(tape: Tape, data: Floats) -> float:
    """Give the linear parameters their best values, and return the loss, or a bound on it if it is tiny."""
    loss = linearise(tape, data, tape.linear)
    if not tape.linear or loss == math.inf:
        return loss
    left_over = eliminate(tape, tape.linear, tape.linear, 0.0)
    substitute(tape, tape.linear, tape.linear)
    for slot in range(tape.linear):
        tape.parameters[slot] += tape.move[slot]
    tape.stale |= ON_LINEAR
    return max(left_over, CANCELLATION * loss) if abs(left_over) < math.inf else math.inf


@subroutine
def orthonormalise(tape: Tape, width: int) -> None:
    """Turn the block of the Jacobian into an orthonormal basis, after all parameters were eliminated."""
    for pivot in range(tape.count):
        reciprocal, basis = tape.reduced[pivot, pivot], tape.jacobian[pivot]
        if reciprocal:
            for later in range(pivot + 1, tape.count):
                share, other = tape.reduced[pivot, later] * reciprocal, tape.jacobian[later]
                for row in range(width):
                    other[row] -= share * basis[row]
        scale = math.sqrt(reciprocal)
        for row in range(width):
            basis[row] = basis[row] * scale if scale else 0.0
