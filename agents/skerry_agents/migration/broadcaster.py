"""Tells every thread of a job of its new best, as soon as the number of threads allows."""

import math
from dataclasses import dataclass

from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import PROGRESS
from skerry_shared.protocol.messages.envelope import Post
from skerry_shared.protocol.messages.migration import News

SECONDS_PER_THREAD = 0.75e-3  # between two broadcasts: 50 ms for 64 threads
SUBSCRIPTION_SECONDS = 30.0


@dataclass
class Subscriber:
    heard: float = 0.0
    knows: float = math.inf  # the lowest cost that it has sent or been told of


class Broadcaster:
    def __init__(self, job: str) -> None:
        self._news, self._cost = News(job=job, population=b""), math.inf
        self._subscribers: dict[str, Subscriber] = {}
        self._not_before = -math.inf
        self.has_news = False

    def hear(self, address: str, emigrants: Population, now: float) -> list[Post]:
        """Note an exchange. A thread that has missed the last broadcast is told at once."""
        subscriber = self._subscribers.setdefault(address, Subscriber())
        subscriber.heard = now
        if len(emigrants):
            row = int(emigrants.cost.argmin())
            cost = float(emigrants.cost[row])
            subscriber.knows = min(subscriber.knows, cost)
            if cost < self._cost - PROGRESS:
                self._news = News(job=self._news.job, population=emigrants[row : row + 1].pack())
                self._cost, self.has_news = cost, True
        return self._tell([address])

    def broadcast(self, now: float) -> list[Post]:
        if now < self._not_before:
            return []
        self._subscribers = {
            address: one
            for address, one in self._subscribers.items()
            if now - one.heard < SUBSCRIPTION_SECONDS
        }
        posts = self._tell(list(self._subscribers))
        self._not_before, self.has_news = now + SECONDS_PER_THREAD * len(posts), False
        return posts

    def _tell(self, addresses: list[str]) -> list[Post]:
        behind = [one for one in addresses if self._subscribers[one].knows > self._cost + PROGRESS]
        for address in behind:
            self._subscribers[address].knows = self._cost
        return [Post(address, self._news) for address in behind]
