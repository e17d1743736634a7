"""Columns that are known ahead, as the regressors of a dynamic regression."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.category import NO_LABEL
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.record import Floats
from skerry_shared.series.baselines import carried_forward
from skerry_shared.series.options import future_rows

MOST_LABELS = 12  # the commonest of a column of words, that get an effect each
UNUSUAL = 3.0  # standard deviations


def check_future(table: Table, column: str, known: Sequence[str], horizon: int) -> None:
    """That the table gives each known column for `horizon` rows after the target's last value."""
    ahead = future_rows(table.columns[column])
    if horizon > ahead:
        raise InputError(
            f"{table.source} gives the known columns for {ahead} rows after the last value of {column!r}; "
            f"add rows that have them and an empty {column!r}"
            + f", or ask for a horizon of {ahead}"
            * bool(ahead)
        )
    for name in known:
        if name in table.columns and not (given := np.isfinite(table.columns[name][-ahead:][:horizon])).all():
            raise InputError(
                f"known column {name!r} has no value {given.argmin() + 1} rows after the last of {column!r}; "
                "fill it in, or ask for a shorter horizon"
            )


def regressors(table: Table, known: Sequence[str], rows: int) -> dict[str, Floats]:
    """(all rows, regressors) for each known column that varies in the first `rows`. Words give indicators."""
    found = {}
    for name in known:
        if name in table.columns:
            columns = carried_forward(table.columns[name])[:, None]
        else:  # an empty cell is a label too, as on the days between holidays
            codes = table.category(name).codes - NO_LABEL
            counts = np.bincount(codes[:rows])
            _, *labels = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MOST_LABELS + 1)]
            columns = np.equal.outer(codes, labels).astype(float)
        if (np.ptp(columns[:rows], axis=0) > 0).any():
            found[name] = columns
    return found


def unusual_rows(inputs: Floats) -> NDArray[np.bool_]:
    """Those in which an input may be the cause of a spike."""
    return np.asarray((np.abs(inputs - inputs.mean(axis=0)) > UNUSUAL * inputs.std(axis=0)).any(axis=1))
