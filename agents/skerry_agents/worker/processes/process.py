"""A child process as its parent sees it, and a turn that runs there.

It is a new interpreter that runs a module of ours. Unlike those of `multiprocessing`, it neither imports the
user's script nor inherits locks that other threads hold.
"""

import itertools
import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from skerry_agents.problems import PROBLEMS
from skerry_agents.worker.job_cache import JobCache
from skerry_agents.worker.processes.pipe import READY, Frame, Pipe, Tag
from skerry_agents.worker.running_turn import LeasedTurn
from skerry_agents.worker.watchdog import Watchdog
from skerry_shared.protocol.bus import Mailbox
from skerry_shared.protocol.kinds import KINDS
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.turns import Report, Turn
from skerry_shared.runtime import BLAS_THREAD_VARIABLES

log = logging.getLogger(__name__)

NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)  # Windows sends Ctrl-C to all that share one
GLANCE = 1.0  # seconds between looks at whether a silent mailbox has a new address

# The parent's folders come after the standard library, which a user's `random.py` must not replace.
START = f"""
import json, site, sys
standard = len(sys.path)
site.main()
sys.path[standard:standard] = json.loads(sys.argv[1])
from {__package__}.child import main
main(*sys.argv[2:])
"""


class WorkerProcess:
    def __init__(self, expected: Iterable[str]) -> None:
        """Start it, without waiting. It imports the `expected` kinds of job before it is ready."""
        homes = {name: [*KINDS[name], problem] for name, problem in PROBLEMS.items()}
        homes = {name: all_ for name, all_ in homes.items() if not any("__main__:" in one for one in all_)}
        self.kinds = frozenset(homes)  # those that it can import
        self.ready = self.ended = False
        self.turns: dict[int, RemoteTurn] = {}  # by channel
        self.data: Blob | None = None  # the table of its latest turn
        self._sent: Blob | None = None
        self._sending = threading.Lock()
        self._channels = itertools.count()
        path = [str(Path(folder).absolute()) for folder in sys.path]
        arguments = [json.dumps(path), json.dumps(homes), *self.kinds.intersection(expected)]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-S", "-c", START, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(BLAS_THREAD_VARIABLES, "1") | {"PYTHONPATH": ""},
            process_group=0,  # out of reach of the terminal's signals
            creationflags=NO_CONSOLE,
        )
        assert self._process.stdin
        assert self._process.stdout
        self.pid = self._process.pid
        self._output = self._process.stdout
        self.pipe = Pipe(self._output, self._process.stdin)
        self._killed = False
        self._listener = threading.Thread(target=self._listen, name="skerry-pipe", daemon=True)
        self._listener.start()

    def accept(self, turn: Turn) -> "RemoteTurn":
        channel = next(self._channels)
        self.turns[channel], self.data = RemoteTurn(turn, self, channel), turn.spec.data
        return self.turns[channel]

    def send_turn(self, turn: Turn, channel: int, address: str, table: bytearray) -> None:
        with self._sending:
            if self._sent != turn.spec.data:
                self._sent = turn.spec.data
                self.pipe.send(Tag.TABLE, channel, turn.spec.data.model_dump_json(), table)
            self.pipe.send(Tag.TURN, channel, address, turn.model_dump_json().encode())

    def kill(self) -> None:
        self._killed, self.ready = True, False
        self._process.kill()

    def join(self) -> None:
        self._listener.join()

    def _listen(self) -> None:
        with suppress(OSError), self._process:  # what is left to flush has nowhere to go
            self.ready = any(line.endswith(READY) for line in self._output)
            for frame in self.pipe:
                if remote := self.turns.get(frame.channel):
                    remote.receive(frame)
            self.ready = False
        self.ended = True
        if not self._killed:
            log.warning("A worker process ended with status %d; its work goes on", self._process.wait())
        for remote in self.turns.copy().values():
            remote.wake()


class RemoteTurn(LeasedTurn):
    """The thread that runs it only relays. If the process dies, the turn is handed back."""

    def __init__(self, turn: Turn, process: WorkerProcess, channel: int) -> None:
        super().__init__(turn)
        self.process, self.channel = process, channel
        self._mailbox: Mailbox | None = None
        self._report: bytearray | None = None
        self._state = Tag.WORKING
        self._silence = Watchdog(turn.spec.data.size)

    @property
    def compiling(self) -> bool:
        return self._state is Tag.COMPILING

    def revoke(self) -> None:
        super().revoke()
        self.wake()

    def has_hung(self) -> bool:
        frozen = self._silence.has_expired(time.monotonic(), searching=bool(self._mailbox), stopped=False)
        return frozen or self._state is Tag.HUNG

    def abandon(self) -> None:
        log.error("A turn of job %s has hung, so its process is ended", self.turn.id.job)
        self.process.kill()

    def wake(self) -> None:
        if mailbox := self._mailbox:
            mailbox.wake()

    def receive(self, frame: Frame) -> None:
        """Called on the thread that listens to the process."""
        self._silence.feed()
        if frame.tag is Tag.REPORT:
            self._report = frame.body
            self.wake()
        elif frame.tag is not Tag.MESSAGE:
            self._state = frame.tag
        elif mailbox := self._mailbox:
            mailbox.send(frame.name, bytes(frame.body))

    def _take_turn(self, cache: JobCache, mailbox: Mailbox) -> Report:
        table = cache.packed(self.turn.spec.data, self._rpc(mailbox).download)
        self._mailbox, address, stopped = mailbox, mailbox.address, False
        pipe = self.process.pipe
        self.process.send_turn(self.turn, self.channel, address, table)
        while self._report is None and not self.process.ended:
            if self._revoked and not stopped:
                stopped = True
                pipe.send(Tag.STOP, self.channel)
            if mailbox.address != address:
                pipe.send(Tag.ADDRESS, self.channel, address := mailbox.address)
            if message := mailbox.receive(GLANCE):
                pipe.send(Tag.MESSAGE, self.channel, body=message)
        return Report.model_validate_json(self._report) if self._report else Report(turn=self.turn.id)
