"""Nelder and Mead's search, over the parameters that cannot be solved for exactly."""

from skerry_agents.problems.contract import Flag
from skerry_agents.regression.solvers.normal_equations import solve_linear
from skerry_agents.regression.tape import MAX_PARAMETERS, ON_PARAMETERS, Tape
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

LOSS = MAX_PARAMETERS  # a vertex holds its parameters, then its loss
CENTROID = MAX_PARAMETERS + 1  # the row after the last vertex
FIRST_REACH = 0.1
REFLECT, EXPAND, CONTRACT = -1.0, 2.0, 0.5  # places on the line from the centroid to the worst vertex


@subroutine
def _visit(tape: Tape, data: Floats, start: Floats, end: Floats, share: float) -> float:
    """Put the parameters `share` of the way from `start` to `end`, and return their loss."""
    for slot in range(tape.count):
        value = start[slot] + share * (end[slot] - start[slot])
        if tape.bounded and slot >= tape.linear:
            value = min(max(value, tape.lower[slot]), tape.upper[slot])
        tape.parameters[slot] = value
    tape.stale |= ON_PARAMETERS
    return solve_linear(tape, data)


@subroutine
def _keep(tape: Tape, vertex: int, loss: float) -> None:
    for slot in range(tape.count):
        tape.simplex[vertex, slot] = tape.parameters[slot]
    tape.simplex[vertex, LOSS] = loss


@subroutine
def nelder_mead(tape: Tape, data: Floats, loss: float, iterations: int, gain: float, stop: Flag) -> None:
    """Improve on the parameters, whose loss is given. An iteration replaces as many vertices as there are."""
    simplex, vertices = tape.simplex, tape.count - tape.linear + 1
    centroid = simplex[CENTROID]
    _keep(tape, 0, loss)
    for vertex in range(1, vertices):
        slot = tape.linear + vertex - 1
        for other in range(tape.count):
            centroid[other] = simplex[0, other]
        reach = FIRST_REACH * (abs(centroid[slot]) or 1.0)
        centroid[slot] += -reach if tape.bounded and centroid[slot] >= tape.upper[slot] else reach
        _keep(tape, vertex, _visit(tape, data, centroid, centroid, 0.0))

    for remaining in range(iterations * vertices, -1, -1):
        best = worst = 0
        for vertex in range(vertices):
            best = vertex if simplex[vertex, LOSS] < simplex[best, LOSS] else best
            worst = vertex if simplex[vertex, LOSS] >= simplex[worst, LOSS] else worst
        lowest, highest = simplex[best, LOSS], simplex[worst, LOSS]
        if not remaining or stop[0] or lowest <= tape.floor or lowest >= highest * (1.0 - gain):
            _visit(tape, data, simplex[best], simplex[best], 0.0)
            return
        next_highest = lowest
        for slot in range(tape.count):
            centroid[slot] = 0.0
        for vertex in range(vertices):
            if vertex != worst:
                next_highest = max(next_highest, simplex[vertex, LOSS])
                for slot in range(tape.count):
                    centroid[slot] += simplex[vertex, slot] / (vertices - 1)

        loss = _visit(tape, data, centroid, simplex[worst], REFLECT)
        if loss < highest:
            _keep(tape, worst, loss)
        if lowest <= loss < next_highest:
            continue
        # The worst vertex may have just been reflected, and the line then points the other way.
        loss = _visit(tape, data, centroid, simplex[worst], EXPAND if loss < lowest else CONTRACT)
        if loss < simplex[worst, LOSS]:
            _keep(tape, worst, loss)
        elif simplex[worst, LOSS] >= lowest:
            for vertex in range(vertices):
                if vertex != best:
                    _keep(tape, vertex, _visit(tape, data, simplex[best], simplex[vertex], CONTRACT))
