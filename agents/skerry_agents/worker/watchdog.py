"""A watchdog that tells a hung kernel from a slow one, by how long its turn has given no sign of life."""

from skerry_shared.limits import MIB

PATIENCE = 300.0  # seconds for one generation
PATIENCE_AFTER_STOP = 60.0
SECONDS_PER_BYTE = 1 / MIB  # more of both, for a large table
LONGEST_GAP = 1.0  # between two checks; in a longer one the whole process stood still


class Watchdog:
    def __init__(self, data_bytes: int) -> None:
        self._allowance = SECONDS_PER_BYTE * data_bytes
        self._checked_at = self._silent = self._ignored = 0.0

    def feed(self) -> None:
        self._silent = 0.0

    def has_expired(self, now: float, *, searching: bool, stopped: bool) -> bool:
        """A conclusion gives no signs of life, so it hangs only by ignoring a stop."""
        gap, self._checked_at = min(now - self._checked_at, LONGEST_GAP), now
        self._silent += gap * searching
        self._ignored += gap * stopped
        return max(self._silent - PATIENCE, self._ignored - PATIENCE_AFTER_STOP) > self._allowance
