"""Prediction intervals from the empirical quantiles of scaled rolling-origin errors."""

from statistics import NormalDist
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from skerry_shared.errors import InputError
from skerry_shared.record import Floats, Record
from skerry_shared.series.breaks import recent_break, scenarios
from skerry_shared.series.error_scale import ErrorScale
from skerry_shared.series.rolling_origins import Origins, outcomes

USUAL_LEVEL = 0.9
LEVELS = (0.2, 0.5, 0.7, 0.8, USUAL_LEVEL, 0.95, 0.98)
KNOTS = 24
POOLED = 60  # errors that a knot's width is taken from, if there are so many
DOUBT = 0.5  # how much wider the band is for having been measured on one independent stretch alone
FEW_ORIGINS = 3  # whose errors have no tail yet, so that the band is doubled
RARE = 0.1  # the usual level's multiple is near 1 unless the widths come from a few errors
SYMMETRY_PRIOR = 12  # independent errors at which each side's own quantile counts for half

Width = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Multiples = Annotated[list[Width], Field(min_length=len(LEVELS), max_length=len(LEVELS))]


class Band(Record):
    """On its `scale`, each edge is `width(lead) * multiple(level) * factor(origin, row)` away."""

    leads: list[Annotated[int, Field(ge=1)]] = Field(min_length=1, max_length=KNOTS)
    widths: list[Width]
    multiples: Multiples
    lower_multiples: Multiples | None = None  # None if the band is symmetric
    scale: ErrorScale = ErrorScale()
    covers_breaks: bool = False  # just after one, it holds both a return and a lasting change
    whole: bool = False  # the series is of whole numbers, and so are the edges

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        if len(self.widths) != len(self.leads) or self.leads != sorted(set(self.leads)):
            raise ValueError("a band needs one width for each of its rising leads")
        return self

    @classmethod
    def of(
        cls, series: Floats, origins: Origins, forecasts: Floats, floor: float | None = None, season: int = 1
    ) -> Self:
        """From the (origins, leads) `forecasts` of a series, in which NaN marks a gap."""
        scale = ErrorScale.of(series, origins, forecasts, floor, season)
        band = cls._calibrated(series, origins, forecasts, scale, lopsided=True, covers_breaks=True)
        known = series[np.isfinite(series)]
        band = band.model_copy(update={"whole": bool((known == known.round()).all())})
        return band.widened(1 + min(FEW_ORIGINS / len(origins), 1) ** 2)

    def widened(self, factor: float) -> Self:
        return self.model_copy(update={"widths": [factor * width for width in self.widths]})

    def recalibrated(self, series: Floats, origins: Origins, forecasts: Floats) -> Self:
        """A band of the same form, from other forecasts."""
        lopsided = self.lower_multiples is not None
        band = self._calibrated(series, origins, forecasts, self.scale, lopsided, self.covers_breaks)
        return band.model_copy(update={"whole": self.whole})

    @classmethod
    def _calibrated(
        cls,
        series: Floats,
        origins: Origins,
        forecasts: Floats,
        scale: ErrorScale,
        lopsided: bool,
        covers_breaks: bool,
    ) -> Self:
        span = forecasts.shape[1]
        levels = scale.levels(series, origins, forecasts)
        errors = scale.transformed(
            levels + (outcomes(series, origins, span) - forecasts)
        ) - scale.transformed(levels)
        errors /= scale.factors(series, origins, span, span)
        leads, widths = _widths(np.abs(errors), scale.growth)
        shares = errors / np.maximum(
            np.interp(np.arange(1, span + 1), leads, widths), 1e-3 * widths[-1] + 1e-300
        )
        shares = shares[np.isfinite(shares)]
        stretches = min(len(origins), (origins[-1] - origins[0]) / span + 1)
        doubt = 1 + DOUBT / stretches
        upper, lower = _symmetric_multiples(np.abs(shares), doubt), None
        if lopsided:
            tested = min(len(shares), origins[-1] - origins[0] + span) / np.sqrt(span)
            trust = tested / (tested + SYMMETRY_PRIOR)
            sides = np.quantile([shares, -shares], (1 + np.array(LEVELS)) / 2, axis=1).T
            upper, below = (1 - trust) * upper + trust * doubt * np.clip(sides, 0, 1e6)
            lower = below.tolist()
        return cls(
            leads=leads.tolist(),
            widths=widths.tolist(),
            multiples=upper.tolist(),
            lower_multiples=lower,
            scale=scale,
            covers_breaks=covers_breaks,
        )

    def edges(
        self, series: Floats, origins: Origins, forecasts: Floats, level: float = USUAL_LEVEL
    ) -> tuple[Floats, Floats]:
        """The lower and upper edges around (origins, horizon) forecasts, each from the rows before it."""
        if not 0 < level < 1:
            raise InputError(f"a band's level lies between 0 and 1, not at {level}; try {USUAL_LEVEL}")
        known = np.flatnonzero(np.isfinite(series))
        ends = known[np.searchsorted(known, origins) - 1] + 1  # a forecast that follows a gap runs through it
        ahead = (origins - ends)[:, None] + np.arange(forecasts.shape[1])
        factors = self.scale.factors(series, ends, int(ahead.max()) + 1, self.leads[-1])
        reach = np.take_along_axis(factors, ahead, axis=1) * self._width(ahead + 1)
        levels = self.scale.levels(series, origins, forecasts)
        below = self.scale.change(levels, -reach * _multiple(self.lower_multiples or self.multiples, level))
        above = self.scale.change(levels, reach * _multiple(self.multiples, level))
        lowest, highest = forecasts.copy(), forecasts.copy()
        for place, origin in enumerate(origins if self.covers_breaks else ()):
            if row := recent_break(series[:origin], self.scale.season):
                paths = [
                    forecasts[place],
                    *scenarios(series[:origin], self.scale.season, row, forecasts.shape[1]),
                ]
                lowest[place], highest[place] = np.min(paths, axis=0), np.max(paths, axis=0)
        lower, upper = lowest + below, highest + above
        if self.whole:  # the continuity correction: a count stands for all within a half of it
            return np.minimum(lower.round() + 0.0, forecasts), np.maximum(upper.round() + 0.0, forecasts)
        return lower, upper

    def _width(self, leads: Origins) -> Floats:
        """Past the last lead measured, it grows as it grew over the half before, or over all leads."""
        last = self.leads[-1]
        halfway = float(np.interp(last / 2, self.leads, self.widths))
        power = min(np.log2(self.widths[-1] / halfway), 1.0) if halfway and self.widths[-1] else 0.0
        power = max(power, self.scale.growth)
        return np.asarray(np.interp(leads, self.leads, self.widths) * np.maximum(leads / last, 1.0) ** power)


