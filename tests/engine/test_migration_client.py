import numpy as np

from skerry.preparing import prepare
from skerry_agents.migration.agent import MigrationAgent
from skerry_agents.runner import deliver
from skerry_agents.worker.islands import migration_client
from skerry_agents.worker.islands.island import Island, new_archipelago
from skerry_agents.worker.job_cache import LoadedJob
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.share import Share
from skerry_shared.protocol.bus.local import LocalBus
from skerry_shared.protocol.messages.envelope import MIGRATION, decode
from tests.toy import LineProblem, line_job


def test_a_slow_migration_agent_gets_one_exchange_at_a_time_and_no_emigrant_is_lost(monkeypatch):
    monkeypatch.setattr(migration_client, "GIVEN_UP_AFTER", 1e6)
    job, bus = prepare(line_job(seed=0)).job, LocalBus()
    loaded, bank = LoadedJob(job, LineProblem(job, job.data)), bus.open(MIGRATION)
    island = Island(new_archipelago(loaded, 0)[0], loaded, np.zeros(1, np.uint8), Share())
    client = migration_client.AsynchronousMigration("j", loaded, [island], bus.open(), lambda: 0.0)
    for slope in (1.0, 2.0, 3.0):
        client.exchange(island, loaded.problem.scored(np.array([[slope, 0.0]])))
    (reply,) = deliver(MigrationAgent(), bank.receive(0), 0.0)
    assert bank.receive(0) is None
    bank.send(reply.address, reply.encode(MIGRATION))
    client.receive()
    client.exchange(island, Population.empty())
    late = Population.unpack(decode(bank.receive(0)).message.emigrants)
    assert sorted(late.genes(np.float64)[:, 0]) == [2.0, 3.0]
