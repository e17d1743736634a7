"""Keeps a job's progress live through the long turns of a large cluster."""

import math
from collections.abc import Callable

from skerry_agents.worker.islands.pacing import TokenBucket
from skerry_shared.protocol.bus import Mailbox
from skerry_shared.protocol.messages.envelope import CLUSTER, Post
from skerry_shared.protocol.messages.turns import USUAL_TURN, Bulletin, Report, Turn

BULLETINS_PER_SECOND = 100  # from the whole cluster, apart from those with a new best
LEAST_GAP = 1.0  # seconds


class Bulletins:
    def __init__(self, turn: Turn, mailbox: Mailbox) -> None:
        self._mailbox = mailbox
        self._tokens = TokenBucket(turn, BULLETINS_PER_SECOND)
        self._not_before = LEAST_GAP if turn.seconds > USUAL_TURN else math.inf
        self._told = math.inf

    def offer(self, now: float, best_found: float, progress: Callable[[], Report]) -> None:
        """Send one if it is due, or if the lowest cost that this turn has found is still untold."""
        if now >= self._not_before and (self._tokens.take(now) or best_found < self._told):
            self._not_before, self._told = now + LEAST_GAP, best_found
            post = Post(CLUSTER, Bulletin(report=progress()))
            self._mailbox.send(CLUSTER, post.encode(self._mailbox.address))
