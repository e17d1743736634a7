"""Beam search for the closest lattice point: rounds a regression to whole signs, and to as few as will do.

Signs can move between rules without changing the series, so the regression has many solutions. A beam
decides one gap at a time, the best determined first, and prices each sign as the search does.
"""

import math
from typing import Annotated

import numpy as np

from skerry_agents.problems.lsystem.genome import PRICE, Counts, Genome, size_of
from skerry_agents.problems.lsystem.signs.regression import (
    MAX_GAPS,
    Regression,
    eliminate,
    least_variance,
    set_up,
    variance_of,
)
from skerry_shared.jit.decorators import lean_kernel, subroutine
from skerry_shared.jit.structs import Int, Struct
from skerry_shared.record import Floats

BEAM = 32
REACH = 2  # whole numbers tried to each side of the nearest
HOPELESS = 25.0  # chi-squared behind the leader
RIDGE = 0.5  # stands in for the price of the signs that are still undecided
WOBBLE = 0.08  # the share by which the true step may differ from a trial one
LEAST_NOISE = 0.05  # in steps: less would add nothing but rounding error


class Lattice(Struct):
    """For signs g the cost is g'Ag - 2b'g, with A in `form` and b in its last column."""

    members: Int
    order: Annotated[Counts, np.int64, (MAX_GAPS + 1,)]  # of elimination; gaps are decided in reverse
    form: Annotated[Floats, np.float64, (MAX_GAPS + 1, MAX_GAPS + 1)]
    costs: Annotated[Floats, np.float64, (BEAM,)]
    signs: Annotated[Floats, np.float64, (2, BEAM, MAX_GAPS)]  # two generations, by parity of the rank
    offers: Int
    offer_cost: Annotated[Floats, np.float64, (BEAM + 1,)]
    offer_value: Annotated[Floats, np.float64, (BEAM + 1,)]
    offer_member: Annotated[Counts, np.int64, (BEAM + 1,)]


@lean_kernel
def best_signs(
    unsigned: Genome, values: Floats, steps: Floats, regression: Regression, lattice: Lattice, signs: Counts
) -> float:
    """Set the net signs of each gap, trying each of `steps`, and return the model's cost in nats."""
    best = math.inf
    if not set_up(regression, unsigned, values):
        return best
    variance = least_variance(regression)
    for step in steps:
        _pose(lattice, regression, step, max(variance / step**2, LEAST_NOISE**2))
        _factorise(lattice, regression.gaps)
        lattice.members, lattice.costs[0] = 1, 0.0
        for rank in range(regression.gaps - 1, -1, -1):
            _decide(lattice, rank, regression.gaps)
        for member in range(lattice.members):
            cost = _cost(regression, lattice.signs[0, member])
            if cost < best - 1e-6:
                best = cost
                for gap in range(regression.gaps):
                    signs[gap] = lattice.signs[0, member, gap]
    return best + PRICE * size_of(unsigned)


@subroutine
def _pose(lattice: Lattice, regression: Regression, step: float, variance: float) -> None:
    """The form for a series measured in steps, with the error of the trial step solved out of it."""
    gaps, products, stiffness = regression.gaps, regression.products, variance / WOBBLE**2
    # Only what the signs can explain counts, or a larger step would shrink the noise.
    explained = products[gaps, gaps] - regression.reduced[gaps, gaps]
    scale = explained / step**2 + stiffness
    for row in range(gaps):
        pull = products[row, gaps] / step / scale
        for column in range(gaps):
            lattice.form[row, column] = (
                products[row, column] - pull * products[column, gaps] / step
            ) / variance
        lattice.form[row, row] += RIDGE
        lattice.form[row, gaps] = lattice.form[gaps, row] = pull * stiffness / variance
        lattice.order[row] = row
    lattice.form[gaps, gaps], lattice.order[gaps] = 0, gaps


@subroutine
def _factorise(lattice: Lattice, gaps: int) -> None:
    """Eliminate the least determined gap first, so that it is decided last, when most is known."""
    form, order = lattice.form, lattice.order
    for rank in range(gaps):
        for later in range(rank + 1, gaps):
            if form[order[later], order[later]] < form[order[rank], order[rank]]:
                order[rank], order[later] = order[later], order[rank]
        pivot = order[rank]
        form[pivot, pivot] = max(form[pivot, pivot], RIDGE)
        eliminate(form, order, rank, gaps + 1)


@subroutine
def _decide(lattice: Lattice, rank: int, gaps: int) -> None:
    """Give every member each likely value of one more gap, and keep the cheapest."""
    gap, before, after = lattice.order[rank], lattice.signs[1 - rank % 2], lattice.signs[rank % 2]
    firmness = lattice.form[gap, gap]
    lattice.offers = 0
    for member in range(lattice.members):
        pull = lattice.form[gap, gaps]
        for later in range(rank + 1, gaps):
            pull -= lattice.form[gap, lattice.order[later]] * before[member, lattice.order[later]]
        centre = pull / firmness
        for shift in range(-REACH, REACH + 1):
            value = np.rint(centre) + shift
            price = max(2 * PRICE * abs(value) - RIDGE * value**2, 0.0)
            _offer(lattice, lattice.costs[member] + firmness * (value - centre) ** 2 + price, member, value)
    lattice.members = 0
    for offer in range(lattice.offers):
        if lattice.offer_cost[offer] < lattice.offer_cost[0] + HOPELESS:
            for column in range(gaps):
                after[offer, column] = before[lattice.offer_member[offer], column]
            after[offer, gap], lattice.costs[offer] = lattice.offer_value[offer], lattice.offer_cost[offer]
            lattice.members += 1


@subroutine
def _offer(lattice: Lattice, cost: float, member: int, value: float) -> None:
    """Insert into the offers, which are sorted by cost. The dearest falls off the end."""
    place = lattice.offers
    while place and cost < lattice.offer_cost[place - 1]:
        lattice.offer_cost[place] = lattice.offer_cost[place - 1]
        lattice.offer_member[place] = lattice.offer_member[place - 1]
        lattice.offer_value[place] = lattice.offer_value[place - 1]
        place -= 1
    lattice.offer_cost[place], lattice.offer_member[place], lattice.offer_value[place] = cost, member, value
    lattice.offers = min(lattice.offers + 1, BEAM)


@subroutine
def _cost(regression: Regression, signs: Floats) -> float:
    """The negative log-likelihood at the best step, plus the price of the signs."""
    gaps, products = regression.gaps, regression.products
    along, length, count = 0.0, 0.0, 0.0
    for row in range(gaps):
        if signs[row]:
            along += signs[row] * products[row, gaps]
            count += abs(signs[row])
            for column in range(gaps):
                length += signs[row] * products[row, column] * signs[column]
    variance = variance_of(regression, products[gaps, gaps] - along * (along / max(length, 1e-9)))
    return regression.rows / 2 * math.log(variance) + PRICE * count
