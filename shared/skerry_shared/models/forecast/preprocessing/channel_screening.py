"""Prewhitened cross-correlation: which channels may help a forecast, and by how many rows each leads."""

from collections.abc import Mapping

import numpy as np

from skerry_shared.models.forecast.history import spread
from skerry_shared.models.forecast.preprocessing.cross_correlation import Lead, strongest_lead
from skerry_shared.record import Floats

CANDIDATES = 7  # channels that `auto` hands to the search
SCREENED_ROWS = 16_000  # the latest
LONGEST_LEAD = 2_000
ORDER = 8  # of the autoregression that takes out what a channel's own past foretells
NOISE_FLOOR = 1e-6  # of its variance: what a channel is taken to have of noise, at the least
SURE = 5.0  # standard errors


def lead_over(target: Floats, channel: Floats) -> Lead:
    """The lead at which the channel's innovations best foretell the target's, or 0 if there is no sure one.

    Plain correlation would not do: any two smooth or trending series have much of it, at every lead.
    """
    return _lead(_innovations(target[-SCREENED_ROWS:]), _innovations(channel[-SCREENED_ROWS:]))


def likeliest(target: Floats, channels: Mapping[str, Floats], most: int = CANDIDATES) -> list[str]:
    """The channels whose innovations, or the sizes of those, go most with the target's, in their order."""
    channels = {name: values for name, values in channels.items() if spread(values)}
    if len(channels) <= most:
        return list(channels)
    ties = _ties(target, channels)
    best = set(sorted(ties, key=lambda name: -ties[name])[:most])
    return [name for name in channels if name in best]


def related(target: Floats, channels: Mapping[str, Floats]) -> tuple[str, ...]:
    """The channels whose tie to the target is too strong to be chance."""
    least = SURE / np.sqrt(min(len(target), SCREENED_ROWS))
    return tuple(name for name, tie in _ties(target, channels).items() if tie > least)


def _ties(target: Floats, channels: Mapping[str, Floats]) -> dict[str, float]:
    own = _innovations(target[-SCREENED_ROWS:])
    ties = {}
    for name, channel in channels.items():
        theirs = _innovations(channel[-SCREENED_ROWS:])
        in_size = strongest_lead(np.abs(own), np.abs(theirs), 0).correlation
        ties[name] = max(abs(_lead(own, theirs).correlation), in_size / 2)
    return ties


def _lead(own: Floats, theirs: Floats) -> Lead:
    lead = strongest_lead(own, theirs, min(len(own) // 8, LONGEST_LEAD))
    return lead if abs(lead.correlation) * np.sqrt(len(own)) > SURE else Lead(0, lead.correlation)


def _innovations(values: Floats) -> Floats:
    """The residuals of an autoregression, with zeros where a gap hides them."""
    scale = spread(values)
    if not scale or len(values) <= 4 * ORDER:
        return np.zeros(len(values))
    lagged = np.lib.stride_tricks.sliding_window_view((values - np.nanmean(values)) / scale, ORDER + 1)
    lagged = np.where(np.isfinite(lagged.sum(axis=1, keepdims=True)), lagged, 0.0)
    gram = lagged.T @ lagged + NOISE_FLOOR * len(lagged) * np.eye(ORDER + 1)
    filter_ = np.append(-np.linalg.solve(gram[:-1, :-1], gram[:-1, -1]), 1.0)
    return np.concatenate([np.zeros(ORDER), lagged @ filter_])
