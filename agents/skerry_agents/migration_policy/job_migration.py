"""The migration of one job: where emigrants are kept, and where each island's immigrants come from."""

from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from skerry_agents.migration_policy.authority import Authority
from skerry_agents.migration_policy.bank import deposit
from skerry_agents.migration_policy.strategies import STRATEGIES, Choice
from skerry_agents.migration_policy.topologies import TOPOLOGIES
from skerry_shared.evolution.population import Population
from skerry_shared.protocol.messages.migration import (
    Exchange,
    GenePool,
    Immigrants,
    MigrationState,
    PeerState,
)

PEER_OFFER = 16  # the most that one island has on offer to its peers
MAX_REMEMBERED = 4_096
CROWD_SAMPLE = 32  # islands that stand for all, so that an exchange costs no more in a large job


@dataclass
class Peer:
    pool: GenePool
    offer: Population = field(default_factory=Population.empty)
    has: set[int] = field(default_factory=set)  # keys that it gave or got in this epoch


class JobMigration:
    def __init__(self, state: MigrationState | None = None) -> None:
        state = state or MigrationState()
        self._bank = Population.unpack(state.bank)
        self._peers = {
            island: Peer(peer.pool, Population.unpack(peer.offer), set(peer.has))
            for island, peer in state.peers.items()
        }
        self._authority = Authority(state.placed, state.credit)
        self._offered_bytes = sum(peer.offer.genomes.nbytes for peer in self._peers.values())

    def state(self) -> MigrationState:
        peers = {
            island: PeerState(pool=peer.pool, offer=peer.offer.pack(), has=sorted(peer.has))
            for island, peer in self._peers.items()
        }
        placed, credit = self._authority.records()
        return MigrationState(bank=self._bank.pack(), peers=peers, placed=placed, credit=credit)

    @property
    def bytes_held(self) -> int:
        return self._bank.genomes.nbytes + self._offered_bytes

    def deposit(self, chromosomes: Population, capacity: int) -> None:
        self._bank = deposit(self._bank, chromosomes, capacity)

    def exchange(self, exchange: Exchange, emigrants: Population) -> Immigrants:
        peer = self._peers.setdefault(exchange.island, Peer(exchange.pool))
        if (
            exchange.pool.epoch != peer.pool.epoch
            or exchange.pool.recruiting
            or len(peer.has) > MAX_REMEMBERED
        ):
            peer.has.clear()
        peer.pool = exchange.pool
        if exchange.cooperation.migration not in TOPOLOGIES:
            self.deposit(emigrants, exchange.cooperation.bank_size)
        else:
            offer = deposit(peer.offer, emigrants, PEER_OFFER)
            self._offered_bytes += offer.genomes.nbytes - peer.offer.genomes.nbytes
            peer.offer = offer
        if not exchange.pool.recruiting:
            peer.has.update(emigrants.traits["key"].tolist())
        self._authority.credit(exchange.credit)
        immigrants = self._choose(exchange, peer) if exchange.wanted else Population.empty()
        peer.has.update(immigrants.traits["key"].tolist())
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

    def _choose(self, exchange: Exchange, peer: Peer) -> Population:
        rng = np.random.default_rng(exchange.seed)
        source = self._source(exchange, rng)
        candidates = source[np.array([key not in peer.has for key in source.traits["key"].tolist()], bool)]
        if not len(candidates):
            return candidates
        origins, places = np.unique(candidates.traits["origin"], return_inverse=True)
        weighed = exchange.cooperation.authority
        standing = np.array(self._authority.standings(origins.tolist()) if weighed else [1.0] * len(origins))
        choice = Choice(candidates, standing[places], exchange.pool, self._crowded(peer), rng)
        appeal = STRATEGIES[exchange.cooperation.strategy](choice)
        return candidates[np.argsort(-appeal, kind="stable")[: exchange.wanted]]

    def _source(self, exchange: Exchange, rng: np.random.Generator) -> Population:
        topology = TOPOLOGIES.get(exchange.cooperation.migration)
        if topology is None:
            return self._bank
        others = [island for island in self._peers if island != exchange.island]
        return self._peers[topology(exchange.island, others, rng)].offer if others else Population.empty()

    def _crowded(self, peer: Peer) -> bool:
        centres = np.array([other.pool.centre for other in islice(self._peers.values(), CROWD_SAMPLE)])
        middle = centres.mean(axis=0)
        return bool(
            np.linalg.norm(peer.pool.centre - middle) <= np.linalg.norm(centres - middle, axis=1).mean()
        )
