"""Forecasts of chaotic systems from all their coordinates with 5% noise, beside `skerry forecast`."""

import zlib

import numpy as np

from benchmarks.forecast_cases import NOISE, ORIGINS, cases, valid_time
from skerry.client import run
from skerry_shared.models.dynamics.job import DynamicsJob
from skerry_shared.models.forecast.job import ForecastJob


def attempt(case, options):
    """The valid steps of each, and the share of the future within the band."""
    rng = np.random.default_rng([zlib.crc32(case.system.encode()), options.seed])
    rows = case.history + NOISE * case.history.std(axis=0) * rng.standard_normal(case.history.shape)
    data = {f"x{place}": column for place, column in enumerate(rows.T)}
    budget = {"horizon": len(case.future), "time_limit": options.seconds, "seed": options.seed}
    result = run(DynamicsJob(data={"t": np.arange(len(rows)), **data}, time="t", **budget), workers=1)
    found, peer = result.found(), 0
    if not options.no_peer:
        job = ForecastJob(data=data, column="x0", channels="auto", **budget)
        peer = valid_time(case, run(job, workers=1).found().forecast)
    future = case.future + NOISE * case.scale * rng.standard_normal(len(case.future))
    held = np.mean((found.lower["x0"] <= future) & (future <= found.upper["x0"]))
    steps = valid_time(case, found.forecast["x0"])
    print(
        f"  {case.system:22} {steps:3} in {result.seconds:4.1f} s; forecast {peer}; band {held:.0%}",
        flush=True,
    )
    return steps, peer, held


def measure(options, chosen):
    systems = chosen({case.system: case for case in cases("multi") if case.origin == ORIGINS[0]})
    ours, peer, held = np.mean([attempt(case, options) for case in systems.values()], axis=0)
    beside = f"; skerry forecast {peer:.0f}" * (not options.no_peer)
    print(f"chaos: {ours:.0f} valid steps over {len(systems)} systems{beside}; the band held {held:.0%}")
