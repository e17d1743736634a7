"""Rolling-origin validation across series: half the forecasts choose the model, and half test it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.panel.stacking import stacked_weights
from skerry_shared.data.category import Rows
from skerry_shared.models.panel.ensemble.calibration import Calibration
from skerry_shared.models.panel.ensemble.members import LOCAL, Members, Networks, library_of, usual_weights
from skerry_shared.models.panel.ensemble.precedents import Genes, Library
from skerry_shared.models.panel.histories import Histories
from skerry_shared.models.panel.model import Accuracy, PanelModel
from skerry_shared.record import Floats
from skerry_shared.series.baselines import seasonal_naive
from skerry_shared.series.local.batches import interpolated, mean_known
from skerry_shared.series.local.methods import is_intermittent

FORECASTS, FORECASTS_WITH_INPUTS = 1_500, 40  # a regression for each is slow
MOST_CELLS = 500_000
MOST_ORIGINS = 18
ORIGINS_PER_HORIZON = 3


@dataclass(frozen=True)
class Fold:
    members: Members
    outcomes: Floats  # (forecasts, leads)
    mase_scales: Floats  # (forecasts, 1): the mean change over a season, before the origin
    naive: Floats  # the last season again, which knows nothing of inputs or spikes
    independent: float  # how many forecasts that do not overlap these are worth

    @classmethod
    def of(cls, whole: Histories, backs: Rows, networks: Networks, learned_until: int | None) -> Self:
        before, horizon = whole.earlier(backs), whole.horizon
        ahead = whole.values.take(before.ends[:, None] + np.arange(horizon), mode="clip")
        outcomes = np.where(np.arange(horizon) < backs[:, None], ahead, np.nan)
        values = before.matrix()
        season = min((season for season in whole.seasons if 2 * season <= values.shape[1]), default=1)
        scales = mean_known(np.abs(values[:, season:] - values[:, :-season]))[:, None]
        blocks = len({*zip(whole.series.tolist(), ((backs - 1) // horizon).tolist(), strict=True)})
        naive = seasonal_naive(interpolated(values), whole.seasons, horizon)
        return cls(Members.of(before.batch(learned_until), networks), outcomes, scales, naive, blocks)

    def misses(self, forecasts: Floats) -> Floats:
        """Of forecasts from which the effects of known inputs are still missing."""
        return self.members.batch.explained(forecasts) - self.outcomes


class Validation:
    """It has no folds if the series are too short, or never vary."""

    def __init__(self, sample: Histories, steps: int) -> None:
        places, backs = _origins(sample)
        self.folds: list[Fold] = []
        if not len(places):
            return
        cuts = np.zeros(len(sample), np.intp)
        np.maximum.at(cuts, places, backs)
        training = sample.earlier(cuts)
        batch = training.batch(explain=False)
        self._library: Library = library_of(batch)
        networks = Networks.trained(batch, steps)
        self._usual = usual_weights(sample.lengths)
        learned_until = None if training.times is None else int(training.times.max())
        halves = (np.unique(places, return_inverse=True)[1] + (backs - 1) // sample.horizon) % 2
        if halves.any():
            for half in (halves == 0, halves == 1):
                self.folds.append(Fold.of(sample[places[half]], backs[half], networks, learned_until))
            choosing = self.folds[0]
            forecasts = choosing.members.forecasts(choosing.members.precedents(self._library, Genes()))
            usual = np.abs([choosing.misses(each) for each in forecasts]).mean(axis=0)
            # No series may count for more by being hard, nor by being easy. But its bad days must count.
            scales = mean_known(usual) + np.nan_to_num(choosing.mase_scales[:, 0]) / 10
            _, series, counts = np.unique(
                choosing.members.batch.series, return_inverse=True, return_counts=True
            )
            self._scales = (np.bincount(series, scales) / counts)[series, None] + 1e-300

    def error(self, genes: Genes) -> float:
        """The mean scaled error of the precedents and the local methods together."""
        fold = self.folds[0]
        forecasts = fold.members.forecasts(fold.members.precedents(self._library, genes))
        misses = fold.misses((forecasts[LOCAL] + forecasts[: LOCAL - 1].mean(axis=0)) / 2)
        return float(np.nanmean(np.abs(misses) / self._scales))

    def model(self, genes: Genes) -> tuple[PanelModel, Accuracy]:
        choosing, testing = self.folds
        forecasts = choosing.members.forecasts(choosing.members.precedents(self._library, genes))
        errors = np.array([choosing.misses(each) / self._scales for each in forecasts])
        weights = stacked_weights(errors, self._usual, choosing.members.shares, choosing.independent)

        blend = testing.members.blend(testing.members.precedents(self._library, genes), weights)
        calibration = Calibration.of(blend, testing.outcomes, testing.independent)
        scales = np.where(testing.mase_scales > 0, testing.mase_scales, np.nan)
        accuracy = Accuracy(
            forecasts=len(scales),
            mase=_mean(np.abs(blend.forecasts - testing.outcomes) / scales),
            naive_mase=_mean(np.abs(testing.naive - testing.outcomes) / scales),
        )
        return PanelModel(genes=genes, weights=weights.tolist(), calibration=calibration), accuracy


def _origins(sample: Histories) -> tuple[Rows, Rows]:
    """The places of the series to forecast, and how many rows before their ends."""
    values, horizon, lengths = sample.matrix(), sample.horizon, sample.lengths
    wanted = min(FORECASTS if sample.inputs is None else FORECASTS_WITH_INPUTS, MOST_CELLS // values.shape[1])
    counts = np.cumsum(~np.isnan(values), axis=1)
    varied = np.fmax.accumulate(values, axis=1) > np.fmin.accumulate(values, axis=1)
    usable = (counts >= 3) & varied & ~is_intermittent(values, sample.seasons)[:, None]

    further = np.arange(min(max(wanted // len(sample), 1), MOST_ORIGINS)) * max(
        horizon // ORIGINS_PER_HORIZON, 1
    )
    backs = np.minimum(horizon, lengths // 4)[:, None] + further
    allowed: NDArray[np.bool_] = (backs > 0) & ((further == 0) | (backs <= lengths[:, None] // 3))
    places, origins = np.nonzero(allowed)
    backs = backs[places, origins]
    tested = counts[places, np.minimum(horizon - backs, 0) - 1] > counts[places, -backs - 1]
    kept = np.flatnonzero(usable[places, -backs - 1] & tested)[:wanted]
    return places[kept], backs[kept]


def _mean(errors: Floats) -> float:
    """Each forecast counts alike, however many of its leads have an outcome."""
    return float(mean_known(mean_known(errors), axis=0))
