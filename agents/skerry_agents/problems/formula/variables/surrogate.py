"""A smooth surrogate of the data, for its gradients: kernel ridge regression with a learnt metric.

The metric is the average outer product of the last fit's gradients, as in the recursive feature machine of
Radhakrishnan and others. It learns to ignore the directions in which the target does not change.
"""

from typing import NamedTuple

import numpy as np

from skerry_shared.record import Floats

ROUNDS = 5
RIDGE = 1e-4
BANDWIDTH = 2.0  # times the root mean square distance between rows


class Surrogate(NamedTuple):
    error: float  # the mean absolute leave-one-out error, in standard deviations of the target
    gradients: Floats  # at each row, by each input


def fitted_surrogate(inputs: Floats, target: Floats) -> Surrogate:
    """`inputs` has a column for each input. The kernel is Matern's 3/2."""
    spreads = inputs.std(axis=0)
    points, target, height = (inputs - inputs.mean(axis=0)) / spreads, target - target.mean(), target.std()
    metric, fits = np.eye(len(spreads)), []
    for _ in range(ROUNDS):
        mapped = points @ metric
        norms = np.einsum("ij,ij->i", mapped, points)
        length = BANDWIDTH * np.sqrt(2 * norms.mean() / 3)
        distances = np.sqrt(np.abs(norms[:, None] + norms - 2 * mapped @ points.T)) / length
        decay = np.exp(-distances)
        inverse = np.linalg.inv((1 + distances) * decay + RIDGE * np.eye(len(target)))
        weights = inverse @ target
        pulls = decay * weights
        gradients = (pulls @ mapped - pulls.sum(axis=1)[:, None] * mapped) / length**2
        fits.append(Surrogate(float(np.abs(weights / np.diag(inverse)).mean() / height), gradients / spreads))
        metric = gradients.T @ gradients
        metric /= np.trace(metric)
    return min(fits, key=lambda fit: fit.error)
