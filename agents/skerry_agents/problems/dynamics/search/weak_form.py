"""One state's equation in weak form: from each measurement to the next, it gains the integral of its rate.

The rate is evaluated along the smoothed states, so each state can be fitted alone and nothing is simulated.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import scipy  # it loads each part on first use, and a fit of given equations needs none

from skerry_agents.problems.dynamics.search.rates import Term
from skerry_agents.problems.dynamics.search.sample import NODE_WEIGHTS, Sample
from skerry_agents.problems.dynamics.search.smoothing import NOTICEABLE, Smooth
from skerry_shared.data.norms import root_mean_square
from skerry_shared.data.precision import rounding_steps
from skerry_shared.record import Floats

DRIFT = 0.01  # of the noise's variance: what the errors of the smoothed states add to each step
END_ERROR, INNER_ERROR = 3e-2, 5e-4  # of a spline's sixth difference; the first halves with each row
EVEN_SHARE = 0.85  # of clean rows weigh about the same, or else a rough rate would fit only the calmest
LEAST_ERROR = 1e-6  # of a usual step
CLEAN_ROWS, NOISY_ROWS = 100, 300  # the most that rows count for; the misses on clean ones follow each other
DOUBTFUL = 0.3  # the worth of a gain on clean rows that is within the errors of the splines
FLOOR = 1e-3  # a misfit below it gains nothing


class WeakForm:
    """Its rows are whitened, so that a right rate leaves a mean square, its *misfit*, of 1 or less."""

    def __init__(self, sample: Sample, place: int) -> None:
        self.sample = sample
        parts, first = [], 0
        for run, smooth, roots in zip(sample.runs, sample.curves[place], sample.roots, strict=True):
            rows = np.flatnonzero(run.seen[:, place])
            times, values = run.times[rows], run.values[rows, place]
            noise = _noise(smooth, times, values, roots[rows, place])
            middles = first + (rows[:-1] + rows[1:] - 1) // 2
            slopes = smooth.curve(sample.columns[sample.known[0]][middles], 1)
            parts.append([first + rows[:-1], np.diff(rows), middles, slopes, np.diff(times), np.diff(values)])
            parts[-1] += [noise[:-1], noise[1:], _spline_errors(smooth, times), rows[1:] < rows[-1]]
            first += len(run) - 1
        starts, counts, middles, slopes, spans, steps, before, after, errors, linked = np.hstack(parts)

        least = max(sample.tolerance, LEAST_ERROR) * root_mean_square(steps) + 1e-12 * sample.scales[place]
        drift = DRIFT + np.square(steps / (np.std(sample.columns[sample.states[place]]) + least))
        least += np.quantile(errors if sample.noisy else np.hypot(errors, after), EVEN_SHARE)
        variances = before**2 + after**2 * (1 + drift) + errors**2 + least**2
        self._root = scipy.linalg.cholesky_banded([variances, -(after**2) * linked], lower=True)
        self._quadrature = _quadrature(starts.astype(int), counts.astype(int), sample.spans)
        self.target = self._whitened(steps[:, None])[:, 0]
        self.rows = min(len(steps), NOISY_ROWS if sample.noisy else CLEAN_ROWS)

        # The same equation at single points, which is far cheaper and less exact.
        weights = spans / np.sqrt(variances)
        self.middles, self.slopes = middles.astype(int), slopes
        self.weights = weights.clip(max=np.median(weights[weights > 0]))

    def integrals(self, values: Floats) -> Floats:
        """A column for each row of `values`, which are those of some functions at the sample's nodes."""
        return self._whitened(self._quadrature @ values.T)

    def matrix(self, terms: Sequence[Term]) -> Floats:
        """The integral of each term, and then the target."""
        values = linearised(terms, self.sample.nodes)[: len(terms)]
        return np.column_stack([self.integrals(values), self.target])

    def nats(self, squares: float) -> float:
        """To state the rows, given residuals with this sum of squares."""
        nats = self.rows / 2 * math.log(squares / len(self.target) + FLOOR)
        return nats if nats > 0 or self.sample.noisy else DOUBTFUL * nats

    def _whitened(self, columns: Floats) -> Floats:
        return (
            np.asarray(scipy.linalg.lapack.dtbtrs(self._root, columns, uplo="L")[0])
            if columns.size
            else columns
        )


def linearised(terms: Sequence[Term], columns: Mapping[str, Floats]) -> Floats:
    """A row for each term, and then one for its derivative by each of its constants."""
    parts = [term.values(columns) for term in terms]
    none = np.empty((0, len(next(iter(columns.values())))))
    return np.concatenate([none, *(part[:1] for part in parts), *(part[1:] for part in parts)])


def _noise(smooth: Smooth, times: Floats, values: Floats, roots: Floats) -> Floats:
    """The standard deviation of each value. Clean ones have their rounding, and what the spline misses."""
    if smooth.noisy:
        return np.asarray(smooth.deviation * np.median(roots) / roots)
    rounding = np.minimum(rounding_steps(values) / 2, NOTICEABLE * values.std())
    return np.asarray(
        np.hypot(rounding, scipy.ndimage.maximum_filter1d(np.abs(values - smooth.curve(times)), 3))
    )


def _spline_errors(smooth: Smooth, times: Floats) -> Floats:
    """Between each two rows, from the jumps of its highest derivative nearby."""
    spans, degree = np.diff(times), smooth.curve.k
    scaled = smooth.curve.construct_fast(smooth.curve.t / spans.mean(), smooth.curve.c, degree)
    highest, spans = scaled((times[:-1] + spans / 2) / spans.mean(), degree), spans / spans.mean()
    jumps = scipy.ndimage.maximum_filter1d(np.abs(np.diff(highest, prepend=highest[0])), degree + 2)
    inward = np.minimum(np.arange(len(spans)), np.arange(len(spans))[::-1])
    widths = np.maximum(spans, scipy.ndimage.uniform_filter1d(spans, 3))
    return np.asarray((INNER_ERROR + END_ERROR * 0.5**inward) * jumps * spans * widths ** (degree - 1))


def _quadrature(starts: np.ndarray, counts: np.ndarray, spans: Floats) -> "scipy.sparse.csr_array":
    """From values at the nodes to their integrals over `counts` intervals from each of `starts`."""
    ends, size = np.cumsum(counts), len(NODE_WEIGHTS)
    intervals = np.arange(ends[-1]) + np.repeat(starts - ends + counts, counts)
    weights, nodes = np.outer(spans[intervals] / 2, NODE_WEIGHTS), size * intervals[:, None] + np.arange(size)
    shape = len(starts), size * len(spans)
    return scipy.sparse.csr_array((weights.ravel(), nodes.ravel(), size * np.append(0, ends)), shape)