def _widths(sizes: Floats, growth: float) -> tuple[Origins, Floats]:
    """Some leads, and the usual quantile of the errors' sizes at each."""
    span = sizes.shape[1]
    leads = np.unique(np.geomspace(1, span, KNOTS).round().astype(int))
    levelled = sizes / np.arange(1, span + 1) ** growth  # so that neighbouring leads can be pooled
    widths = np.array([_width_near(levelled, lead) for lead in leads]) * leads**growth
    if widths.any():  # where no trial erred, it was by luck
        widths[widths == 0] = widths[widths > 0].min()
    # A band does not narrow with the lead: meet the rising curves from above and from below halfway.
    return leads, (np.maximum.accumulate(widths) + np.minimum.accumulate(widths[::-1])[::-1]) / 2


def _width_near(sizes: Floats, lead: int) -> float:
    """The usual quantile of the errors at the leads around this one, or their mean if few are not zero."""
    reach = max(lead // 4, POOLED // (2 * len(sizes)))
    while not np.isfinite(pool := sizes[:, max(lead - 1 - reach, 0) : lead + reach]).any():
        reach = 2 * reach + 1
    return float(max(np.nanquantile(pool, USUAL_LEVEL), np.nanmean(pool)))


def _symmetric_multiples(shares: Floats, doubt: float) -> Floats:
    """Doubt widens the band, or reaches further into the errors' own tail if that is heavier."""
    further = [2 * NormalDist().cdf(doubt * _score(level)) - 1 for level in LEVELS]
    plain, tail = np.minimum(np.quantile(shares, [LEVELS, further]), 1e6)
    multiples: Floats = np.maximum(doubt * plain, tail)
    if multiples[LEVELS.index(USUAL_LEVEL)] >= RARE:
        return multiples
    # Nearly all errors are zero, yet the next need not be.
    normal: Floats = np.array(list(map(_score, LEVELS))) / _score(USUAL_LEVEL)
    return np.maximum(multiples, normal)


def _multiple(multiples: list[float], level: float) -> float:
    """Between the levels measured, and past them, it follows the normal distribution."""
    score, *scores = map(_score, (level, *LEVELS))
    return float(np.interp(score, [0, *scores], [0, *multiples])) * max(score / scores[-1], 1.0)


def _score(level: float) -> float:
    """The half width, in standard deviations, that holds this share of a normal distribution."""
    return -NormalDist().inv_cdf((1 - level) / 2)
