"""Two ways to put the agents before a crowd of workers that all run on one thread."""

import itertools
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Protocol

import pika
from pika.adapters.select_connection import IOLoop

from benchmarks.simulated import Core, Network
from skerry_agents.cluster.agent import ClusterAgent
from skerry_agents.cluster.store import Store
from skerry_agents.migration.agent import MigrationAgent
from skerry_shared.protocol.bus import broker
from skerry_shared.protocol.bus.rabbit import STALE_MILLISECONDS
from skerry_shared.protocol.messages.envelope import CLUSTER, MIGRATION, Post
from tests.cluster.project import Project


class Medium(Protocol):
    @property
    def now(self) -> float: ...

    def open(self, receive: Callable[[bytes], None]) -> Callable[[Post], None]:
        """A new mailbox, as its way of sending."""

    def later(self, seconds: float, action: Callable[[], None]) -> None: ...

    def run(self, seconds: float) -> None: ...

    def spent(self) -> dict[str, float]:
        """The processor seconds of each service so far."""


class MeteredCore(Core):
    spent = 0.0

    def do(self, action: Callable[[], None]) -> None:
        began = time.thread_time()
        super().do(action)
        self.spent += time.thread_time() - began


class Simulation:
    """Each agent has a core of its own, and the crowd takes no time."""

    def __init__(self) -> None:
        self._network, self._resources, self._serials = Network(), ExitStack(), itertools.count()
        folder = self._resources.enter_context(tempfile.TemporaryDirectory())
        store = self._resources.enter_context(closing(Store(Path(folder))))
        self._cores = {
            "cluster agent": MeteredCore(self._network, CLUSTER, ClusterAgent(store)),
            "migration agent": MeteredCore(self._network, MIGRATION, MigrationAgent()),
        }
        self.close = self._resources.close

    @property
    def now(self) -> float:
        return self._network.now

    def open(self, receive: Callable[[bytes], None]) -> Callable[[Post], None]:
        address = f"mailbox-{next(self._serials)}"
        self._network.listeners[address] = receive
        return lambda post: self._network.send(self.now, post.address, post.encode(address))

    def later(self, seconds: float, action: Callable[[], None]) -> None:
        self._network.at(self.now + seconds, action)

    def run(self, seconds: float) -> None:
        end = self.now + seconds
        while self.now < end:
            self._network.advance()

    def spent(self) -> dict[str, float]:
        return {name: core.spent for name, core in self._cores.items()}


class Broker:
    """Compose's cluster without its workers. The connections share one event loop, to leave it the cores."""

    def __init__(self) -> None:
        self._resources, self._loop = ExitStack(), IOLoop()
        self.project = self._resources.enter_context(Project(SKERRY_WORKERS="0"))
        services = {"cluster agent": "cluster", "migration agent": "migration", "broker": "rabbitmq"}
        self._containers = {name: self.project.container(service) for name, service in services.items()}
        self.close = self._resources.close

    @property
    def now(self) -> float:
        return time.monotonic()

    def open(self, receive: Callable[[bytes], None]) -> Callable[[Post], None]:
        settings, arguments = broker.parameters(self.project.url), {"x-message-ttl": STALE_MILLISECONDS}
        connection = self._await(lambda done: pika.SelectConnection(settings, done, custom_ioloop=self._loop))
        channel = self._await(lambda done: connection.channel(on_open_callback=done))
        queue = self._await(
            lambda done: channel.queue_declare("", exclusive=True, arguments=arguments, callback=done)
        ).method.queue
        channel.basic_consume(queue, lambda *parts: receive(parts[-1]), auto_ack=True)
        return lambda post: channel.basic_publish("", post.address, post.encode(queue))

    def later(self, seconds: float, action: Callable[[], None]) -> None:
        self._loop.call_later(seconds, action)

    def run(self, seconds: float) -> None:
        self.later(seconds, self._loop.stop)
        self._loop.start()

    def spent(self) -> dict[str, float]:
        return {
            name: container.stats(stream=False, one_shot=True)["cpu_stats"]["cpu_usage"]["total_usage"] / 1e9
            for name, container in self._containers.items()
        }

    def _await(self, ask: Callable[[Callable[[Any], None]], object]) -> Any:
        answers = []
        ask(lambda answer: (answers.append(answer), self._loop.stop()))
        self._loop.start()
        return answers[0]
