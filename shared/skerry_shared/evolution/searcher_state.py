"""What a searcher remembers besides its population: named arrays that travel in the island's checkpoint."""

import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skerry_shared.limits import MIB

MAX_STATE_BYTES = 4 * MIB  # of one island


class SearcherState:
    """It outlasts turns and epochs, and belongs to one island of one job."""

    def __init__(self, packed: Mapping[str, bytes] | None = None) -> None:
        self._packed = dict(packed or {})
        self._arrays: dict[str, NDArray[Any]] = {}

    def array(
        self, name: str, shape: int | tuple[int, ...], dtype: DTypeLike, initial: Any = 0
    ) -> NDArray[Any]:
        """The array called `name` as it was left, or a new one filled with `initial`. Change it in place.

        It has this shape and dtype whatever the bus brought, but unchecked values: never index by them.
        """
        fresh = np.full(shape, initial, dtype)
        known = self._arrays.get(name)
        if known is not None and (known.shape, known.dtype) == (fresh.shape, fresh.dtype):
            return known
        with suppress(KeyError, ValueError, zlib.error):
            raw = zlib.decompressobj().decompress(self._packed.pop(name), fresh.nbytes + 1)
            fresh[...] = np.frombuffer(raw, dtype).reshape(shape)
        self._arrays[name] = fresh
        if sum(array.nbytes for array in self._arrays.values()) > MAX_STATE_BYTES:
            raise ValueError(f"a searcher's state may take {MAX_STATE_BYTES:,} bytes")
        return fresh

    def discard(self, name: str) -> None:
        self._packed.pop(name, None)
        self._arrays.pop(name, None)

    def pack(self) -> dict[str, bytes]:
        changed = {name: zlib.compress(array.tobytes(), level=1) for name, array in self._arrays.items()}
        return self._packed | changed
