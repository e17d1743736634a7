"""Polynomial ridge regression on the delay embedding, fitted to all windows at once."""

import math
from collections.abc import Callable
from functools import cache
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from skerry_shared.jit.decorators import kernel
from skerry_shared.models.forecast.analogs.delay_embedding import batches
from skerry_shared.record import Floats

MOST_TERMS = 340
MOST_ROWS = 20_000  # the latest are fitted
LEAST_RIDGE = 1e-13


def inputs_for(degree: int, available: int) -> int:
    """How many of the leading components a polynomial of this degree can take."""
    return max(count for count in range(available + 1) if math.comb(count + degree, degree) <= MOST_TERMS)


class Polynomial:
    def __init__(
        self, points: Floats, outcomes: Callable[[slice], Floats], degree: int, ridge: float
    ) -> None:
        """Fit `outcomes(rows)` at `points[rows]`. The ridge is on the points' own scale, so it damps most
        the components that vary least."""
        self._inputs = inputs_for(degree, points.shape[1])
        self._recipe = _recipe(self._inputs, degree)
        self._centre = points.mean(axis=0)
        rows = slice(max(len(points) - MOST_ROWS, 0), len(points))
        terms, wanted = self._terms(points[rows]), outcomes(rows)
        gram = terms @ terms.T
        diagonal = np.einsum("ii->i", gram)
        diagonal[1:] += LEAST_RIDGE * diagonal[1:] + ridge * len(wanted) + 1e-200
        scale = diagonal[:, None] ** -0.5
        self._coefficients = scale * np.linalg.solve(gram * scale * scale.T, scale * (terms @ wanted))

    def __call__(self, points: Floats) -> Floats:
        values = np.empty((len(points), self._coefficients.shape[1]))
        for batch in batches(len(points), len(self._coefficients)):
            np.matmul(self._terms(points[batch]).T, self._coefficients, out=values[batch])
        return values

    def _terms(self, points: Floats) -> Floats:
        return _monomials(np.ascontiguousarray((points - self._centre).T), self._recipe)


@cache
def _recipe(inputs: int, degree: int) -> NDArray[np.intp]:
    """For each monomial after the constant: an earlier one, and the input that it is multiplied by."""
    terms = [
        term for power in range(degree + 1) for term in combinations_with_replacement(range(inputs), power)
    ]
    places = {term: place for place, term in enumerate(terms)}
    return np.array([(places[term[:-1]], term[-1]) for term in terms[1:]], np.intp)


@kernel
def _monomials(inputs: Floats, recipe: NDArray[np.intp]) -> Floats:
    terms = np.empty((len(recipe) + 1, inputs.shape[1]))
    for point in range(inputs.shape[1]):
        terms[0, point] = 1.0
    for term in range(len(recipe)):
        earlier, factor = recipe[term, 0], recipe[term, 1]
        for point in range(inputs.shape[1]):
            terms[term + 1, point] = terms[earlier, point] * inputs[factor, point]
    return terms
