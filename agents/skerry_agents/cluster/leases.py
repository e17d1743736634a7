"""Which worker holds which turn. It is kept in memory: a restarted cluster agent adopts what workers hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from skerry_shared.protocol.messages.turns import TurnId


@dataclass(eq=False)
class Worker:
    name: str
    address: str = ""
    threads: int = 0
    heard: float = 0.0
    heartbeat: int = 1
    compiling: bool = False
    evaluations: int = 0
    leases: dict[TurnId, "Lease"] = field(default_factory=dict)


@dataclass
class Lease:
    turn: TurnId
    worker: Worker
    since: float
    ordered: float
    told_to_stop: bool = False


class Leases:
    """By job and archipelago as well as by worker, so that no question needs a look at them all."""

    def __init__(self) -> None:
        self.by_job: dict[str, dict[int, Lease]] = {}

    def of(self, job: str) -> Mapping[int, Lease]:
        return self.by_job.get(job, {})

    def grant(self, turn: TurnId, worker: Worker, now: float) -> None:
        if stale := self.of(turn.job).get(turn.archipelago):  # on a part whose start the store rolled back
            self.release(stale.turn, stale.worker)
        lease = worker.leases[turn] = Lease(turn, worker, now, now)
        self.by_job.setdefault(turn.job, {})[turn.archipelago] = lease

    def release(self, turn: TurnId, worker: Worker) -> None:
        if worker.leases.pop(turn, None):
            del self.by_job[turn.job][turn.archipelago]
            if not self.by_job[turn.job]:
                del self.by_job[turn.job]
