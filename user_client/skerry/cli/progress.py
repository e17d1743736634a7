"""Live progress, on standard error and only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from skerry_shared.protocol.messages.commands import Progress


@contextmanager
def live_progress() -> Iterator[Callable[[Progress], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console, Group
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    from skerry.views.terminal import plain

    spinner = Spinner("dots", style="cyan")

    def show(progress: Progress) -> None:
        spinner.update(text=Text(_state(progress)))
        best = progress.best
        line = f"  error {best.error:.4g}  {plain(best.text)}" if best else ""
        with suppress(OSError):  # the terminal has closed, which must not cost the search
            live.update(Group(spinner, Text(line, no_wrap=True, overflow="ellipsis")), refresh=True)

    live = Live(console=Console(stderr=True), transient=True, auto_refresh=False)
    live.start()
    try:
        yield show
    finally:
        with suppress(OSError):
            live.stop()


def _state(progress: Progress) -> str:
    if progress.compiling:
        return "Compiling the kernels. This happens once, and does not spend the search's time."
    if progress.status == "queued":
        return f"Job {progress.id} is waiting for a worker."
    budget = f" of {progress.time_limit:g}" if progress.time_limit else ""
    workers = "1 worker" if progress.workers == 1 else f"{progress.workers} workers"
    parts = f", {progress.parts_ended} of {progress.parts} parts done" if progress.parts else ""
    return (
        f"Searching: {progress.seconds:.1f}{budget} s, {progress.evaluations:,} candidates, {workers}{parts}"
    )
