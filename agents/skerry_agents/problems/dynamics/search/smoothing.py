"""Penalised quintic splines, with the smoothness chosen by generalised maximum likelihood (Wahba)."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy  # it loads each part on first use, and a fit of given equations needs none

from skerry_shared.record import Floats

DEGREE, PENALISED = 5, 3  # of the spline, and of the derivative whose square is the penalty
PENALTIES = np.logspace(-9, 9, 28)
NOTICEABLE = 3e-4  # of the spread, in the median residual: a sharp bend alone is no noise
NEIGHBOURS = 21  # steps over which the density of the rows is averaged


class Smooth(NamedTuple):
    curve: "scipy.interpolate.BSpline"
    noisy: bool  # if not, it passes through the rows
    deviation: float  # of the noise, in a row of the median weight


def smoothed(times: Floats, values: Floats, roots: Floats) -> Smooth:
    """`roots` weigh the rows, which lie at two or more times."""
    unit, roots = float(np.abs(values).max()) or 1.0, roots / np.median(roots)
    design, target = _design(times.tobytes(), roots.tobytes()), roots * values / unit
    moments, free = design.basis.T @ target, len(times) - min(PENALISED, design.degree)
    fits = np.transpose([scipy.linalg.lapack.dpbtrs(factor, moments)[0] for factor in design.factors])
    residuals = target[:, None] - design.basis @ fits
    misfits = np.square(residuals).sum(axis=0) + design.weights * np.square(design.roughness @ fits).sum(
        axis=0
    )
    best = np.argmin(free * np.log(misfits + 1e-300) + design.volumes)
    noisy = np.median(np.abs(residuals[:, best])) > NOTICEABLE * np.std(target)
    curve = scipy.interpolate.BSpline(design.knots, unit * fits[:, best], design.degree)
    return Smooth(curve, bool(noisy), unit * math.sqrt(misfits[best] / max(free, 1)))


class _Design(NamedTuple):
    knots: Floats
    degree: int
    basis: "scipy.sparse.csr_array"
    roughness: "scipy.sparse.csr_array"
    weights: Floats  # of the penalty, each with the next two
    factors: list[Floats]
    volumes: Floats


@lru_cache(maxsize=16)
def _design(packed_times: bytes, packed_roots: bytes) -> _Design:
    """All that does not depend on the values, which the states of a run mostly share."""
    times, roots = np.frombuffer(packed_times), np.frombuffer(packed_roots)
    sites = np.unique(times)
    degree = DEGREE if len(sites) > DEGREE else 1
    edge, order = (degree + 1) // 2, min(PENALISED, degree)
    knots = np.concatenate([[sites[0]] * (degree + 1), sites[edge:-edge], [sites[-1]] * (degree + 1)])
    basis = scipy.sparse.diags_array(roots) @ scipy.interpolate.BSpline.design_matrix(times, knots, degree)
    roughness = _roughness(sites, knots, degree, order)
    gram, penalty = (_bands(matrix.T @ matrix, degree) for matrix in (basis, roughness))
    tried = {
        weight: scipy.linalg.lapack.dpbtrf(gram + weight * penalty)
        for weight in PENALTIES[: None if degree == DEGREE else 1]
    }
    factors = {weight: factor for weight, (factor, failed) in tried.items() if not failed}
    weights = np.array([*factors])
    volumes = 2 * np.log([factor[-1] for factor in factors.values()]).sum(axis=1)
    volumes -= (len(sites) - order) * np.log(weights)
    return _Design(knots, degree, basis, roughness, weights, [*factors.values()], volumes)


def _roughness(sites: Floats, knots: Floats, degree: int, order: int) -> "scipy.sparse.csr_array":
    """From coefficients to those of a derivative, by the local step, so that sparse rows bend less."""
    matrix = scipy.sparse.eye_array(len(sites), format="csr")
    usual = np.diff(sites).mean()
    for level in range(1, order + 1):
        widths = (knots[degree + 1 : -level] - knots[level : -degree - 1]) / (degree + 1 - level) / usual
        matrix = scipy.sparse.diags_array(1 / widths) @ (matrix[1:] - matrix[:-1])
    local = scipy.ndimage.uniform_filter1d(widths, NEIGHBOURS)
    return scipy.sparse.diags_array(np.sqrt(widths) * local ** (order - 0.5)) @ matrix


def _bands(matrix: "scipy.sparse.csr_array", width: int) -> Floats:
    return np.array([np.pad(matrix.diagonal(offset), (offset, 0)) for offset in range(width, -1, -1)])
