"""The real agents on a simulated clock and a network that loses, doubles, delays and reorders."""

import heapq
import itertools
import random
import sqlite3
from collections import Counter
from contextlib import contextmanager

from skerry_agents.cluster.store import Store
from skerry_agents.runner import deliver
from skerry_shared.protocol.messages.envelope import Post, Refused, decode

TICK = 0.25
RETRY = 1.0


class World:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.now = 0.0
        self.loss = self.doubling = self.lateness = 0.0
        self.listeners = {}  # what to call with the bytes sent to each address
        self._events = []
        self._serials = itertools.count()

    def unique(self, prefix):
        return f"{prefix}-{next(self._serials)}"

    def after(self, delay, action, *arguments):
        heapq.heappush(self._events, (self.now + delay, next(self._serials), action, arguments))

    def run(self, seconds, until=lambda: False):
        end = self.now + seconds
        while self._events and self._events[0][0] <= end and not until():
            self.now, _, action, arguments = heapq.heappop(self._events)
            action(*arguments)

    def send(self, address, raw):
        for _ in range(1 + (self.random.random() < self.doubling)):
            if self.random.random() >= self.loss:
                late = self.random.random() < self.lateness
                self.after(self.random.uniform(0, 15 if late else 0.05), self._arrive, address, raw)

    def _arrive(self, address, raw):
        if listener := self.listeners.get(address):
            listener(raw)


class Process:
    """One life of an agent: what `runner.serve` does, with the means to kill, freeze and cut it off."""

    def __init__(self, world, address, agent):
        self.world, self.address, self.agent = world, address, agent
        self.alive, self.leaving = True, False
        self.frozen_until = self.cut_until = 0.0
        self._clock_offset = world.random.uniform(0, 1e4)  # a monotonic clock starts anywhere
        world.listeners[address] = self._receive
        world.after(world.random.uniform(0, TICK), self._beat)

    @property
    def connected(self):
        return self.alive and self.world.now >= max(self.frozen_until, self.cut_until)

    def _receive(self, raw):
        if self.alive and self.world.now < self.frozen_until:
            self.world.after(self.frozen_until - self.world.now + 1e-6, self._receive, raw)
        elif self.connected:
            self._send(deliver(self.agent, raw, self.world.now + self._clock_offset))
            self.tick()

    def _beat(self):
        if self.alive:
            self.tick()
            self.world.after(TICK, self._beat)

    def tick(self):
        if self.connected:
            self._send(self.agent.tick(self.world.now + self._clock_offset))
            if self.leaving and self.agent.wind_down():
                self.alive = False

    def _send(self, posts):
        for post in posts:
            self.world.send(post.address, post.encode(self.address))


class Caller:
    """Runs a generator that yields requests and gets their replies, or yields seconds and sleeps."""

    def __init__(self, world, address, script, awake=lambda: True):
        self._world, self._address, self._script, self._awake = world, address, script, awake
        self._own = world.unique("caller")
        self._request = None
        self.done = False
        world.listeners[self._own] = self._receive
        self._resume(None)

    def _resume(self, reply):
        self._request = None
        try:
            step = self._script.send(reply)
        except StopIteration:
            self.done = True
            return
        if isinstance(step, int | float):
            self._world.after(step, self._resume, None)
        else:
            self._request = Post(self._address, step, self._world.unique("request"))
            self._repeat(self._request)

    def _repeat(self, request):
        if request is self._request and not self.done:
            if self._awake():
                self._world.send(request.address, request.encode(self._own))
            self._world.after(RETRY, self._repeat, request)

    def _receive(self, raw):
        reply, request, _ = decode(raw)
        passing = isinstance(reply, Refused) and "disk" in reply.reason  # so ask again
        if self._request and request == self._request.id and self._awake() and not passing:
            self._resume(reply)


class Disk(Store):
    """A store that can fill up, and that counts how often each job's ending was committed."""

    def __init__(self):
        super().__init__()
        self.full = False
        self.endings = Counter()

    @contextmanager
    def transaction(self, **options):
        self._ended = []
        with super().transaction(**options):
            yield
            if self.full and self._db.in_transaction:
                raise sqlite3.OperationalError("database or disk is full")
        self.endings.update(self._ended)

    def end(self, progress, ending):
        self._ended.append(progress.id)
        super().end(progress, ending)
