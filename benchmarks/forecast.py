"""Forecasting: skerry on one worker beside pyEDM, statsforecast and STUMPY, in one run.

    python -m benchmarks.forecast                          every suite
    python -m benchmarks.forecast clean real --every 3     some suites, on every third case
    python -m benchmarks.forecast --no-peers

The peers and the real series come with the `benchmarks` extra.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import forecast_peers as peers
from benchmarks.forecast_cases import SETTINGS, Setting, cases, valid_time
from skerry.client import run
from skerry_shared.models.forecast.analogs.matching import ShapeMatcher
from skerry_shared.models.forecast.findings import ForecastFindings
from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.record import Floats

VALID_STEPS = {"clean": 220, "noisy": 100, "multi": 275}
CHAOS_SECONDS, REAL_SECONDS, LARGE_SECONDS = 3.0, 10.0, 30.0
LONG_ROWS, SCAN_WINDOW, SCAN_QUERIES, TOP = 432_000, 200, 30, 10


class Options(NamedTuple):
    every: int
    peers: bool
    seed: int
    seconds: float | None


def forecast(history: Floats, horizon: int, seconds: float, seed: int) -> tuple[ForecastFindings, float]:
    """With the defaults that any user gets; and the seconds that it took."""
    job = ForecastJob(
        data=history, column="x0", channels="auto", horizon=horizon, time_limit=seconds, seed=seed
    )
    result = run(job, workers=1)
    return result.found(ForecastFindings), result.seconds


def coverage(found: ForecastFindings, future: Floats) -> float:
    return float(np.mean((np.array(found.lower) <= future) & (future <= np.array(found.upper))))


def chaos(setting: Setting, options: Options) -> str:
    steps: dict[str, list[int]] = defaultdict(list)
    held, seconds = [], []
    for case in islice(cases(setting), 0, None, options.every):
        found, spent = forecast(
            case.history, len(case.future), options.seconds or CHAOS_SECONDS, options.seed
        )
        steps["skerry"].append(valid_time(case, found.forecast))
        held.append(coverage(found, case.future))
        seconds.append(spent)
        for name, peer in peers.EDM.items() if options.peers else ():
            steps[name].append(valid_time(case, peer(case)))
        latest = ", ".join(f"{name} {values[-1]}" for name, values in steps.items())
        print(
            f"{setting} {case.system} {case.origin}: {latest}; band {held[-1]:.0%}; {spent:.1f} s", flush=True
        )
    means = ", ".join(f"{name} {np.mean(values):.0f}" for name, values in steps.items())
    return (
        f"{setting}, {len(held)} cases: valid steps {means} (target {VALID_STEPS[setting]}); "
        f"the band held {np.mean(held):.1%} (85% to 95%); the longest fit took {max(seconds):.2f} s"
    )


def real(options: Options) -> str:
    from benchmarks.forecast_series import SERIES

    ratios: dict[str, list[float]] = defaultdict(list)
    held = []
    for series in SERIES[:: options.every]:
        errors: dict[str, float] = defaultdict(float)
        for history, future in series.splits():
            found, _ = forecast(history, series.horizon, options.seconds or REAL_SECONDS, options.seed)
            paths = {"naive": series.seasonal_naive(history), "skerry": np.array(found.forecast)}
            for name, peer in peers.STATISTICAL.items() if options.peers else ():
                paths[name] = peer(history, series.seasons, series.horizon)
            for name, path in paths.items():
                errors[name] += float(np.abs(path - future).mean())
            held.append(coverage(found, future))
        naive = errors.pop("naive")
        for name, error in errors.items():
            ratios[name].append(error / naive)
        latest = ", ".join(f"{name} {values[-1]:.2f}" for name, values in ratios.items())
        print(f"real {series.name} ({series.source}): {latest}", flush=True)
    means = ", ".join(
        f"{name} {np.exp(np.log(values).mean()):.2f} (worst {max(values):.2f})"
        for name, values in ratios.items()
    )
    return (
        f"real, {len(ratios['skerry'])} series: error over seasonal naive's {means} (target 0.66, worst 1); "
        f"the band held {np.mean(held):.1%} (85% to 95%)"
    )


def _timed(search: Callable[[Floats], np.ndarray], queries: Floats) -> tuple[float, list[np.ndarray]]:
    """The median milliseconds of a query, after one to warm up; and the answers."""
    search(queries[0])
    times, answers = [], []
    for query in queries:
        start = time.process_time()
        answers.append(search(query))
        times.append(time.process_time() - start)
    return 1e3 * float(np.median(times)), answers


def scan(options: Options) -> str:
    return "\n".join(_scans(options))


def _scans(options: Options) -> Iterator[str]:
    rng = np.random.default_rng(options.seed)
    for channels, target in ((1, 15), (3, 10)):
        series = rng.standard_normal((LONG_ROWS, channels)).cumsum(axis=0)
        queries = rng.standard_normal((SCAN_QUERIES, SCAN_WINDOW, channels)).cumsum(axis=1)
        starts = np.arange(LONG_ROWS - SCAN_WINDOW + 1)
        matcher = ShapeMatcher(series, starts, Genome(distance="standardised", window=SCAN_WINDOW), LONG_ROWS)
        ours, found = _timed(partial(_top, matcher, len(starts)), queries)
        line = f"scan, top {TOP} of {LONG_ROWS:,} by {channels}: skerry {ours:.2f} ms"
        if options.peers:
            theirs, wanted = _timed(peers.stumpy_search(series, SCAN_WINDOW, TOP), queries)
            same = sum(map(np.array_equal, found, wanted))
            line += f", stumpy.mass {theirs:.1f} ms: {theirs / ours:.0f} times (target {target})"
            line += f"; the same analogs in {same} of {len(queries)} queries"
        yield line


def _top(matcher: ShapeMatcher, windows: int, query: Floats) -> np.ndarray:
    return np.asarray(matcher.nearest(query[None], np.array([windows]), TOP)[0][0])


def large(options: Options) -> str:
    """From the shell. Of 15 other channels, one drives the target 20 rows later."""
    from pyarrow import csv, table
    from scipy.signal import lfilter

    rng = np.random.default_rng(options.seed)
    columns = {f"c{place}": lfilter([1], [1, -0.98], rng.standard_normal(LONG_ROWS)) for place in range(16)}
    columns["c0"] = np.roll(columns["c11"], 20) + 0.3 * columns["c0"]
    measured = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        csv.write_csv(table({name: values.round(5) for name, values in columns.items()}), path)
        command = [str(Path(sys.executable).with_name("skerry")), "forecast", str(path), "--column", "c0"]
        command += ["--horizon", "200", "--with", "auto", "--seconds", str(LARGE_SECONDS), "--workers", "1"]
        start = time.perf_counter()
        output = subprocess.run([sys.executable, "-c", measured, *command], capture_output=True, check=True)
    *shown, kilobytes = output.stdout.decode().splitlines()
    picked = next(line for line in shown if "help" in line)
    return (
        f"large, {LONG_ROWS:,} rows of 16: {time.perf_counter() - start:.1f} s (target 40) and "
        f"{int(kilobytes) / 2**20:.2f} GB (target 1). {picked}"
    )


SUITES: dict[str, Callable[[Options], str]] = {
    **{setting: partial(chaos, setting) for setting in SETTINGS},
    "real": real,
    "scan": scan,
    "large": large,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--every", type=int, default=1, metavar="K", help="take every K-th case")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, help="for each chaotic or real case, in place of 3 and 10")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - SUITES.keys():
        parser.error(f"no suite {min(unknown)!r}")
    options = Options(arguments.every, not arguments.no_peers, arguments.seed, arguments.seconds)
    with threadpool_limits(1):
        summaries = [SUITES[suite](options) for suite in arguments.suites or SUITES]
    print("", *summaries, sep="\n")


if __name__ == "__main__":
    main()
