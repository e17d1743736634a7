"""Whether a series stops at zero, as counts and amounts do, or may cross it, as temperatures do."""

import re

import numpy as np
from numpy.typing import NDArray

from skerry_shared.record import Floats
from skerry_shared.series.local.batches import mean_known

EVIDENCE = 1.5  # in log-likelihood, that the noise does not shrink towards zero
LOW = 0.3  # of the range: a series that ends within it of its least value is on its way down
NEAR = 3.0  # times the noise

# Values alone cannot tell a falling stock from a falling temperature, so a telling name or unit decides.
_SIGNED = re.compile(
    r"(?<![a-z])temp(?!o)|°|deg|celsius|anomal|profit|balance|change|(?<![a-z])net(?![a-z])", re.IGNORECASE
)
_AMOUNT = re.compile(
    r"sales|stock|inventory|demand|revenue|price|cost|count|amount|volume|mass|weight|rain|precip|energy",
    re.IGNORECASE,
)


def is_signed(name: str) -> bool:
    """Whether a name or unit is that of a quantity to which zero is no limit."""
    return bool(_SIGNED.search(name))


def natural_floor(batch: Floats, name: str = "") -> Floats:
    """Zero or minus infinity for each of (series, rows), which end together and have NaN in their gaps.

    A series that was never negative stops at zero, unless it nears zero as if nothing were there: in
    fractions, without resting on it, and with noise that does not shrink.
    """
    least = np.fmin.reduce(batch, axis=1)
    rests = np.count_nonzero(batch == 0, axis=1) > 1
    if _AMOUNT.search(name) or is_signed(name):
        crosses = np.full(len(batch), is_signed(name))
    else:
        whole = (np.isnan(batch) | (batch == batch.round())).all(axis=1)
        crosses = ~whole & ~rests & _heads_through_zero(np.abs(batch))
    return np.where((least < 0) | crosses, -np.inf, 0.0)


def _heads_through_zero(batch: Floats) -> NDArray[np.bool_]:
    most = np.fmax.reduce(batch, axis=1, keepdims=True)
    shares = batch / np.where(most > 0, most, 1.0)
    levels = (shares[:, :-2] + shares[:, 1:-1] + shares[:, 2:]) / 3 + 1e-12
    noise = np.abs(shares[:, 1:-1] - levels) + 1e-12
    # Laplace's likelihood of an even noise, over that of one that goes with the root of the level.
    evidence = np.count_nonzero(~np.isnan(noise), axis=1) * (
        np.log(mean_known(noise / np.sqrt(levels)) / mean_known(noise)) + mean_known(np.log(levels)) / 2
    )
    least = np.fmin.reduce(shares, axis=1)
    ends_low = mean_known(shares[:, -3:]) < least + LOW * (1 - least)
    return np.asarray((evidence > EVIDENCE) & (ends_low | (least < NEAR * mean_known(noise))))
