"""How often one thread may send a sort of message, so that all of a cluster's keep to one rate together."""

import math

from skerry_shared.protocol.messages.turns import Turn

BURST = 4  # messages that a quiet thread may save up
GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly over any range of numbers


class TokenBucket:
    def __init__(self, turn: Turn, cluster_rate: float) -> None:
        self._rate = cluster_rate / turn.cluster_threads
        self._tokens = (turn.id.archipelago + turn.id.number) * GOLDEN % 1  # or all would send at once
        self._filled_at = 0.0

    def take(self, now: float) -> bool:
        self._tokens = min(self._tokens + self._rate * (now - self._filled_at), BURST)
        self._filled_at = now
        granted = self._tokens >= 1
        self._tokens -= granted
        return granted
