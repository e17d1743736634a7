"""The band around a forecast, from the errors of forecasts that were made inside the history."""

from statistics import NormalDist
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from skerry_shared.errors import InputError
from skerry_shared.models.forecast.history import History
from skerry_shared.record import Floats, Record

USUAL_LEVEL = 0.9
LEVELS = (0.2, 0.5, 0.7, 0.8, USUAL_LEVEL, 0.95, 0.98)
KNOTS = 24
POOLED = 60  # errors that a knot's width is taken from, if there are so many
DOUBT = 0.5  # how much wider the band is for having been measured on one independent stretch alone
RARE = 0.1  # the usual level's multiple is near 1 unless the widths come from a few errors
STEADYING = 0.3  # the weight of the whole past's restlessness beside that of the recent rows

Width = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Band(Record):
    """Half its width is `width(lead) * multiple(level) * restlessness(now)`."""

    leads: list[Annotated[int, Field(ge=1)]] = Field(min_length=1, max_length=KNOTS)
    widths: list[Width]
    multiples: list[Width] = Field(min_length=len(LEVELS), max_length=len(LEVELS))

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        if len(self.widths) != len(self.leads) or self.leads != sorted(set(self.leads)):
            raise ValueError("a band needs one width for each of its rising leads")
        return self

    @classmethod
    def of(cls, history: History, origins: NDArray[np.intp], errors: Floats) -> Self:
        """From the (origins, leads) errors, which are NaN where the outcome is not known."""
        span = errors.shape[1]
        sizes = np.abs(errors) / restlessness(history, origins, span)[:, None]
        leads = np.unique(np.geomspace(1, span, KNOTS).round().astype(int))
        widths = np.array([_width_near(sizes, lead) for lead in leads])
        if widths.any():  # where no trial erred, it was by luck
            widths[widths == 0] = widths[widths > 0].min()
        # A band does not narrow with the lead: meet the rising curves from above and from below halfway.
        widths = (np.maximum.accumulate(widths) + np.minimum.accumulate(widths[::-1])[::-1]) / 2
        shares = sizes / np.maximum(
            np.interp(np.arange(1, span + 1), leads, widths), 1e-3 * widths[-1] + 1e-300
        )
        stretches = min(len(origins), (origins[-1] - origins[0]) / span + 1)
        # Doubt widens the band, or reaches further into the errors' own tail if that is heavier.
        doubt = 1 + DOUBT / stretches
        further = [2 * NormalDist().cdf(doubt * _score(level)) - 1 for level in LEVELS]
        plain, tail = np.minimum(np.nanquantile(shares, [LEVELS, further]), 1e6)
        multiples = np.maximum(doubt * plain, tail)
        if (
            multiples[LEVELS.index(USUAL_LEVEL)] < RARE
        ):  # nearly all errors are zero, yet the next need not be
            multiples = np.maximum(multiples, np.array(list(map(_score, LEVELS))) / _score(USUAL_LEVEL))
        return cls(leads=leads.tolist(), widths=widths.tolist(), multiples=multiples.tolist())

    def half_widths(self, history: History, origins: NDArray[np.intp], horizon: int, level: float) -> Floats:
        """For (origins, horizon). Past the last lead measured, it grows as it grew over the half before."""
        if not 0 < level < 1:
            raise InputError(f"a band's level lies between 0 and 1, not at {level}; try {USUAL_LEVEL}")
        leads, last = np.arange(1, horizon + 1), self.leads[-1]
        halfway = float(np.interp(last / 2, self.leads, self.widths))
        power = min(np.log2(self.widths[-1] / halfway), 1.0) if halfway and self.widths[-1] else 0.0
        widths = np.interp(leads, self.leads, self.widths) * np.maximum(leads / last, 1.0) ** power
        return np.outer(restlessness(history, origins, last), widths * self._multiple(level))

    def _multiple(self, level: float) -> float:
        """Between the levels measured, and past them, it follows the normal distribution."""
        score, *scores = map(_score, (level, *LEVELS))
        return float(np.interp(score, [0, *scores], [0, *self.multiples])) * max(score / scores[-1], 1.0)


def _score(level: float) -> float:
    """The half width, in standard deviations, that holds this share of a normal distribution."""
    return -NormalDist().inv_cdf((1 - level) / 2)


def restlessness(history: History, origins: NDArray[np.intp], span: int) -> Floats:
    """How far the target moved from row to row before each origin. Errors grow and shrink with it."""
    moves = np.abs(np.diff(history.target[: origins[-1]], prepend=np.nan))
    travelled, counted = np.nancumsum(moves), np.isfinite(moves).cumsum()
    last = origins - 1
    since = np.maximum(last - np.maximum(2 * span, origins // 6), 0)
    recent = (travelled[last] - travelled[since]) / np.maximum(counted[last] - counted[since], 1)
    blended = recent + STEADYING * travelled[last] / np.maximum(counted[last], 1)
    return np.where(blended > 0, blended, 1.0)


def _width_near(sizes: Floats, lead: int) -> float:
    """The usual quantile of the errors at the leads around this one, or their mean if few are not zero."""
    reach = max(lead // 4, POOLED // (2 * len(sizes)))
    while not np.isfinite(pool := sizes[:, max(lead - 1 - reach, 0) : lead + reach]).any():
        reach = 2 * reach + 1
    return float(max(np.nanquantile(pool, USUAL_LEVEL), np.nanmean(pool)))
