"""A least-recently-used cache that threads share, bounded in entries and in bytes."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from skerry_shared.limits import MAX_BLOB_BYTES

Item = TypeVar("Item")


@dataclass
class _Entry(Generic[Item]):
    size: int
    item: Item | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class LruCache(Generic[Item]):
    """Of several threads that want a missing item, one makes it."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries: dict[Hashable, _Entry[Item]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, size: int, make: Callable[[], Item]) -> Item:
        with self._lock:
            entries = self._entries
            entry = entries[key] = entries.pop(key, _Entry(size))
            while len(entries) > self._capacity or sum(one.size for one in entries.values()) > MAX_BLOB_BYTES:
                del entries[next(iter(entries))]
        with entry.lock:
            if entry.item is None:
                entry.item = make()
            return entry.item

    def discard(self, key: Hashable) -> None:
        with self._lock:
            self._entries.pop(key, None)
