"""Self-starting values for nonlinear parameters, drawn from their priors where a model misses the data."""

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.fit.model.lowered import Model
from skerry_agents.problems.fit.model.scale_priors import FOCUS, NEARBY, Scale, ScalePrior, inverted
from skerry_agents.problems.fit.sample import Sample, smoothed
from skerry_agents.problems.fit.search.periodogram import strongest_frequencies
from skerry_shared.data.category import Rows
from skerry_shared.expression.evaluation import evaluate, values_of
from skerry_shared.record import Floats

BLIND = 0.04  # the weight of a draw that ignores the data, beside a prior's 1
HINTED = 1.0  # and that of one near a guess or between two bounds
FOCUS_WEIGHTS = {Scale.PLACE: 0.8, Scale.BALANCE: 0.15}  # for the rest, either row is as good
OVERTONES = (1, 1, 1, 1, 1, 1, 1 / 2, 1 / 2, 1 / 3)  # a squared wave shows at twice its frequency


def initial_values(model: Model, sample: Sample, count: int, rng: np.random.Generator) -> Floats:
    genes = np.ones((count, len(model.structure.parameters)))
    relief = sample.target - np.median(sample.target)
    Sampler(model, sample, relief, rng).redraw(genes, np.ones(genes.shape, bool))
    return genes


class Sampler:
    """The draws of one generation, guided by one residual."""

    def __init__(self, model: Model, sample: Sample, residual: Floats, rng: np.random.Generator) -> None:
        self._structure = model.structure
        self._priors = model.priors
        self._sample = sample
        self._residual = residual / (np.abs(residual).max() or 1)
        self._rng = rng
        balanced = [name for name, own in model.priors.items() if any(a.scale == Scale.BALANCE for a in own)]
        self._terms = np.array(model.structure.mask(balanced))

    def redraw(self, genes: Floats, chosen: NDArray[np.bool_]) -> None:
        """Replace the nonlinear `genes` that are `chosen`. Those of one component share their two rows."""
        structure = self._structure
        parameters = {name: genes[:, slot] for slot, name in enumerate(structure.parameters)}
        # A term that is yet to be drawn should not set the scale of the others.
        genes[chosen & self._terms & (self._rng.random((len(genes), 1)) < 0.4)] = 0
        with np.errstate(all="ignore"):
            for component in structure.components:
                own = {name for term in component for name in term.names()}
                slots = [
                    slot
                    for slot, name in enumerate(structure.parameters)
                    if name in own and name in structure.nonlinear and chosen[:, slot].any()
                ]
                if slots:
                    rows = self._pairs_of_rows(len(genes))
                    point = parameters | {name: column[rows] for name, column in self._sample.inputs.items()}
                for slot in slots:
                    genes[:, slot] = np.where(chosen[:, slot], self._drawn(slot, point, rows), genes[:, slot])

    def _pairs_of_rows(self, count: int) -> Rows:
        rng, rows = self._rng, len(self._sample)
        window = int(max(rows / 16, 1) ** rng.random())
        misses = smoothed(self._residual * self._sample.weights, window) ** 2
        chances = np.cumsum(misses + 0.3 * misses.mean() + 1e-300)
        focus = chances.searchsorted(chances[-1] * rng.random(count))
        distance = np.ceil(
            rows ** rng.random(count) * np.where(focus < rng.random(count) * rows, 1, -1) - 0.5
        )
        nearby = np.where(rng.random(count) < 0.6, focus + distance, rng.random(count) * rows)
        return np.stack([focus, nearby.clip(0, rows - 1).astype(np.intp)])

    def _drawn(self, slot: int, point: dict[str, Floats], rows: Rows) -> Floats:
        """For each child, one of the values that the priors offer, by their weights."""
        structure, name, count = self._structure, self._structure.parameters[slot], rows.shape[1]
        lower, upper = structure.lower[slot], structure.upper[slot]
        blind, weight = self._blind(slot, count)
        offers, weights = [blind.clip(lower, upper)], [weight]
        for prior in self._priors[name]:
            offers += list(inverted(prior, self._goal(prior, name, point, rows), point))
            share = FOCUS_WEIGHTS.get(prior.scale, 0.5)
            weights += [prior.weight * share, prior.weight * (1 - share)]
        values = np.array(offers)
        values = np.where((lower <= values) & (values <= upper), values, -values)
        usable = np.isfinite(values) & (values != 0) & (lower <= values) & (values <= upper)
        waits = self._rng.exponential(size=values.shape) / np.array(weights)[:, None]
        return np.asarray(values[np.where(usable, waits, np.inf).argmin(axis=0), np.arange(count)])

    def _blind(self, slot: int, count: int) -> tuple[Floats, float]:
        lower, upper, guess = (
            self._structure.lower[slot],
            self._structure.upper[slot],
            self._structure.guess[slot],
        )
        if np.isfinite(guess):
            return guess * np.exp(self._signed(1e-4, 3, count)), HINTED
        if np.isfinite(upper - lower):
            return lower + (upper - lower) * self._rng.random(count) ** self._rng.choice(
                [1, 6], count
            ), HINTED
        if np.isfinite(lower) or np.isfinite(upper):
            edge, inwards = (lower, 1) if np.isfinite(lower) else (upper, -1)
            return edge + inwards * (abs(edge) or 1) * self._spread(1e-4, 1e4, count), BLIND
        return self._signed(1e-4, 1e4, count), BLIND

    def _goal(self, prior: ScalePrior, name: str, point: dict[str, Floats], rows: Rows) -> Floats:
        """A natural value for the prior, at both rows of each child."""
        rng, count = self._rng, rows.shape[1]
        match prior.scale:
            case Scale.PLACE | Scale.BALANCE:
                rest = np.broadcast_to(values_of(prior.rest, point), rows.shape)
                aside = (
                    (rest[FOCUS] - rest[NEARBY]) * self._signed(0.1, 30, count) * (rng.random(count) < 0.3)
                )
                return np.stack([rest[FOCUS] + aside, rest[NEARBY] * self._signed(0.03, 30, count)])
            case Scale.ARGUMENT:
                return self._signed(0.1, 10, rows.shape)
            case Scale.EXPONENT:
                return self._signed(0.2, 5, rows.shape)
            case Scale.PHASE:
                return rng.uniform(-np.pi, np.pi, rows.shape)
            case Scale.FREQUENCY:
                return self._angles(prior, point | {name: np.ones(count)}, count)
            case Scale.TARGET:
                return self._sample.target[rows]

    def _angles(self, prior: ScalePrior, point: dict[str, Floats], count: int) -> Floats:
        """The angles of waves that turn at the residual's strongest frequencies."""
        sample = self._sample
        first_child = {name: float(point[name][0]) for name in self._structure.parameters}
        places = evaluate(prior.term, {**first_child, **sample.inputs}, len(sample))
        frequencies, power = strongest_frequencies(places, self._residual * sample.weights)
        picked = self._rng.choice(frequencies, count, p=power / power.sum()) * self._rng.choice(
            OVERTONES, count
        )
        return np.asarray(picked * values_of(prior.term, point))

    def _spread(self, least: float, most: float, shape: int | tuple[int, ...]) -> Floats:
        return np.asarray(least * (most / least) ** self._rng.random(shape))

    def _signed(self, least: float, most: float, shape: int | tuple[int, ...]) -> Floats:
        return np.copysign(self._spread(least, most, shape), self._rng.random(shape) - 0.5)
