"""Dynamic regression on inputs that are known ahead: a ridge-penalised additive model with interactions.

The target and the regressors are prewhitened for a wandering level, so that two series that merely trend
explain nothing of each other. Blocked cross-validation weighs that level's memory, the penalties and the
logarithm. What the inputs leave unexplained is forecast like any other series.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from skerry_shared.record import Floats, PackedFloats, Record

FEWEST_ROWS, MOST_ROWS = 8, 18_000  # the latest are fitted
AMPLE_ROWS, CELLS_PER_SECOND = 3_000, 1_500_000  # of the design, for each second of a job's budget
MOST_TERMS = 450  # past it, interactions are left out
FOLDS, MEMORIES = 5, 4
KNOTS = (0.15, 0.4, 0.65, 0.85)  # quantiles at which an input's effect may bend
HARMONICS, INTERACTING_HARMONICS, SLOW_HARMONICS = 12, 6, 3
EXTRAPOLATION = 1.0  # of an input's range, beyond which its effect grows no more
TEMPERATURE = 0.02  # a fit whose error is this much above the best's has 1/e of its weight

# The penalties on the terms of each order: seasons, straight lines, bends and lags, interactions.
NO_INPUTS = (0.1,)
PENALTIES = (
    NO_INPUTS,
    (0.1, 0.1),
    (0.1, 0.1, 10),
    (0.1, 0.1, 0.5),
    (0.1, 0.1, 3, 100),
    (0.1, 0.1, 0.5, 10),
    (0.1, 0.1, 0.5, 1),
)


class Effect(Record):
    """What the inputs and the seasons add to each row, past and future; or the logarithm of their factor."""

    values: PackedFloats
    lift: float | None = Field(default=None, ge=0, allow_inf_nan=False)  # to the target, if they multiply it
    optimism: float = Field(
        default=1.0, ge=1, allow_inf_nan=False
    )  # errors on new rows over those on fitted ones

    def since(self, row: int) -> Self:
        return self.model_copy(update={"values": self.values[row:]})

    def removed(self, target: Floats) -> Floats:
        values = self.values[: len(target)]
        return target - values if self.lift is None else (target + self.lift) / np.exp(values)

    def restored(self, rest: Floats, rows: NDArray[np.intp]) -> Floats:
        values = self.values.take(rows, mode="clip")
        return np.asarray(rest + values if self.lift is None else rest * np.exp(values) - self.lift)


class _Fit(NamedTuple):
    error: float  # of forecasts with coefficients from the other folds
    lift: float | None
    coefficients: Floats
    uses_inputs: bool


def input_effect(
    target: Floats, inputs: Floats, seasons: Sequence[float], horizon: int, seconds: float = math.inf
) -> Effect | None:
    """For each row of the (rows, inputs), which have no gaps and run on past the target.

    It is None if the inputs do not lower the error of forecasts up to `horizon` rows ahead. A job of
    few `seconds` fits many terms to fewer rows.
    """
    rows = np.flatnonzero(np.isfinite(target))[-MOST_ROWS:]
    if len(rows) < FEWEST_ROWS or not np.ptp(target[rows]):
        return None
    terms = _Terms(inputs, rows, [season for season in sorted(seasons) if 2 * season <= len(rows)])
    rows = rows[-int(np.clip(CELLS_PER_SECOND * seconds / len(terms.orders), AMPLE_ROWS, MOST_ROWS)) :]
    regression = _Regression(terms.at(rows), terms.orders, target[rows], horizon)
    fits = sorted(regression.fits(), key=lambda fit: fit.error)
    best = fits[0]
    if not best.uses_inputs:
        return None
    alike = [fit for fit in fits if fit.lift == best.lift]
    weights = np.exp(np.log(best.error / np.array([fit.error for fit in alike])) / TEMPERATURE)
    coefficients = np.average([fit.coefficients for fit in alike], axis=0, weights=weights)
    batches = np.array_split(np.arange(len(inputs)), len(inputs) // MOST_ROWS + 1)
    values = np.concatenate([terms.at(batch) @ coefficients for batch in batches])
    optimism = best.error / regression.error(values[rows], best.lift)
    return Effect(values=values, lift=best.lift, optimism=float(np.clip(optimism, 1, 10)))


class _Terms:
    """The regressors, by rising order. All that is estimated comes from the `fitted` rows."""

    def __init__(self, inputs: Floats, fitted: NDArray[np.intp], seasons: Sequence[float]) -> None:
        self._seasons = seasons
        low, high = inputs[fitted].min(axis=0), inputs[fitted].max(axis=0)
        inputs = np.clip(inputs, low - EXTRAPOLATION * (high - low), high + EXTRAPOLATION * (high - low))
        self._lines = _standardised(inputs, fitted)
        day = seasons[0] if seasons and seasons[0] > 12 else 4  # rows over which an effect may build up
        lagged = np.concatenate([self._lines[:1], self._lines[:-1]])
        slow = [_smoothed(self._lines, memory) for memory in (day / 6 + 1, day)]
        graded = [place for place, line in enumerate(self._lines[fitted].T) if len(np.unique(line)) > 2]
        bends = [
            np.abs(lines[:, graded] - np.quantile(lines[fitted][:, graded], knot, axis=0))
            for lines, knot in product((self._lines, slow[0]), KNOTS)
        ]
        self._curves = _standardised(np.hstack([lagged, *slow, *bends]), fitted)
        self._bends = _standardised(np.hstack(bends[1:4:2]), fitted)
        sizes = [block.shape[1] for block in self._blocks(fitted[:1])]
        self.orders = np.repeat(np.arange(len(sizes)), sizes)

    def at(self, rows: NDArray[np.intp]) -> Floats:
        return np.hstack(self._blocks(rows))

    def _blocks(self, rows: NDArray[np.intp]) -> list[Floats]:
        lines, nothing = self._lines[rows], np.empty((len(rows), 0))
        waves = [
            _waves(rows, season, shorter)
            for shorter, season in zip([1, *self._seasons], self._seasons, strict=False)
        ]
        blocks = [np.hstack([nothing, *waves]), lines, self._curves[rows]]
        room = MOST_TERMS - sum(block.shape[1] for block in blocks)
        # What the shortest season's shape may depend on: a working day, the heat, the time of year.
        shape = waves[0][:, : 2 * INTERACTING_HARMONICS] if waves else nothing
        modifiers = [lines, *(slower[:, : 2 * SLOW_HARMONICS] for slower in waves[1:]), self._bends[rows]]
        pairs = [(modifier, shape) for modifier in modifiers]
        pairs += [
            (lines[:, [one]], lines[:, [other]]) for one, other in combinations(range(lines.shape[1]), 2)
        ]
        interactions = [nothing]
        for first, second in pairs:
            if (size := first.shape[1] * second.shape[1]) <= room:
                interactions.append((first[:, :, None] * second[:, None]).reshape(len(rows), size))
                room -= size
        return [*blocks, np.hstack(interactions)]


class _Regression:
    def __init__(self, design: Floats, orders: NDArray[np.intp], target: Floats, horizon: int) -> None:
        self._design, self._orders, self._target = design, orders, target
        self._memories = np.geomspace(1, len(target) / 2, MEMORIES)
        self._leads = np.unique(np.linspace(1, min(horizon, len(target) // 4), 3).astype(int))
        self._lifts: list[float | None] = [None]
        if target.min() >= 0:
            self._lifts.append(max(0.05 * float(target.mean()) - float(target.min()), 0.0))

    def fits(self) -> Iterator[_Fit]:
        targets = np.column_stack([self._transformed(lift) for lift in self._lifts])
        for memory in self._memories:
            whitened = [_innovations(columns, memory) for columns in (self._design, targets)]
            folds = list(zip(*(np.array_split(columns, FOLDS) for columns in whitened), strict=True))
            # The normal equations without each fold, and last those of all rows.
            grams, moments = (np.array([*(fold[0].T @ fold[side] for fold in folds)]) for side in (0, 1))
            grams, moments = (
                np.concatenate([own.sum(0) - own, own.sum(0)[None]]) for own in (grams, moments)
            )
            for penalties in PENALTIES:
                used = np.count_nonzero(self._orders < len(penalties))
                ridge = np.diag(np.take(penalties, self._orders[:used]))
                solutions = np.zeros(moments.shape)
                solutions[:, :used] = np.linalg.solve(grams[:, :used, :used] + ridge, moments[:, :used])
                unseen = np.concatenate(
                    [
                        rows @ own
                        for rows, own in zip(np.array_split(self._design, FOLDS), solutions, strict=False)
                    ]
                )
                for place, lift in enumerate(self._lifts):
                    error = self.error(unseen[:, place], lift)
                    yield _Fit(error, lift, solutions[-1, :, place], penalties != NO_INPUTS)

    def error(self, effect: Floats, lift: float | None) -> float:
        """The mean absolute error of the effect plus the smoothed level of what it leaves."""
        rest = self._transformed(lift) - effect
        levels = np.array([_smoothed(rest, memory) for memory in self._memories])
        errors = []
        for lead in self._leads:
            forecasts = levels[:, :-lead] + effect[lead:]
            forecasts = forecasts if lift is None else np.exp(np.minimum(forecasts, 700)) - lift
            errors.append(np.abs(forecasts - self._target[lead:]).mean(axis=1).min())
        return float(np.mean(errors)) + 1e-300

    def _transformed(self, lift: float | None) -> Floats:
        return self._target if lift is None else np.log(self._target + lift)


def _waves(rows: NDArray[np.intp], season: float, shorter: float) -> Floats:
    """A sine and a cosine for each harmonic that is slower than the next `shorter` season."""
    harmonics = np.arange(1, min(HARMONICS, int(season / max(shorter, 2))) + 1)
    angles = 2 * np.pi * rows[:, None] * harmonics / season
    return np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(rows), -1)


def _standardised(columns: Floats, fitted: NDArray[np.intp]) -> Floats:
    centred = columns - columns[fitted].mean(axis=0)
    deviations = centred[fitted].std(axis=0)
    return np.asarray(centred / np.where(deviations > 0, deviations, np.inf))


def _smoothed(columns: Floats, memory: float) -> Floats:
    from skerry_shared.series.exponential_filter import means_so_far  # it loads Numba

    return means_so_far(columns, memory)


def _innovations(columns: Floats, memory: float) -> Floats:
    return np.concatenate([0 * columns[:1], columns[1:] - _smoothed(columns, memory)[:-1]])
