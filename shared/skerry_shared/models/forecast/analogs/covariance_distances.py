"""Distances between windows' covariance matrices, by the statistics of multivariate analysis of variance."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from skerry_shared.models.forecast.analogs.delay_embedding import batches, runs
from skerry_shared.record import Floats

RIDGE = 1e-6  # of a channel's variance over the history; it keeps a flat window's covariance regular

# Of the eigenvalues of one covariance over the other. Each is 0 at a match, and the same both ways round.
OF_ROOTS: dict[str, Callable[[Floats], Floats]] = {
    "hotelling": lambda roots: (roots + 1 / roots - 2).sum(axis=-1),
    "pillai": lambda roots: np.abs(roots / (1 + roots) - 0.5).sum(axis=-1),
    "roy": lambda roots: np.abs(np.log(roots)).max(axis=-1),
    "wilks": lambda roots: np.log((1 + roots) / (2 * np.sqrt(roots))).sum(axis=-1),
    "joint": lambda roots: np.square(np.log(roots)).mean(axis=-1),
}


def moments(windows: Floats) -> tuple[Floats, Floats]:
    """The means and covariances of (windows, rows, channels)."""
    means = windows.mean(axis=1)
    centred = windows - means[:, None]
    return means, centred.mT @ centred / windows.shape[1] + RIDGE * np.eye(windows.shape[2])


class Covariances:
    def __init__(self, series: Floats, starts: NDArray[np.intp], window: int, distance: str) -> None:
        self._distance = distance
        channels = series.shape[1]
        parts = [
            moments(runs(series, window)[starts[batch]].reshape(-1, window, channels))
            for batch in batches(len(starts), window * channels)
        ]
        self._means, self._covariances = (np.concatenate(part) for part in zip(*parts, strict=True))
        if distance == "kullback-leibler":
            self._precisions = np.linalg.inv(self._covariances)

    def distances(self, window: Floats, count: int) -> Floats:
        """From `window` to the first `count` of the windows."""
        (mean,), (covariance,) = moments(window[None])
        if self._distance == "kullback-leibler":
            return self._divergence(mean, covariance, count)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        roots = np.linalg.eigvalsh(whitening @ self._covariances[:count] @ whitening.T)
        return OF_ROOTS[self._distance](np.maximum(roots, 1e-30))

    def _divergence(self, mean: Floats, covariance: Floats, count: int) -> Floats:
        """KL(C, S) + KL(S, C), in which the determinants cancel."""
        precision, theirs = np.linalg.inv(covariance), self._precisions[:count]
        traces = np.tensordot(theirs, covariance) + np.tensordot(self._covariances[:count], precision)
        apart = self._means[:count] - mean
        return np.asarray(
            (traces + np.einsum("ni,nij,nj->n", apart, theirs + precision, apart)) / 2 - len(mean)
        )
