"""Repeated rows, and validation splits by a hash of each row's values.

A split has no seed. So it is the same in any order of the rows and after a resume, and the repeats of a
row all fall on one side. Pass `table.only(...)` to choose the columns that make two rows alike.
"""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.table import Table
from skerry_shared.record import Floats

Hashes = NDArray[np.uint64]


def row_hashes(table: Table, group: str | None = None) -> Hashes:
    """A hash of each row's numbers and labels, or of its label in `group` alone."""
    numbers = [] if group else table.columns.values()
    categories = [table.category(group)] if group else table.categories.values()
    hashes = np.zeros(table.rows, np.uint64)
    for column in numbers:
        hashes = _mixed(hashes ^ (column + 0.0).view(np.uint64))  # -0.0 is 0.0
    for category in categories:
        texts = [label.encode(errors="replace") for label in (*category.labels, "")]
        digests = b"".join(blake2b(text, digest_size=8).digest() for text in texts)
        hashes = _mixed(hashes ^ np.frombuffer(digests, "<u8")[category.codes])
    return hashes


def held_out(table: Table, share: float, group: str | None = None) -> NDArray[np.bool_]:
    """Which rows to hold out: as near to `share` of them as whole repeats or groups allow, and never all."""
    _, places, counts = np.unique(row_hashes(table, group), return_inverse=True, return_counts=True)
    middles = np.cumsum(counts) - counts / 2
    held = max(int((middles <= share * table.rows).sum()), int(share > 0))
    return np.asarray(places < min(held, len(counts) - 1))


def merged_repeats(table: Table, weights: str | None = None) -> tuple[Table, Floats]:
    """The first of each set of rows that are alike but for `weights`, and how many rows each stands for.

    The column `weights` then holds each set's sum.
    """
    alike = table.only([name for name in table.columns if name != weights], table.categories)
    _, firsts, places = np.unique(row_hashes(alike), return_index=True, return_inverse=True)
    if len(firsts) == table.rows:
        return table, np.ones(table.rows)
    order = np.argsort(firsts)
    merged = table.take(firsts[order])
    if weights:
        merged = merged.with_columns(
            {weights: np.bincount(places, table.columns[weights])[order].astype(float)}
        )
    return merged, np.bincount(places)[order].astype(np.float64)


def _mixed(bits: Hashes) -> Hashes:
    """SplitMix64's step."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
