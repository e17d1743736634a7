"""`skerry agent`: one agent of a cluster, until it is told to stop."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from skerry.cli import options

if TYPE_CHECKING:
    from skerry_agents.runner import Agent
    from skerry_shared.protocol.bus import Bus, Mailbox

LONGEST_START = 30.0  # seconds that a worker waits for its processes before it asks for turns


@click.command()
@click.argument("name", type=click.Choice(["user", "cluster", "migration", "worker"]))
@options.cluster_url
@click.option(
    "--state",
    envvar="SKERRY_STATE",
    type=click.Path(file_okay=False, path_type=Path),
    default="skerry-state",
    show_default=True,
    metavar="DIR",
    help="Where the cluster agent keeps jobs and results (also SKERRY_STATE). The others store nothing.",
)
@click.option(
    "--threads",
    envvar="SKERRY_THREADS",
    type=click.IntRange(1, 1024),
    default=1,
    show_default=True,
    help="The cores that a worker uses (also SKERRY_THREADS).",
)
def agent(name: str, url: str, state: Path, threads: int) -> None:
    """Run one agent. It waits for the broker, and outlasts its restarts."""
    import logging

    from skerry_agents.runner import serve
    from skerry_shared.protocol.bus import connect

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))
    with ExitStack() as resources:
        bus = connect(url)
        assembled, mailbox = _assemble(name, bus, state, threads, resources)
        if name == "cluster":
            _refuse_to_stand_by(bus, mailbox, stopping=lambda: bool(signals))
        logging.info("The %s agent has started", name)
        serve(assembled, mailbox, stopping=lambda: bool(signals))


def _assemble(
    name: str, bus: "Bus", state: Path, threads: int, resources: ExitStack
) -> tuple["Agent", "Mailbox"]:
    from skerry_shared.protocol.messages.envelope import CLUSTER, MIGRATION, USER

    if name == "user":
        from skerry_agents.user import UserAgent

        return UserAgent(), bus.open(USER, patient=True)
    if name == "migration":
        from skerry_agents.migration.agent import MigrationAgent

        return MigrationAgent(), bus.open(MIGRATION, patient=True)
    if name == "cluster":
        from skerry_agents.cluster.agent import ClusterAgent
        from skerry_agents.cluster.store import Store

        store = Store(state)
        resources.callback(store.close)
        return ClusterAgent(store), bus.open(CLUSTER, patient=True)
    from skerry_agents.worker.agent import WorkerAgent
    from skerry_agents.worker.job_cache import JobCache
    from skerry_agents.worker.processes.pool import ProcessPool
    from skerry_agents.worker.thread_pool import TurnPool

    mailbox = bus.open(patient=True)
    started = threading.Event()
    processes = ProcessPool(threads, on_growth=started.set)
    if threads > processes.first_cores:  # more than this process could run while they start
        processes.start()
        started.wait(LONGEST_START)
    pool = TurnPool(bus, threads, JobCache(threads), processes, mailbox.wake)
    resources.callback(pool.shut_down, timeout=1.0)
    resources.callback(processes.close)
    return WorkerAgent(_worker_name(), pool), mailbox


def _refuse_to_stand_by(bus: "Bus", mailbox: "Mailbox", stopping: Callable[[], bool]) -> None:
    """Wait for the queue, unless another agent answers there: this one would take over without its jobs."""
    from skerry_shared.errors import SkerryError, UnreachableError
    from skerry_shared.protocol.messages.commands import ListWorkers, WorkerList
    from skerry_shared.protocol.messages.envelope import CLUSTER
    from skerry_shared.protocol.rpc import RpcClient

    if mailbox.connections:
        return
    with closing(bus.open(patient=True)) as asker, suppress(UnreachableError):
        rpc = RpcClient(asker, CLUSTER, give_up=lambda _: stopping() or mailbox.connections > 0)
        rpc.request(ListWorkers(), WorkerList)
        mailbox.close()
        raise SkerryError(
            "another cluster agent serves this broker from its store; stop it, or use another virtual host"
        )


def _worker_name() -> str:
    """The host, for people, and a random tail, since a restarted worker holds none of its old turns."""
    import re
    import socket

    return f"{re.sub(r'[^A-Za-z0-9.-]', '-', socket.gethostname())[:64]}-{os.urandom(3).hex()}"
