import numpy as np
import pytest

from skerry_agents.migration.agent import IDLE_SECONDS, MigrationAgent
from skerry_agents.migration_policy.bank import deposit
from skerry_agents.runner import deliver
from skerry_shared.evolution.island_settings import Cooperation
from skerry_shared.evolution.population import Population
from skerry_shared.protocol.messages.envelope import MIGRATION, Post, Refused
from skerry_shared.protocol.messages.migration import Exchange, GenePool


def chromosomes(keys, origin=0, places=0.0):
    """Each costs as much as its key."""
    keys = np.array(keys, np.int64)
    descriptor = np.zeros((len(keys), 8))
    descriptor[:, 0] = places
    return Population.of(keys, cost=keys, key=keys, niche=keys, origin=origin, descriptor=descriptor)


def trade(agent, island, gives=(), wanted=0, *, credit=None, pool=None, seed=0, now=0.0, **cooperation):
    state = {"epoch": 0, "recruiting": False, "staleness": 0, "diversity": 1, "centre": [0.0] * 8}
    emigrants = gives if isinstance(gives, Population | bytes) else chromosomes(gives, island)
    exchange = Exchange(
        job="j",
        island=island,
        cooperation=Cooperation(**{"strategy": "best"} | cooperation),
        seed=seed,
        pool=GenePool(**state | (pool or {})),
        emigrants=emigrants if isinstance(emigrants, bytes) else emigrants.pack(),
        wanted=wanted,
        credit=credit or {},
    )
    post, *_news = deliver(agent, Post(MIGRATION, exchange).encode("worker"), now)
    if isinstance(post.message, Refused):
        return post.message
    return Population.unpack(post.message.population).traits["key"].tolist()


def test_the_bank_is_bounded_without_duplicates_and_keeps_strangers():
    crowd, stranger = chromosomes([*range(30), 3, 3], places=0.0), chromosomes([99], places=5.0)
    keys = deposit(crowd[:5], crowd + stranger, 8).traits["key"].tolist()
    assert len(keys) == len(set(keys)) == 8
    assert keys[:4] == [0, 1, 2, 3]
    assert 99 in keys


def test_an_island_is_sent_nothing_twice_in_an_epoch():
    agent = MigrationAgent()
    trade(agent, 0, [1, 2, 3])
    assert trade(agent, 1, [0], wanted=2) == [1, 2]
    assert trade(agent, 1, wanted=2) == [3]
    assert trade(agent, 1, wanted=2, pool={"epoch": 1}) == [0, 1]


def test_a_ring_passes_chromosomes_one_way_round():
    agent = MigrationAgent()
    for island in range(3):
        trade(agent, island, [10 + island], migration="ring")
    assert [trade(agent, island, wanted=5, migration="ring") for island in range(3)] == [[12], [10], [11]]


def test_free_exchange_reaches_every_peer():
    agent = MigrationAgent()
    for island in range(4):
        trade(agent, island, [10 + island], migration="free")
    received = [key for seed in range(30) for key in trade(agent, 0, wanted=5, seed=seed, migration="free")]
    assert sorted(received) == [11, 12, 13]


@pytest.mark.parametrize(
    ("strategy", "pool", "expected"),
    [
        ("best", {}, [1]),
        ("distant", {}, [3]),
        ("adaptive", {"recruiting": True}, [1]),
        ("adaptive", {"staleness": 0.9, "diversity": 0.1}, [3]),
    ],
)
def test_the_gene_pool_decides_who_comes(strategy, pool, expected):
    agent = MigrationAgent()
    trade(agent, 0, chromosomes([1, 2, 3], places=[0.01, 0.01, 2.0]))
    assert trade(agent, 1, wanted=1, pool=pool, strategy=strategy) == expected


def test_a_random_draw_favours_the_best_and_follows_its_seed():
    def draw(seed):
        agent = MigrationAgent()
        trade(agent, 0, [1, 2, 3])
        return trade(agent, 1, wanted=1, seed=seed, strategy="random")[0]

    draws = [draw(seed) for seed in range(100)]
    assert draws.count(1) > draws.count(2) > draws.count(3) > 0
    assert draws[:10] == [draw(seed) for seed in range(10)]


@pytest.mark.parametrize(("authority", "expected"), [(True, [2]), (False, [1])])
def test_the_bank_draws_from_islands_whose_emigrants_have_paid(authority, expected):
    agent = MigrationAgent()
    trade(agent, 0, [1, *range(10, 20)])
    trade(agent, 1, [2, *range(20, 30)])
    trade(agent, 2, wanted=22)
    trade(agent, 2, credit={1: 5.0})
    assert trade(agent, 3, wanted=1, authority=authority) == expected


def test_bad_emigrants_are_refused_and_the_bank_goes_on():
    agent = MigrationAgent()
    trade(agent, 0, [1])
    assert isinstance(trade(agent, 1, b"junk"), Refused)
    assert isinstance(trade(agent, 1, Population.of(np.ones((1, 3)), key=7)), Refused)
    assert trade(agent, 1, wanted=3) == [1]


def test_the_bank_of_an_idle_job_is_forgotten():
    agent = MigrationAgent()
    trade(agent, 0, [1])
    agent.tick(IDLE_SECONDS - 1)
    assert trade(agent, 1, wanted=1) == [1]
    agent.tick(IDLE_SECONDS + 1)
    assert trade(agent, 2, wanted=1) == []
