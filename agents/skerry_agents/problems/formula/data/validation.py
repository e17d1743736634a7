"""Hold-out validation: distinct rows in the order of their hashes, of which the first fifth is held out.

No seed and no order of the rows enters. So a resumed search holds out the same rows, a repeated row falls on
one side, and a weight of 2 gives the same search as a row given twice. Where a column numbers groups of
rows, the hashes are those of its labels, so that no group is on both sides.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.category import Rows
from skerry_shared.data.rows import Hashes, row_hashes
from skerry_shared.data.table import Table
from skerry_shared.record import Floats

DRAWN_ROWS = 1 << 18  # of a larger table, which no fit needs more of
HELD_OUT_SHARE = 0.2
FEWEST_TO_HOLD_OUT = 100  # rows; a smaller table needs them all
FEWEST_IN_A_GROUP = 20  # likewise
MOST_HELD_OUT = 4096
COARSE_VALUES = 25  # a target with so few repeats itself by chance
MIXED_SHARE = 0.1


class Shuffled(NamedTuple):
    rows: Rows
    weights: Floats | None  # with those of a row's repeats added
    places: Floats  # of their hashes, rising from 0 to 1


def shuffled(table: Table, target: str, weights: Floats | None) -> Shuffled:
    hashes = row_hashes(table)
    distinct, firsts, twins = np.unique(hashes, return_index=True, return_inverse=True)
    if len(distinct) < table.rows and _repeats_by_chance(table, target, firsts, twins):
        hashes = row_hashes(Table({"row": (hashes >> 12).astype(float), "turn": _turns(hashes)}))
        distinct, firsts, twins = np.unique(hashes, return_index=True, return_inverse=True)
    totals = np.asarray(np.bincount(twins, weights), float)[:DRAWN_ROWS]
    alike = weights is None and totals.min() == totals.max()
    return Shuffled(firsts[:DRAWN_ROWS], None if alike else totals, distinct[:DRAWN_ROWS] / 2.0**64)


def held_out(
    places: Floats, unseen_below: float, groups: Rows | None = None
) -> tuple[NDArray[np.bool_], float]:
    """The rows with the lowest places, and the place that they lie below.

    An earlier run has seen those from `unseen_below` up. Each of the `groups` needs rows for its constants.
    """
    too_few = groups is not None and np.bincount(groups).min() < FEWEST_IN_A_GROUP
    if len(places) < FEWEST_TO_HOLD_OUT or too_few:
        return np.zeros(len(places), bool), 0.0
    ranked = np.sort(places)
    count = min(int(HELD_OUT_SHARE * len(places)), MOST_HELD_OUT, int(np.searchsorted(ranked, unseen_below)))
    held = places < ranked[count]  # rows of one place stay together, so it may be fewer
    return held, float(ranked[count]) if held.any() else 0.0


def places_of(labels: Floats) -> Floats:
    return row_hashes(Table({"label": labels})) / 2.0**64


def _repeats_by_chance(table: Table, target: str, firsts: Rows, twins: Rows) -> bool:
    """Whether equal rows are separate observations, as when many people of one kind answer yes or no."""
    if len(np.unique(table.columns[target][firsts])) > COARSE_VALUES:
        return False
    inputs = table.only([name for name in table.columns if name != target], table.categories).take(firsts)
    _, cells, outcomes = np.unique(row_hashes(inputs), return_inverse=True, return_counts=True)
    repeated = np.bincount(twins) > 1
    return bool((outcomes[cells][repeated] > 1).mean() > MIXED_SHARE)


def _turns(hashes: Hashes) -> Floats:
    """For each row, how many like it came before."""
    order = np.argsort(hashes, kind="stable")
    turns = np.empty(len(hashes))
    turns[order] = np.arange(len(hashes)) - np.searchsorted(hashes[order], hashes[order])
    return turns
