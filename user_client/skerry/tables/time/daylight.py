"""Daylight saving time in stamps that name no zone: an hour that is skipped, or that comes twice."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.timeline import DAY, HOUR, Instants

# One for each of the commonest rules.
_ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "America/Mexico_City"),
    *("America/Santiago", "America/Sao_Paulo", "Australia/Sydney", "Pacific/Auckland", "Asia/Jerusalem"),
)


def without_clock_changes(stamps: Instants, follows: NDArray[np.bool_]) -> Instants | None:
    """The stamps on the clock of the latest, if some zone's changes explain their skips and repeats.

    They are sorted within each series, and `follows` marks the neighbours that are of the same one.
    """
    steps = np.diff(stamps).astype(np.int64)
    odd = follows & ((steps == 0) | ((steps > HOUR) & (steps <= 2 * HOUR)))
    at_night = (stamps[:-1][odd].astype(np.int64) + HOUR) % DAY < 5 * HOUR
    if not at_night.any() or np.median(steps[follows]) > HOUR:
        return None

    import pyarrow as pa
    from pyarrow import compute

    series = np.cumsum(np.append(False, ~follows))
    is_second = np.append(False, follows & (steps == 0))
    distinct, places = np.unique(stamps, return_inverse=True)

    def faults(candidate: Instants) -> int:
        moves = np.diff(candidate[np.lexsort((candidate, series))]).astype(np.int64)[follows]
        return int(np.count_nonzero((moves == 0) | (moves > HOUR)))

    for zone in _ZONES:
        with suppress(pa.ArrowInvalid):  # a stamp that this zone's clocks never showed
            first, second = (
                compute.assume_timezone(distinct, zone, ambiguous=which).to_numpy()
                for which in ("earliest", "latest")
            )
            if np.ptp(np.append(first - distinct, second - distinct)) == np.timedelta64(0, "us"):
                continue
            elapsed: Instants = np.where(is_second, second[places], first[places])
            if faults(elapsed) < faults(stamps):
                return np.asarray(elapsed + (distinct[-1] - elapsed.max()))
    return None
