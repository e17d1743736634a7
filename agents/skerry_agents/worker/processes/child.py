"""The program of a child process: it takes the turns that arrive on its standard input, until that closes."""

import json
import math
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from skerry_agents.problems import PROBLEMS, problem_class
from skerry_agents.runner import TICK
from skerry_agents.worker.job_cache import JobCache
from skerry_agents.worker.processes.pipe import READY, Frame, Pipe, Tag
from skerry_agents.worker.running_turn import RunningTurn
from skerry_shared.limits import MIB
from skerry_shared.protocol.bus.local import LocalMailbox
from skerry_shared.protocol.kinds import KINDS, Kind
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.turns import Turn
from skerry_shared.runtime import collect_seldom_at_first

HEARTBEAT_SECONDS = 1.0
SMALL_TABLES_BYTES = 8 * MIB  # it keeps no more, unless its latest table alone is larger


class RelayedMailbox(LocalMailbox):
    """Stands for a mailbox of the parent, which passes messages on in both directions."""

    def __init__(self, pipe: Pipe, channel: int, address: str) -> None:
        self.inbox: SimpleQueue[bytes | None] = SimpleQueue()
        super().__init__({address: self.inbox}, address)
        self._pipe, self._channel = pipe, channel

    def send(self, address: str, body: bytes) -> None:
        self._pipe.send(Tag.MESSAGE, self._channel, address, body)


class Child:
    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe
        self._cache = JobCache(max_bytes=SMALL_TABLES_BYTES)
        self._turns: dict[int, tuple[RunningTurn, RelayedMailbox]] = {}
        self._heartbeat_at = -math.inf

    def listen(self) -> None:
        for frame in self._pipe:
            self._handle(frame)

    def tick(self, now: float) -> None:
        turns = {channel: running for channel, (running, _) in self._turns.copy().items()}
        for running in turns.values():
            running.enforce_budget()
        if now >= self._heartbeat_at:
            self._heartbeat_at = now + HEARTBEAT_SECONDS
            for channel, running in turns.items():
                state = (
                    Tag.HUNG if running.has_hung() else Tag.COMPILING if running.compiling else Tag.WORKING
                )
                self._pipe.send(state, channel)

    def _handle(self, frame: Frame) -> None:
        if frame.tag is Tag.TABLE:
            self._cache.packed(Blob.model_validate_json(frame.name), lambda _: frame.body)
        elif frame.tag is Tag.TURN:
            running = RunningTurn(Turn.model_validate_json(frame.body))
            self._turns[frame.channel] = running, RelayedMailbox(self._pipe, frame.channel, frame.name)
            threading.Thread(target=self._take_turn, args=[frame.channel], name="skerry-turn").start()
        elif known := self._turns.get(frame.channel):  # or else it has crossed the turn's report
            running, mailbox = known
            if frame.tag is Tag.MESSAGE:
                mailbox.inbox.put(bytes(frame.body))
            elif frame.tag is Tag.ADDRESS:
                mailbox.address = frame.name
            else:
                running.revoke()

    def _take_turn(self, channel: int) -> None:
        running, mailbox = self._turns[channel]
        report = running.run(self._cache, mailbox)
        del self._turns[channel]
        self._pipe.send(Tag.REPORT, channel, body=report.model_dump_json().encode())


def main(kinds: str, *expected: str) -> None:
    """`kinds` gives each kind's job, findings and problem by name. Those `expected` are imported at once."""
    parent = os.getppid()
    for number in (signal.SIGINT, signal.SIGTERM):  # a batch system signals all; the parent alone must act
        signal.signal(number, signal.SIG_IGN)
    with suppress(OSError):  # when Linux runs out of memory, it should end this process and not the parent
        Path("/proc/self/oom_score_adj").write_text("1000")
    outgoing = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # a stray print would corrupt the frames
    for name, (job, findings, problem) in json.loads(kinds).items():
        KINDS[name], PROBLEMS[name] = Kind(job, findings), problem
    collect_seldom_at_first()
    for name in expected:
        problem_class(name)
    outgoing.write(READY)
    outgoing.flush()

    child = Child(Pipe(sys.stdin.buffer, outgoing))
    threading.excepthook = _crash
    listener = threading.Thread(target=child.listen, name="skerry-pipe")
    listener.start()
    while listener.is_alive() and os.getppid() == parent:  # a fork of the parent would keep the pipe open
        child.tick(time.monotonic())
        listener.join(TICK)
    os._exit(0)  # without waiting for the kernels


def _crash(fault: threading.ExceptHookArgs) -> None:
    """With the process gone, the parent hands its turns back. Without a report, they would wait for ever."""
    threading.__excepthook__(fault)
    os._exit(1)
