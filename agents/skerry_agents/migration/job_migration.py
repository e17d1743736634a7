"""The trade of one job: where emigrants are kept, and where each island's immigrants come from."""

from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from skerry_agents.migration.authority import Authority
from skerry_agents.migration.bank import deposit
from skerry_agents.migration.strategies import STRATEGIES, Choice
from skerry_shared.evolution.population import Population
from skerry_shared.protocol.messages.migration import Exchange, GenePool, Immigrants

PEER_OFFER = 16  # the most that one island has on offer to its peers
MAX_REMEMBERED = 4_096
CROWD_SAMPLE = 32  # islands that stand for all, so that a trade costs no more in a large job


@dataclass
class Trader:
    pool: GenePool
    offer: Population = field(default_factory=Population.empty)
    has: set[int] = field(default_factory=set)  # keys that it gave or got in this epoch


class JobMigration:
    def __init__(self) -> None:
        self._bank = Population.empty()
        self._traders: dict[int, Trader] = {}
        self._authority = Authority()
        self._offered_bytes = 0

    @property
    def bytes_held(self) -> int:
        return self._bank.genomes.nbytes + self._offered_bytes

    def trade(self, exchange: Exchange, emigrants: Population) -> Immigrants:
        trader = self._traders.setdefault(exchange.island, Trader(exchange.pool))
        if (
            exchange.pool.epoch != trader.pool.epoch
            or exchange.pool.recruiting
            or len(trader.has) > MAX_REMEMBERED
        ):
            trader.has.clear()
        trader.pool = exchange.pool
        if exchange.cooperation.migration == "bank":
            self._bank = deposit(self._bank, emigrants, exchange.cooperation.bank_size)
        else:
            offer = deposit(trader.offer, emigrants, PEER_OFFER)
            self._offered_bytes += offer.genomes.nbytes - trader.offer.genomes.nbytes
            trader.offer = offer
        if not exchange.pool.recruiting:
            trader.has.update(emigrants.traits["key"].tolist())
        self._authority.credit(exchange.credit)
        immigrants = self._choose(exchange, trader) if exchange.wanted else Population.empty()
        trader.has.update(immigrants.traits["key"].tolist())
        self._authority.placed(
            origin for origin in immigrants.traits["origin"].tolist() if origin != exchange.island
        )
        return Immigrants(
            job=exchange.job,
            island=exchange.island,
            epoch=exchange.pool.epoch,
            population=immigrants.pack(),
            authority=self._authority.standings([exchange.island])[0],
        )

    def _choose(self, exchange: Exchange, trader: Trader) -> Population:
        rng = np.random.default_rng(exchange.seed)
        source = self._source(exchange, rng)
        candidates = source[np.array([key not in trader.has for key in source.traits["key"].tolist()], bool)]
        if not len(candidates):
            return candidates
        origins, places = np.unique(candidates.traits["origin"], return_inverse=True)
        weighed = exchange.cooperation.authority
        standing = np.array(self._authority.standings(origins.tolist()) if weighed else [1.0] * len(origins))
        choice = Choice(candidates, standing[places], exchange.pool, self._crowded(trader), rng)
        appeal = STRATEGIES[exchange.cooperation.strategy](choice)
        return candidates[np.argsort(-appeal, kind="stable")[: exchange.wanted]]

    def _source(self, exchange: Exchange, rng: np.random.Generator) -> Population:
        if exchange.cooperation.migration == "bank":
            return self._bank
        peers = [island for island in self._traders if island != exchange.island]
        if not peers:
            return Population.empty()
        if exchange.cooperation.migration == "ring":
            before = [island for island in peers if island < exchange.island]
            return self._traders[max(before or peers)].offer
        return self._traders[peers[rng.integers(len(peers))]].offer

    def _crowded(self, trader: Trader) -> bool:
        centres = np.array([other.pool.centre for other in islice(self._traders.values(), CROWD_SAMPLE)])
        middle = centres.mean(axis=0)
        return bool(
            np.linalg.norm(trader.pool.centre - middle) <= np.linalg.norm(centres - middle, axis=1).mean()
        )
