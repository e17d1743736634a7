"""Makes SIGTERM and SIGHUP act as Ctrl-C does, so that a search ends with its best model saved."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from types import FrameType

SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@dataclass
class Interrupter:
    armed: bool = True  # only the first signal interrupts: a closing terminal sends several

    def __call__(self, number: int, _: FrameType | None) -> None:
        if signal.Signals(number).name == "SIGHUP":
            _silence_terminal()
        if self.armed:
            self.armed = False
            raise KeyboardInterrupt


@contextmanager
def as_ctrl_c() -> Iterator[Interrupter]:
    """A signal that was ignored at the start, as under `nohup`, stays ignored."""
    interrupter = Interrupter()
    with ExitStack() as handlers:
        for number in SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) == signal.SIG_DFL:
                handlers.callback(signal.signal, number, signal.signal(number, interrupter))
        yield interrupter


def _silence_terminal() -> None:
    """Writing to a terminal that has closed would raise errors. Files and pipes still get their output."""
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and _is_closed_terminal(stream.fileno()):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _is_closed_terminal(descriptor: int) -> bool:
    try:
        os.write(descriptor, b"")
    except OSError:
        return True
    return False
