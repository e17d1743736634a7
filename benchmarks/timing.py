"""Every kind of job through every door, start-up included: `python -m benchmarks.timing [PART]...`.

The parts are `easy` (with and without a report), `usual` and `tenfold` (under a budget), `estimators`,
`cluster` (the usual jobs on a Compose project of its own), `limits` and `compiling`.
Each takes a minute or so.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import timing_cases as cases

SKERRY = str(Path(sys.executable).with_name("skerry"))
BUDGET = 2.0
MEMORY_CAP = 3 * 2**30  # bytes, for input that is past a limit

# A child's peak memory starts at its parent's, so a small go-between starts it and reports.
GO_BETWEEN = """
import os, resource, sys, time
if cap := int(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
start = time.time()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
figures = time.time() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
print(os.waitstatus_to_exitcode(status), *figures, file=sys.stderr)
"""


class Timed(NamedTuple):
    status: int
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def timed(*command: object, cap: int = 0, **environment: str) -> Timed:
    arguments = [sys.executable, "-S", "-c", GO_BETWEEN, str(cap), *map(str, command)]
    done = subprocess.run(arguments, capture_output=True, text=True, env=os.environ | environment, check=True)
    *complaints, figures = done.stderr.splitlines()
    status, *measured = figures.split()
    return Timed(int(status), *map(float, measured), done.stdout or " ".join(complaints))


def heading(title: str, *columns: str) -> None:
    columns = (title, "wall s", "CPU s", "peak MB", *columns)
    print(f"\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")


def row(name: str, run: Timed, *cells: object) -> None:
    name += f" (exit status {run.status}: {run.output[-130:]})" if run.status else ""
    figures = f"{run.seconds:.2f}", f"{run.cpu_seconds:.2f}", f"{run.megabytes:.0f}"
    print(f"| {' | '.join(map(str, (name, *figures, *cells)))} |", flush=True)


@dataclass(frozen=True)
class Timing:
    folder: Path
    only: str  # a regular expression for the names of the cases

    def chosen(self, commands: dict[str, list[object]]) -> Iterator[tuple[str, list[str]]]:
        for name, command in commands.items():
            if re.search(self.only, name):
                yield name, cases.arguments(command, self.folder)

    def easy(self) -> None:
        heading("easy job", "with --out: wall s", "CPU s", "job's s", "status")
        for name, command in self.chosen(cases.EASY):
            run, out = timed(SKERRY, *command), self.folder / name
            saving = timed(SKERRY, *command, "--out", out, "--overwrite")
            ending = _ending((out / "result.json").read_text()) if not saving.status else ()
            row(name, run, f"{saving.seconds:.2f}", f"{saving.cpu_seconds:.2f}", *ending)
        others = {
            f"diagnose, {rows:,} rows": ["diagnose", cases.waves(rows, 0.2), "--column", "y"]
            for rows in (300, 30_000)
        }
        for name, command in self.chosen(others | {"--help": ["--help"]}):
            row(name, timed(SKERRY, *command))

    def usual(self) -> None:
        self._budgeted(cases.USUAL)

    def tenfold(self) -> None:
        self._budgeted(cases.TENFOLD)

    def _budgeted(self, commands: dict[str, list[object]], extra: Sequence[str] = ()) -> None:
        heading(f"job with {BUDGET:g} s", "job's s", "status")
        for name, command in self.chosen(commands):
            run = timed(SKERRY, *command, "--seconds", BUDGET, "--json", *extra)
            row(name, run, *(() if run.status else _ending(run.output)))

    def estimators(self) -> None:
        heading("script")
        row("importing scikit-learn alone", timed(sys.executable, "-c", "import sklearn.base"))
        table = "fit(d[:, :-1], d[:, -1])"
        for call, easy, large in [
            (f"FormulaRegressor({{}}).{table}", cases.law(1000), cases.law(10_000, 30, 0.1)),
            (f"FormulaClassifier({{}}).{table}", *(cases.law(n, classes=True) for n in (1000, 100_000))),
            (f"ModelFitter('a*x0/(b+x1^n)', {{}}).{table}", *(cases.law(n, 3, 0.1) for n in (1000, 300_000))),
            ("PrecedentForecaster(horizon=24, {}).fit(d)", cases.waves(1000), cases.waves(30_000, 0.2)),
            ("DynamicsRegressor({}).fit(d[:, 1:], d[:, 0])", cases.chain(200), cases.chain(2000, 12, 0.02)),
            ("LSystemReconstructor({}).fit(d)", cases.fractal(1000), cases.fractal(10_000, 1)),
        ]:
            estimator = call.partition("(")[0]
            for name, (path,) in self.chosen({f"{estimator}, easy": [easy], f"{estimator}, large": [large]}):
                script = f"import numpy, skerry; d = numpy.loadtxt({path!r}, delimiter=',', skiprows=1); "
                row(
                    name, timed(sys.executable, "-c", f"{script}skerry.{call.format(f'time_limit={BUDGET}')}")
                )

    def cluster(self) -> None:
        import skerry
        from tests.cluster.project import Project, wait_for_workers

        with Project() as project, skerry.Client(project.url) as client:
            project.scale(2)
            wait_for_workers(client, 2)
            self._budgeted(cases.USUAL, ["--url", project.url])
            heading("command")
            row("jobs", timed(SKERRY, "jobs", "--url", project.url))
            row("status", timed(SKERRY, "status", client.jobs()[0].id, "--url", project.url))

    def limits(self) -> None:
        heading(f"past a limit, in {MEMORY_CAP / 2**30:g} GiB")
        huge, line = self.folder / "huge.npy", self.folder / "line.csv"  # both are sparse files
        np.lib.format.open_memmap(huge, "w+", np.float64, (50_000_000, 10))
        with line.open("wb") as file:
            file.truncate(5 * 10**9)
        files = {
            "500 million numbers": ["formula", huge, "--target", "x0"],
            "a file of 5 GB": ["formula", line, "--target", "y"],
            "a word of 5 GB": ["lsystem", line, "--words"],
            "a result of 5 GB": ["predict", line],
        }
        for name, command in self.chosen(files | cases.PAST_A_LIMIT):
            row(name, timed(SKERRY, *command, cap=MEMORY_CAP))

    def compiling(self) -> None:
        """Jobs whose names begin alike use the same kernels, so only those that call the most are run."""
        heading("first run, with no cache")
        kinds = ("formula", "fit", "forecast", "forecast, many series", "dynamics, found", "dynamics, given")
        kinds += ("lsystem, series", "lsystem, word", "discover")
        for name, command in self.chosen({kind: cases.EASY[kind] for kind in kinds}):
            with tempfile.TemporaryDirectory() as cache:
                row(name, timed(SKERRY, *command, NUMBA_CACHE_DIR=cache))


def _ending(text: str) -> tuple[str, str]:
    result = json.loads(text)
    return f"{result['seconds']:.2f}", result["status"]


PARTS = ("easy", "usual", "tenfold", "estimators", "cluster", "limits", "compiling")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=PARTS)
    parser.add_argument("--only", default="", help="a regular expression for the names of the cases")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the inputs and the reports")
    options = parser.parse_args()
    if {*options.parts} - {"limits", "compiling"} and not options.only:
        timed(SKERRY, "compile")
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts:
            start = time.time()
            getattr(Timing(options.keep or Path(folder), options.only), part)()
            print(f"({part}: {time.time() - start:.0f} s)", file=sys.stderr)


if __name__ == "__main__":
    main()
