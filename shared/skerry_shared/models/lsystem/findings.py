"""The L-system that a search found, and the evidence for it."""

from statistics import NormalDist
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.lsystem.model import MAX_GENERATED, LSystem, check_amount
from skerry_shared.protocol.findings import Findings
from skerry_shared.record import Floats, PackedFloats, Record

BAND = NormalDist().inv_cdf(0.95)  # standard deviations to each side of a 90% band
MOST_RIVALS = 5

Verdict: TypeAlias = Literal["exact", "holds", "periodic", "none"]


class Rival(NamedTuple):
    axiom: str
    step: int  # of the continuation, at which it first differs


class HeldOut(Record):
    """How the best candidate continued the series over its last points, which it was not made from."""

    points: int = Field(ge=0)
    error: float
    baseline_error: float  # of a linear predictor that is shown every point up to the one before


class LSystemFindings(Findings):
    model: LSystem
    verdict: Verdict
    held_out: HeldOut
    error: float  # root mean square, over all values
    size: int
    points: int = Field(ge=1, le=MAX_GENERATED // 2)
    realisations: int = Field(ge=1)
    forecast: list[float]  # the means after the last point: fewer than the horizon if the word ends
    recent: PackedFloats  # the last points of the series, averaged over its realisations, for plots

    @property
    def structured(self) -> bool:
        """Whether the series is self-similar in the way that the model says."""
        return self.verdict in ("exact", "holds")

    def rival(self) -> Rival | None:
        """Another letter from which the same rules give the series and soon go on otherwise."""
        _, own = self.model.deepened(self.points, 2 * self.points)
        for letter in list(self.model.rules)[:MOST_RIVALS]:
            other = self.model.model_copy(update={"axiom": letter})
            if (depth := other.least_depth(self.points)) is not None:
                _, path = other.model_copy(update={"depth": depth}).deepened(self.points, own.points)
                parting = np.flatnonzero(np.diff(path.ups) != np.diff(own.ups[: path.points])) + 2
                if len(parting) and parting[0] > self.points:
                    return Rival(letter, int(parting[0]) - self.points)
        return None

    def predictions(self, table: Table | None = None, horizon: int | None = None) -> dict[str, Floats]:
        if table is not None:
            raise InputError("an L-system continues the series that it was found in; give --horizon, no data")
        if horizon is not None and horizon < 1:
            raise InputError(f"the horizon is {horizon}; give 1 or more")
        count = self.points + (horizon or len(self.forecast))
        check_amount(count)
        model, path = self.model.deepened(self.points, count)
        if horizon and path.points < count:
            raise InputError(
                f"the model's word ends {max(path.points - self.points, 0):,} points after the series, and "
                "no deeper one continues it; a closed curve has no longer horizon"
            )
        means, spreads = (moment[self.points :] for moment in model.moments(path))
        return {"forecast": means, "lower": means - BAND * spreads, "upper": means + BAND * spreads}
