"""A least-recently-used cache that threads share, bounded in entries and in bytes."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Item = TypeVar("Item")


@dataclass
class _Entry(Generic[Item]):
    size: int
    item: Item | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class LruCache(Generic[Item]):
    """Of several threads that want a missing item, one makes it. Any one item fits, however large."""

    def __init__(self, capacity: int, max_bytes: int) -> None:
        self._capacity, self._max_bytes = capacity, max_bytes
        self._entries: dict[Hashable, _Entry[Item]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, size: int, make: Callable[[], Item]) -> Item:
        with self._lock:
            entries = self._entries
            entry = entries[key] = entries.pop(key, _Entry(size))
            while self._overflows():
                del entries[next(iter(entries))]
        with entry.lock:
            if entry.item is None:
                entry.item = make()
            return entry.item

    def discard(self, key: Hashable) -> None:
        with self._lock:
            self._entries.pop(key, None)

    def _overflows(self) -> bool:
        sizes = [entry.size for entry in self._entries.values()]
        return len(sizes) > self._capacity or sum(sizes) > max(self._max_bytes, *sizes)
