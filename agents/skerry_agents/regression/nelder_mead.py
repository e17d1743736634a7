"""Nelder and Mead's search, over the parameters that cannot be solved for exactly."""

from skerry_agents.problems.contract import Flag
from skerry_agents.regression.normal_equations import solve_linear
from skerry_agents.regression.tape import MAX_PARAMETERS, ON_PARAMETERS, Machine
from skerry_shared.jit.decorators import subroutine
from skerry_shared.record import Floats

LOSS = MAX_PARAMETERS  # a vertex holds its parameters, then its loss
FIRST_REACH = 0.1
REFLECT, EXPAND, CONTRACT = -1.0, 2.0, 0.5  # places on the line from the centroid to the worst vertex


@subroutine
def _visit(machine: Machine, data: Floats, start: Floats, end: Floats, share: float) -> float:
    """Put the parameters `share` of the way from `start` to `end`, and return their loss."""
    for slot in range(machine.count):
        value = start[slot] + share * (end[slot] - start[slot])
        if machine.bounded and slot >= machine.linear:
            value = min(max(value, machine.lower[slot]), machine.upper[slot])
        machine.parameters[slot] = value
    machine.stale |= ON_PARAMETERS
    return solve_linear(machine, data)


@subroutine
def _keep(machine: Machine, vertex: int, loss: float) -> None:
    for slot in range(machine.count):
        machine.simplex[vertex, slot] = machine.parameters[slot]
    machine.simplex[vertex, LOSS] = loss


@subroutine
def nelder_mead(
    machine: Machine, data: Floats, loss: float, iterations: int, gain: float, stop: Flag
) -> None:
    """Improve on the parameters, whose loss is given. An iteration replaces as many vertices as there are."""
    simplex, vertices = machine.simplex, machine.count - machine.linear + 1
    centroid = machine.origin
    _keep(machine, 0, loss)
    for vertex in range(1, vertices):
        slot = machine.linear + vertex - 1
        for other in range(machine.count):
            centroid[other] = simplex[0, other]
        reach = FIRST_REACH * (abs(centroid[slot]) or 1.0)
        centroid[slot] += -reach if machine.bounded and centroid[slot] >= machine.upper[slot] else reach
        _keep(machine, vertex, _visit(machine, data, centroid, centroid, 0.0))

    for remaining in range(iterations * vertices, -1, -1):
        best = worst = 0
        for vertex in range(vertices):
            best = vertex if simplex[vertex, LOSS] < simplex[best, LOSS] else best
            worst = vertex if simplex[vertex, LOSS] >= simplex[worst, LOSS] else worst
        lowest, highest = simplex[best, LOSS], simplex[worst, LOSS]
        if not remaining or stop[0] or lowest <= machine.floor or lowest >= highest * (1.0 - gain):
            _visit(machine, data, simplex[best], simplex[best], 0.0)
            return
        next_highest = lowest
        for slot in range(machine.count):
            centroid[slot] = 0.0
        for vertex in range(vertices):
            if vertex != worst:
                next_highest = max(next_highest, simplex[vertex, LOSS])
                for slot in range(machine.count):
                    centroid[slot] += simplex[vertex, slot] / (vertices - 1)

        loss = _visit(machine, data, centroid, simplex[worst], REFLECT)
        if loss < highest:
            _keep(machine, worst, loss)
        if lowest <= loss < next_highest:
            continue
        # The worst vertex may have just been reflected, and the line then points the other way.
        loss = _visit(machine, data, centroid, simplex[worst], EXPAND if loss < lowest else CONTRACT)
        if loss < simplex[worst, LOSS]:
            _keep(machine, worst, loss)
        elif simplex[worst, LOSS] >= lowest:
            for vertex in range(vertices):
                if vertex != best:
                    _keep(machine, vertex, _visit(machine, data, simplex[best], simplex[vertex], CONTRACT))
