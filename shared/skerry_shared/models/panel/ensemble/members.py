"""The forecasts of every member of the ensemble, for a batch of series."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skerry_shared.data.category import Rows
from skerry_shared.models.panel.ensemble.embedding import Embedding
from skerry_shared.models.panel.ensemble.network import Network
from skerry_shared.models.panel.ensemble.precedents import Aftereffects, Genes, Library
from skerry_shared.models.panel.histories import Batch
from skerry_shared.record import Floats, Record
from skerry_shared.series.local.combination import TrackRecord
from skerry_shared.series.local.methods import METHODS, adjusted_autoregression, local_forecasts

MEMBERS = (*METHODS, "precedents", "network", "network without seasons", "autoregression without seasons")
LOCAL = len(METHODS)
PRIOR_WEIGHTS = np.array([0.2, 0.04, 0.04, 0.08, 0.01, 0.24, 0.16, 0.23, 0.0])
# The last member estimates much from one series, so its weight grows with the rows, from few to ample.
FEW_ROWS, AMPLE_ROWS, AMPLE_WEIGHT = 350, 550, 0.4

FEW_PRECEDENTS = 5  # at which they count for half, beside the local methods
WALK_SPREAD = 0.28  # of a random walk's precedents on either side, in steps, at the first lead
LEAST_SPREAD = 0.1  # of one side's, as a share of the other's


class Networks(Record):
    plain: Network | None = None
    adjusted: Network | None = None

    @classmethod
    def trained(cls, batch: Batch, steps: int) -> Self:
        if not steps:
            return cls()
        adjustment, horizon = batch.adjustment, batch.horizon
        return cls(
            plain=Network.trained(adjustment.filled, batch.seasons, horizon, steps, seed=0),
            adjusted=Network.trained(adjustment.adjusted, [], horizon, steps, seed=1),
        )


class Blend(NamedTuple):
    """Forecasts, with the spread of their errors on either side but for a factor."""

    forecasts: Floats
    below: Floats
    above: Floats


@dataclass(frozen=True)
class Members:
    """All that does not depend on the genes, so that a search works it out once."""

    batch: Batch
    embedding: Embedding
    local: Floats  # (methods, series, leads)
    track_record: TrackRecord
    networks: Floats  # (2, series, leads), with NaN where one has nothing to say
    regressed: Floats  # (series, leads), likewise

    @classmethod
    def of(cls, batch: Batch, networks: Networks, hurried: bool = False) -> Self:
        adjustment, seasons, horizon = batch.adjustment, batch.seasons, batch.horizon
        learned = np.full((2, len(batch.values), horizon), np.nan)
        if networks.plain:
            learned[0] = networks.plain.forecasts(adjustment.filled)
        if networks.adjusted:
            learned[1] = adjustment.restored(networks.adjusted.forecasts(adjustment.adjusted))
        learned[:, batch.outdated] = np.nan  # the networks have seen what came after
        return cls(
            batch,
            Embedding.of(adjustment.adjusted, horizon),
            local_forecasts(batch.values, adjustment, seasons, horizon),
            TrackRecord.of(batch.values[:, -1:] if hurried else batch.values, seasons, horizon),
            learned,
            np.full(learned.shape[1:], np.nan)
            if hurried
            else adjusted_autoregression(adjustment, seasons, horizon),
        )

    def precedents(self, library: Library, genes: Genes) -> Aftereffects:
        return library.aftereffects_of(self.embedding.points, self.batch.times, genes)

    def forecasts(self, precedents: Aftereffects) -> Floats:
        """(members, series, leads). The local methods' blend stands in for a member that lacks evidence."""
        usual = np.einsum("ms,msl->sl", self.track_record.leaning(), self.local)
        _, level, scale = self.embedding
        followed = self.batch.adjustment.restored(level + scale * precedents.centre)
        followed = usual + _trust(precedents) * (followed - usual)
        learned = np.concatenate([self.networks, [self.regressed]])
        return np.concatenate([self.local, [followed], np.where(np.isnan(learned), usual, learned)])

    def shares(self, weights: Floats) -> Floats:
        """(members, series): the weights, as each series' track record shifts them."""
        shares = np.repeat(weights[:, None], len(self.batch.series), axis=1)
        shares[:LOCAL] = self.track_record.leaning(weights[:LOCAL])
        return shares

    def blend(self, precedents: Aftereffects, weights: Floats) -> Blend:
        forecasts, shares = self.forecasts(precedents), self.shares(weights)
        mean = np.einsum("ms,msl->sl", shares, forecasts)
        dissent = np.einsum("ms,msl->sl", shares, np.abs(forecasts - mean))

        walk = WALK_SPREAD * np.sqrt(np.arange(1, self.batch.horizon + 1))
        sides = walk + _trust(precedents) * (np.array([precedents.below, precedents.above]) - walk)
        sides = np.maximum(sides, LEAST_SPREAD * sides[::-1])
        # A band does not narrow with the lead, but for the season.
        sides = (np.maximum.accumulate(sides, 2) + np.minimum.accumulate(sides[..., ::-1], 2)[..., ::-1]) / 2
        sides *= self.embedding.scale * self.batch.adjustment.future_factors
        return Blend(self.batch.explained(mean), *(sides + dissent / 2.6) * self.batch.input_factors)


def usual_weights(lengths: Rows) -> Floats:
    """For series of these lengths, before any evidence."""
    weight = np.interp(lengths, [FEW_ROWS, AMPLE_ROWS], [0, AMPLE_WEIGHT]).mean()
    return np.append((1 - weight) * PRIOR_WEIGHTS[:-1], weight)


def library_of(batch: Batch) -> Library:
    times = np.zeros(len(batch.values), np.intp) if batch.times is None else batch.times
    return Library.of(batch.adjustment.adjusted, batch.series, times, batch.horizon)


def _trust(precedents: Aftereffects) -> Floats:
    return np.asarray(np.square(precedents.counts) / (np.square(precedents.counts) + FEW_PRECEDENTS**2))
