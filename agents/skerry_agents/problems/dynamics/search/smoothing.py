"""Penalised quintic splines, with the smoothness chosen by generalised maximum likelihood (Wahba)."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import LinAlgError, cho_solve_banded, cholesky_banded
from scipy.ndimage import uniform_filter1d

from skerry_shared.record import Floats

DEGREE, PENALISED = 5, 3  # of the spline, and of the derivative whose square is the penalty
PENALTIES = np.logspace(-9, 9, 28)
NOTICEABLE = 3e-4  # of the spread, in the median residual: a sharp bend alone is no noise
NEIGHBOURS = 21  # steps over which the density of the rows is averaged


class Smooth(NamedTuple):
    curve: BSpline
    noisy: bool  # if not, it passes through the rows


def smoothed(times: Floats, values: Floats, roots: Floats) -> Smooth:
    """`roots` weigh the rows, which lie at two or more times."""
    sites, unit = np.unique(times), float(np.abs(values).max()) or 1.0
    degree = DEGREE if len(sites) > DEGREE else 1
    edge = (degree + 1) // 2
    knots = np.concatenate([[sites[0]] * (degree + 1), sites[edge:-edge], [sites[-1]] * (degree + 1)])
    roots = roots / np.median(roots)
    basis, target = (
        sparse.diags_array(roots) @ BSpline.design_matrix(times, knots, degree),
        roots * values / unit,
    )
    order = min(PENALISED, degree)
    roughness = _roughness(sites, knots, degree, order)
    gram, penalty = (_bands(matrix.T @ matrix, degree) for matrix in (basis, roughness))
    moments, fits = basis.T @ target, []
    for weight in PENALTIES if degree == DEGREE else PENALTIES[:1]:
        try:
            factor = cholesky_banded(gram + weight * penalty, check_finite=False)
        except LinAlgError:
            continue
        coefficients = cho_solve_banded((factor, False), moments, check_finite=False)
        misfit = (
            np.square(target - basis @ coefficients).sum()
            + weight * np.square(roughness @ coefficients).sum()
        )
        volume = 2 * np.log(factor[-1]).sum() - (len(sites) - order) * math.log(weight)
        fits.append(((len(times) - order) * math.log(misfit + 1e-300) + volume, coefficients))
    _, coefficients = min(fits, key=lambda fit: fit[0])
    noisy = np.median(np.abs(target - basis @ coefficients)) > NOTICEABLE * np.std(target)
    return Smooth(BSpline(knots, unit * coefficients, degree), bool(noisy))


def _roughness(sites: Floats, knots: Floats, degree: int, order: int) -> sparse.csr_array:
    """From coefficients to those of a derivative, by the local step, so that sparse rows bend less."""
    matrix = sparse.eye_array(len(sites), format="csr")
    usual = np.diff(sites).mean()
    for level in range(1, order + 1):
        widths = (knots[degree + 1 : -level] - knots[level : -degree - 1]) / (degree + 1 - level) / usual
        matrix = sparse.diags_array(1 / widths) @ (matrix[1:] - matrix[:-1])
    local = uniform_filter1d(widths, NEIGHBOURS)
    return sparse.diags_array(np.sqrt(widths) * local ** (order - 0.5)) @ matrix


def _bands(matrix: sparse.csr_array, width: int) -> Floats:
    return np.array([np.pad(matrix.diagonal(offset), (offset, 0)) for offset in range(width, -1, -1)])
