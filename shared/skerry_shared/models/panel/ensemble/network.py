"""A global model: one small perceptron for all the series, trained by Adam on the absolute error.

It sees windows as they are, with their seasons, so it errs differently from the members that adjust for them.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from skerry_shared.models.panel.ensemble.embedding import Embedding, window_width
from skerry_shared.models.panel.ensemble.windows import Windows
from skerry_shared.record import Floats, Record
from skerry_shared.series.baselines import seasonal_naive
from skerry_shared.series.local.batches import last_rows, lengths_of, mean_known

Matrix: TypeAlias = NDArray[Any]  # single precision in training, for speed

HIDDEN = 96
BATCH = 256
RATE = 3e-3
EPOCHS = 15
FEWEST_EXAMPLES = 500  # at the last lead
LONGEST_WINDOW = 400


class Inputs(NamedTuple):
    """Windows in their own scales, and the seasonal naive forecasts that the network corrects."""

    features: Floats
    naive: Floats
    scale: Floats
    variation: Floats  # the scale as a share of the level

    @classmethod
    def of(cls, batch: Floats, season: int, horizon: int) -> Self:
        width = _width(season, horizon)
        batch = last_rows(batch, width)
        last = batch[:, -1:]
        sums = np.pad(np.nan_to_num(batch - last).cumsum(axis=1), ((0, 0), (1, 0)))
        smooth = (sums[:, season:] - sums[:, :-season]) / season + 0 * batch[:, : width - season + 1] + last
        points, level, step = Embedding.of(smooth, horizon)
        window = batch[:, -_lags(season) :].copy()
        changes = np.nan_to_num(mean_known(np.abs(window[:, season:] - window[:, :-season])))[:, None]
        scale = step if season == 1 else changes / 2 + step * season / 2
        for row in reversed(range(window.shape[1] - season)):  # a short series repeats its first cycle
            window[:, row] = np.where(np.isnan(window[:, row]), window[:, row + season], window[:, row])
        shape = np.arcsinh((window[:, -season:] - level) / scale)
        growth = np.arcsinh((window[:, season:] - window[:, :-season]) / scale)
        features = np.hstack([points / 3, shape, growth, np.log(step / scale)])
        return cls(
            features, seasonal_naive(window, [season], horizon), scale, scale / (np.abs(level) + scale)
        )


def _lags(season: int) -> int:
    return max(min(3 * season + 1, LONGEST_WINDOW), 2 * season, 8)


def _width(season: int, horizon: int) -> int:
    return max(window_width(horizon) + season - 1, _lags(season))


class Network(Record):
    season: int = Field(ge=1)
    layers: tuple[bytes, bytes, bytes]  # matrices with the biases as a last row, small enough to send often

    @classmethod
    def trained(
        cls, batch: Floats, seasons: Sequence[int], horizon: int, steps: int, seed: int
    ) -> Self | None:
        """None if the batch, which has no gaps, is too small to learn from."""
        for season in sorted({*seasons} or {1}, reverse=True):
            windows = Windows.of(batch, max(season + season // 2, 5), _width(season, horizon), horizon)
            if np.count_nonzero(~np.isnan(windows.aftereffects[:, -1])) >= FEWEST_EXAMPLES:
                break
        else:
            return None
        inputs = Inputs.of(windows.values, season, horizon)
        targets = np.clip((windows.aftereffects - inputs.naive) / inputs.scale, -1e3, 1e3)
        units = np.nanmedian(np.abs(targets), axis=0) + 0.1
        # Between the scaled error, which favours smooth series, and the percentage error.
        weights = ~np.isnan(targets) * np.sqrt(inputs.variation / inputs.variation.mean())
        centre = inputs.features.mean(axis=0)
        features, targets, weights = (
            each.astype(np.float32)
            for each in (inputs.features - centre, np.nan_to_num(targets) / units, weights)
        )
        steps = min(steps, EPOCHS * len(targets) // BATCH + 100)
        first, middle, final = _trained(features, targets, weights, steps, seed)
        first[-1] -= centre @ first[:-1]
        return cls(season=season, layers=(_packed(first), _packed(middle), _packed(final * units)))

    def forecasts(self, batch: Floats) -> Floats:
        """NaN for a series that is shorter than any that the network has seen."""
        first, middle, final = (np.frombuffer(layer, "<f2").astype(float) for layer in self.layers)
        layers = [first.reshape(-1, HIDDEN), middle.reshape(-1, HIDDEN), final.reshape(HIDDEN + 1, -1)]
        horizon = layers[-1].shape[1]
        forecasts = np.full((len(batch), horizon), np.nan)
        seen = lengths_of(batch) >= max(self.season + self.season // 2, 5)
        inputs = Inputs.of(batch[seen], self.season, horizon)
        forecasts[seen] = inputs.naive + inputs.scale * activations(layers, inputs.features)[-1]
        return forecasts


def _packed(layer: Matrix) -> bytes:
    return layer.astype("<f2").tobytes()


def activations(layers: Sequence[Matrix], features: Matrix) -> list[Matrix]:
    values = [features]
    for layer in layers:
        sums = values[-1] @ layer[:-1] + layer[-1]
        values.append(sums if layer is layers[-1] else np.maximum(sums, 0))
    return values


def gradients(layers: Sequence[Matrix], features: Matrix, targets: Matrix, weights: Matrix) -> list[Matrix]:
    """Of the weighted Huber loss, by backpropagation."""
    *inputs, outputs = activations(layers, features)
    adjoint, found = np.clip(5 * (outputs - targets), -1, 1) * weights, []
    for layer, given in zip(layers[::-1], inputs[::-1], strict=True):
        found.append(np.vstack([given.T @ adjoint, adjoint.sum(axis=0)]))
        if layer is not layers[0]:
            adjoint = (adjoint @ layer[:-1].T) * (given > 0)
    return found[::-1]


def _trained(features: Matrix, targets: Matrix, weights: Matrix, steps: int, seed: int) -> list[Matrix]:
    rng = np.random.default_rng(seed)
    sizes = itertools.pairwise([features.shape[1], HIDDEN, HIDDEN, targets.shape[1]])
    layers = [rng.normal(0, wide**-0.5, (wide + 1, out)).astype(np.float32) for wide, out in sizes]
    layers[-1] *= 0.1
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
    for step in range(1, steps + 1):
        rows = rng.integers(len(features), size=BATCH)
        rate = RATE * min(step / 50, 1) * (1 - step / steps)
        slopes = gradients(layers, features[rows], targets[rows], weights[rows])
        for layer, (mean, square), slope in zip(layers, moments, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope + 1e-12 - square)
            mean += 1e-20  # a dead unit's would decay into subnormal numbers, which are slow
            layer -= rate * mean / np.sqrt(square)
    return layers
