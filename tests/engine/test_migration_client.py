import numpy as np
import pytest

from skerry_agents.migration.agent import MigrationAgent
from skerry_agents.migration.broadcaster import SECONDS_PER_THREAD
from skerry_agents.runner import deliver
from skerry_agents.worker.islands.island import Island, new_archipelago
from skerry_agents.worker.islands.migration_client import (
    GIVEN_UP_AFTER,
    MOST_UNANSWERED,
    RECRUITING_PER_SECOND,
    ROUTINE_PER_SECOND,
    AsynchronousMigration,
)
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.share import Share
from skerry_shared.protocol.bus.local import LocalBus
from skerry_shared.protocol.messages.envelope import MIGRATION, decode
from skerry_shared.protocol.messages.turns import Turn, TurnId
from tests.agents.stage import submission
from tests.toy import loaded_line

SPEC = submission("j")[0].spec


class Threads:
    """The agent, and some threads of a cluster of `size`, each with an explorer and an exploiter."""

    def __init__(self, count, size, **cooperation):
        self.now, self.loaded, bus = 0.0, loaded_line(cooperation=cooperation), LocalBus()
        self.agent, self.mailbox = MigrationAgent(), bus.open(MIGRATION)
        self.islands, self.clients = [], []
        for number in range(count):
            states = new_archipelago(self.loaded, number)
            self.islands.append([Island(one, self.loaded, np.zeros(1, np.uint8), Share()) for one in states])
            times = {"seconds": 9, "remaining": 9}
            turn = Turn(id=TurnId("j", number, 0), spec=SPEC, champions=b"", cluster_threads=size, **times)
            known = self.line(2.5)
            self.clients.append(
                AsynchronousMigration(
                    turn, self.loaded, self.islands[-1], known, bus.open(), lambda: self.now
                )
            )

    def line(self, slope):
        """The nearer its slope is to 3, the better."""
        return self.loaded.problem.scored(np.array([[slope, -2.0]]))

    def offer(self, thread, slope):
        self.clients[thread].exchange(self.islands[thread][0], self.line(slope))

    def serve(self):
        """Let the agent answer, and return the exchanges that it got."""
        exchanges = list(iter(lambda: self.mailbox.receive(0), None))
        posts = [post for raw in exchanges for post in deliver(self.agent, raw, self.now)]
        for post in posts + self.agent.tick(self.now):
            self.mailbox.send(post.address, post.encode(MIGRATION))
        return [decode(raw).message for raw in exchanges]


def slopes(population):
    return sorted(population.genes(np.float64)[:, 0]) if len(population) else []


def test_a_new_best_goes_out_at_once_and_takes_along_what_was_held_back():
    threads = Threads(1, size=1000)
    threads.offer(0, 1.0)
    assert threads.serve() == []
    threads.offer(0, 2.9)
    (exchange,) = threads.serve()
    assert slopes(Population.unpack(exchange.emigrants)) == [1.0, 2.9]


def test_a_new_best_reaches_every_other_thread_unasked_and_bursts_are_merged():
    threads = Threads(5, size=5)
    threads.now = 1.0
    for thread in range(5):
        threads.offer(thread, 2.5)
        threads.islands[thread][1].state.recruiting = False
    threads.serve()
    threads.offer(0, 2.9)
    threads.serve()
    assert [slopes(client.receive()) for client in threads.clients] == [[], *[[2.9]] * 4]
    assert [slopes(island.population) for island in threads.islands[1]] == [[], [2.9]]  # not the explorer
    for slope in (2.99, 2.999):
        threads.offer(0, slope)
        threads.serve()
    assert slopes(threads.clients[1].receive()) == []
    threads.now += 5 * SECONDS_PER_THREAD
    threads.serve()
    assert slopes(threads.clients[1].receive()) == [2.999]


def test_a_ring_has_no_news():
    threads = Threads(2, size=2, migration="ring")
    threads.now = 1.0
    threads.offer(1, 1.0)
    threads.offer(0, 2.9)
    assert len(threads.serve()) == 2
    assert slopes(threads.clients[1].receive()) == []


@pytest.mark.parametrize("size", [100, 1000])
def test_the_cluster_keeps_to_one_rate_and_every_call_for_immigrants_is_answered(size):
    threads, sent, seconds = Threads(10, size), 0, 6
    for threads.now in np.arange(0, seconds, 0.1):
        for client, (_, exploiter) in zip(threads.clients, threads.islands, strict=True):
            exploiter.state.recruiting, before = True, exploiter.history.immigrants
            client.exchange(exploiter, threads.line(2.0))
            sent += len(threads.serve())
            client.receive()
            assert exploiter.history.immigrants > before
    assert sent / seconds * size / 10 == pytest.approx(RECRUITING_PER_SECOND + ROUTINE_PER_SECOND, rel=0.2)


def test_a_silent_agent_is_sent_little_and_tried_again():
    threads = Threads(1, size=1)
    for threads.now in np.linspace(0.1, 1, 10):
        threads.offer(0, threads.now)
    assert len(list(iter(lambda: threads.mailbox.receive(0), None))) == MOST_UNANSWERED
    threads.now += GIVEN_UP_AFTER
    threads.offer(0, 2.0)
    (exchange,) = threads.serve()
    assert len(Population.unpack(exchange.emigrants)) == 11 - MOST_UNANSWERED
