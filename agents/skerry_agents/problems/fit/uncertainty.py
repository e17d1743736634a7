"""Standard errors, from a QR factorisation of the Jacobian, and what they say about each parameter."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.fit.fitter import Fitter
from skerry_agents.problems.fit.residuals import pattern
from skerry_agents.problems.fit.sample import Sample
from skerry_agents.problems.fit.setup import Setup
from skerry_shared.expression.evaluation import values_of
from skerry_shared.record import Floats

CHUNK = 4096  # rows of the Jacobian held at a time
SINGULAR = 1e-14  # of the largest singular value
INVOLVED = 1e-3  # the least share of a parameter in a direction that the data cannot see
ENTANGLED = 100.0  # how many times the other parameters may widen an error
EXACT_ENOUGH = 1e-8  # of the spread: below it, any pattern is rounding
CLEAR_PATTERN = 2.0
FLAT = 0.2  # of the change in the curve that the derivative promises


class Slope:
    """The model's derivatives at a fit, boiled down to a small square matrix."""

    def __init__(self, setup: Setup, fitter: Fitter, genes: Floats) -> None:
        triangle = np.zeros((len(genes) + 1,) * 2)
        residuals = _misses(setup, genes, fitter.sample) * np.sqrt(fitter.sample.weights)
        self.error = float(np.linalg.norm(residuals))
        influence = stiffness = 0.0
        for start in range(0, len(residuals), CHUNK):
            rows = slice(start, start + CHUNK)
            jacobian, trust = fitter.derivatives(genes, rows)
            block = np.vstack([jacobian, np.nan_to_num(residuals[rows], posinf=0, neginf=0)])
            triangle = np.asarray(np.linalg.qr(np.hstack([triangle.T, block]).T, "r"))
            influence += np.square(trust * block[-1]).sum()
            stiffness += (trust * (2 * trust - 1)).sum() / len(residuals)

        self.lengths = np.hypot.reduce(triangle[:, :-1], axis=0)
        self._units = np.where(self.lengths > 0, self.lengths, 1)
        left, singular, self._directions = np.linalg.svd(triangle[:-1, :-1] / self._units)
        self._seen = singular > SINGULAR * singular[0]
        self._inverse = self._directions[self._seen].T / singular[self._seen]
        self._pull = (left.T @ triangle[:-1, -1])[self._seen]
        self.freedom = len(setup.whole) - int(self._seen.sum())
        # Huber's formula for an M-estimate. For least squares it is the usual s^2.
        noise = np.sqrt(influence / self.freedom) / abs(stiffness) if self.freedom > 0 else np.inf
        self.noise = max(noise, setup.rounding / np.sqrt(len(setup.whole)))

    @property
    def correction(self) -> Floats:
        """What is left to go to the least sum of squares, with the digits that normal equations lose."""
        return np.asarray(self._inverse @ self._pull / self._units)

    @property
    def shortfall(self) -> float:
        """The length of the correction, in standard errors."""
        return float(np.linalg.norm(self._pull) / self.noise)

    @property
    def unseen(self) -> NDArray[np.bool_]:
        """The parameters that can change, alone or together, and leave the curve as it is."""
        return np.asarray(np.linalg.norm(self._directions[~self._seen], axis=0) > INVOLVED)

    @property
    def inflation(self) -> Floats:
        """How much wider each error is than if all other parameters were known."""
        return np.where(self.unseen, np.inf, np.linalg.norm(self._inverse, axis=1))

    @property
    def standard_errors(self) -> Floats:
        return np.where(self.unseen, np.inf, self.noise * self.inflation / self._units)


def _misses(setup: Setup, genes: Floats, sample: Sample) -> Floats:
    """The residuals; in extended precision for a small fit, in case it is so close that rounding shows."""
    if len(sample) > CHUNK:
        return setup.misses(genes, sample)
    point = {**setup.named(genes), **sample.inputs}
    extended: dict[str, Any] = {name: np.asarray(value, np.longdouble) for name, value in point.items()}
    fitted = values_of(setup.anatomy.formula, extended)
    return ((sample.target - fitted) / setup.spread).astype(np.float64)


class Verdict(NamedTuple):
    undetermined: list[str]
    remarks: list[str]


def verdict(setup: Setup, slope: Slope, genes: Floats) -> Verdict:
    anatomy = setup.anatomy
    vague = (slope.standard_errors > np.abs(genes)) & (slope.freedom > 0)
    idle = slope.lengths == 0
    for slot in np.flatnonzero(vague & ~idle & anatomy.mask(anatomy.nonlinear)).tolist():
        idle[slot] = _is_flat(setup, slope, genes, slot)
    # A linear parameter or a phase may simply be near zero, unless it is tied to one that has run away.
    loose = vague & (slope.inflation > ENTANGLED)
    runaway = (loose & anatomy.mask(set(anatomy.nonlinear) - set(anatomy.phases))).any()
    entangled = (slope.unseen | (loose & runaway)) & ~idle
    at_bound = (genes == anatomy.lower) | (genes == anatomy.upper)
    findings = {
        "The data cannot determine {}, on which the fit hardly depends.": idle,
        "The data cannot determine {}, only a combination. Fix one with bounds, or drop it.": entangled,
        "The standard error exceeds the value for {}.": vague & ~idle & ~entangled,
        "The fit stops at a bound for {}, so take the standard errors as rough.": at_bound,
    }

    def named(mask: NDArray[np.bool_]) -> list[str]:
        chosen = set(np.array(anatomy.parameters)[mask])
        return [name for name in anatomy.formula.names() if name in chosen]

    remarks = [text.format(", ".join(named(mask))) for text, mask in findings.items() if mask.any()]
    if slope.error > EXACT_ENOUGH and pattern(setup, genes) > CLEAR_PATTERN:
        remarks.append("The residuals show a pattern: the model misses part of what the data does.")
    if slope.freedom <= 0:
        remarks.append("Standard errors need more rows than parameters.")
    return Verdict(named(idle | entangled), remarks)


def _is_flat(setup: Setup, slope: Slope, genes: Floats, slot: int) -> bool:
    """Whether a step that should show above the noise barely does, as when a decay is over at once."""
    sample = setup.common
    step = np.eye(len(genes))[slot] * np.nan_to_num(slope.noise / slope.lengths[slot])
    misses = setup.misses(genes, sample)
    changes = [setup.misses(genes + sign * step, sample) - misses for sign in (1, -1)]
    return any(sample.rms(change) < FLAT * slope.noise for change in changes)
