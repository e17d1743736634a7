"""Budgets and Ctrl-C on huge inputs, for each kind of job: `python -m benchmarks.promptness [REGEX]`."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import SKERRY, Timing, heading, row, timed
from benchmarks.timing_cases import HUGE

SECONDS = 3.0


def interrupted(command: list[object], after: float) -> str:
    """The seconds from Ctrl-C to the end of the process."""
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE)
    time.sleep(after)
    process.send_signal(signal.SIGINT)
    began = time.monotonic()
    printed = process.communicate()[0]
    if process.returncode == 0:
        return "ended before it"
    return f"{time.monotonic() - began:.2f}" + ("" if printed else ", with no model")


def main() -> None:
    timed(SKERRY, "compile")
    heading("job", f"seconds used of {SECONDS:g}", "after Ctrl-C")
    with tempfile.TemporaryDirectory() as folder:
        for name, command in Timing(Path(folder), "".join(sys.argv[1:2])).chosen(HUGE):
            search = [SKERRY, *command, "--workers", 1, "--json", "--seconds"]
            if (run := timed(*search, SECONDS)).status:
                row(name, run)
                continue
            used = json.loads(run.output)["seconds"]
            row(name, run, f"{used:.2f}", interrupted([*search, 600], after=run.seconds - used / 2))


if __name__ == "__main__":
    main()
