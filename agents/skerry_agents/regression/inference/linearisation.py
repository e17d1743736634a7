"""A regression as inference sees it: a cost, and the R factor of the QR decomposition of its Jacobian."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_shared.record import Floats

Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

SINGULAR = 1e-14  # of the largest singular value
INVOLVED = 1e-3  # the least share of a quantity in a direction that the data cannot see


class Linearisation(NamedTuple):
    """For each point of a batch."""

    costs: Floats  # the sum of squares, or -2 log likelihood; infinite where the model is undefined
    factors: Floats  # R of [Jacobian of the model | data - model], both weighted: a square for each point


Linearise: TypeAlias = Callable[[Floats, Indices], Linearisation]
"""From rows of parameters, and the group of the data on which each is to be tried."""


class Scale(Enum):
    """What is known of the size of the errors."""

    UNKNOWN = auto()  # the cost is a sum of squares, in any unit
    FITTED = auto()  # the cost is -2 log likelihood, with the scale at its most likely value
    KNOWN = auto()  # the cost is chi-squared or a deviance


@dataclass(frozen=True)
class Regression:
    """A model and its data. All arrays but `rows` have an entry for each of `names`."""

    linearise: Linearise
    names: Sequence[str]
    rows: Indices  # of each group; a table without groups is one group
    lower: Floats
    upper: Floats  # equal bounds fix a parameter
    shared: Mask  # one value serves all groups
    offsets: Mask  # such as linear parameters and phases, which may well be zero
    scale: Scale = Scale.UNKNOWN
    rounding: float = 0.0  # the error of one weighted residual that the arithmetic alone makes
    jumps: Mask | bool = False  # the model changes with these only in steps, so they have no derivative


def factors_of(jacobian: Floats, residuals: Floats, counts: Indices) -> Floats:
    """The R factor of each run of rows, whose lengths are `counts`."""
    matrix = np.column_stack([jacobian, residuals])
    matrix[~np.isfinite(matrix)] = 0
    factors = np.zeros((len(counts), matrix.shape[1], matrix.shape[1]))
    starts = np.cumsum(counts) - counts
    for count in np.unique(counts):
        alike = counts == count
        factors[alike, :count] = np.linalg.qr(matrix[starts[alike, None] + np.arange(count)], "r")
    return factors


def merged(*factors: Floats) -> Floats:
    """The R factor of all the rows that these stand for."""
    return np.asarray(np.linalg.qr(np.concatenate(factors, axis=-2), "r"))


def least_squares(function: Callable[[Floats, int], tuple[Floats, Floats]]) -> Linearise:
    """From a plain function of the parameters and the group, which gives data - model and d(model)."""

    def linearise(points: Floats, groups: Indices) -> Linearisation:
        residuals, jacobians = zip(*map(function, points, groups.tolist()), strict=True)
        costs = np.array([own @ own for own in residuals])
        counts = np.array([len(own) for own in residuals])
        factors = factors_of(np.concatenate(jacobians), np.concatenate(residuals), counts)
        return Linearisation(np.where(np.isnan(costs), np.inf, costs), factors)

    return linearise


class Decomposition:
    """The singular value decomposition of each Jacobian, with its columns scaled to one length."""

    def __init__(self, factors: Floats, held: Mask) -> None:
        """Parameters that are `held` take no part."""
        jacobians = np.where(held[..., None, :], 0, np.nan_to_num(factors[:, :-1, :-1], posinf=0, neginf=0))
        self.lengths = np.hypot.reduce(jacobians, axis=1)
        self._held = held
        self._units = np.where(self.lengths > 0, self.lengths, 1)
        left, singular, right = np.linalg.svd(jacobians / self._units[:, None])
        self._seen = singular > SINGULAR * singular[:, :1]
        self.singular = np.where(self._seen, singular, np.inf)
        self._directions = np.where(held[..., None], 0, right.swapaxes(1, 2))
        self._pull = np.einsum("bij,bi->bj", left, factors[:, :-1, -1]) * self._seen

    @property
    def rank(self) -> Indices:
        return np.asarray(self._seen.sum(axis=1))

    @property
    def promise(self) -> Floats:
        """What a Gauss-Newton step would take off the cost."""
        return np.asarray(np.square(self._pull).sum(axis=1))

    @property
    def root(self) -> Floats:
        """Times its own transpose, it is the pseudo-inverse of J'J. That product may underflow."""
        return np.asarray(self._directions / self.singular[:, None] / self._units[..., None])

    def step(self, damping: Floats) -> Floats:
        """Marquardt's step."""
        shrunk = self._pull / (1 + damping[:, None] / self.singular**2)
        return np.asarray(np.einsum("bij,bj->bi", self.root, shrunk))

    def unseen(self, gradients: Floats) -> Mask:
        """Whether each quantity can change and leave the curve as it is. Each row is one's gradient."""
        scaled = np.where(self._held[..., None, :], 0, gradients / self._units[:, None])
        hidden = np.hypot.reduce((scaled @ self._directions) * ~self._seen[:, None], axis=2)
        return np.asarray(hidden > INVOLVED * np.hypot.reduce(scaled, axis=2))
