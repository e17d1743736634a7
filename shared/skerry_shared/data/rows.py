"""A hash of each row's values, which finds repeated rows and shuffles without a seed."""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.table import Table

Hashes = NDArray[np.uint64]


def row_hashes(table: Table) -> Hashes:
    """Pass `table.only(...)` to choose the columns that make two rows alike."""
    hashes = np.zeros(table.rows, np.uint64)
    for column in table.columns.values():
        hashes = _mixed(hashes ^ (column + 0.0).view(np.uint64))  # -0.0 is 0.0
    for category in table.categories.values():
        texts = [label.encode(errors="replace") for label in (*category.labels, "")]
        digests = b"".join(blake2b(text, digest_size=8).digest() for text in texts)
        hashes = _mixed(hashes ^ np.frombuffer(digests, "<u8")[category.codes])
    return hashes


def _mixed(bits: Hashes) -> Hashes:
    """SplitMix64's step."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
