"""Sentinel values: numbers such as -999 that instruments and surveys write where they have none."""

import numpy as np
from numpy.typing import NDArray

from skerry_shared.record import Floats

_NINES = [
    float("9" * digits + tail)
    for digits in range(2, 11)
    for tail in ("", ".9", ".99", ".999")[: 4 if digits < 5 else 2]
]
_CODES = [
    *(sign * nines for nines in _NINES for sign in (1, -1)),
    *(-777, -7777, -888, -8888, -998, -9998, -999.25, 7777, 8888, 998, 9998),
    *(-(2**15), 1 - 2**15, 2**15 - 1, 2**16 - 1, -(2**31), 1 - 2**31, 2**31 - 1),
]
_SMALL_CODES = (-1, -9)  # only where nothing else is negative
_FILL_VALUES = (1e20, 1e39)  # of netCDF and its kin
_FEWEST_OTHERS = 5
_FAR = 10  # times the range of the others


def sentinels(values: Floats) -> list[float]:
    """The codes among the values that lie far from all the others."""
    ends = np.array([np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)])
    return _usual_codes(values, ends) or [end for end in ends.tolist() if _is_own_code(values, end)]


def _is_own_code(values: Floats, end: float) -> bool:
    """Whether an extreme that is on no list recurs or has a run of nines, very far from varied values."""
    others = values != end
    is_marked = np.count_nonzero(others) < len(values) - 1 or "999" in f"{abs(end):.7g}"[:4]
    if not end or not np.isfinite(end) or not is_marked:
        return False
    low, high = (float(bound.reduce(values, where=others, initial=np.nan)) for bound in (np.fmin, np.fmax))
    is_far = max(low - end, end - high) > max(_FAR * (high - low), abs(end) / 2)
    return is_far and len(np.unique(values[others])) > 2 * _FEWEST_OTHERS


def _usual_codes(values: Floats, ends: Floats) -> list[float]:
    if not _could_be_codes(ends).any():
        return []
    values = values[np.isfinite(values)]
    coded = _could_be_codes(values)
    others = values[~coded]
    if len(others) < _FEWEST_OTHERS:
        return []
    codes, counts = np.unique(values[coded], return_counts=True)
    low, high = float(others.min()), float(others.max())

    def is_far(code: float, count: int) -> bool:
        gap = max(low - code, code - high)
        if code in _SMALL_CODES:
            return low >= 0 and count > 1 and gap > high - low and len(np.unique(others)) > 2
        if abs(code) >= _FILL_VALUES[0]:
            return gap > 1e10 * max(-low, high) and np.count_nonzero(np.abs(codes) >= _FILL_VALUES[0]) == 1
        return code < 0 <= low or gap > max((high - low) * (1 if code < 0 or count > 1 else 3), abs(code) / 4)

    return [code for code, count in zip(codes.tolist(), counts.tolist(), strict=True) if is_far(code, count)]


def _could_be_codes(values: Floats) -> NDArray[np.bool_]:
    sizes = np.abs(values)
    codes = np.array([*_CODES, *_SMALL_CODES])
    either = np.append(codes, codes[np.abs(codes) < 1e6].astype(np.float32))
    return np.asarray(np.isin(values, either) | ((_FILL_VALUES[0] <= sizes) & (sizes < _FILL_VALUES[1])))
