"""Small jobs of every sort, and what must be the same in each run of one."""

import itertools

import numpy as np

from skerry_shared.protocol.kinds import job_class
from tests.every_kind import HORIZON, wave

SORTS = {
    "formula": ("formula", {"target": "y", "features": ["x"]}),
    "several targets": ("formula", {"target": ["y", "z"], "features": ["x"]}),
    "fit": ("fit", {"target": "y", "model": "size * sin(rate * t) + offset"}),
    "groups": ("fit", {"target": "y", "model": "size * exp(rate * x)", "group": "lot", "shared": ["rate"]}),
    "forecast": ("forecast", {"column": "y", "horizon": HORIZON, "time": "t"}),
    "many series": ("panel", {"column": "y", "id": "lot", "horizon": HORIZON, "time": "t"}),
    "lsystem": ("lsystem", {"columns": ["y"], "horizon": HORIZON, "time": "t"}),
    "words": ("lsystem", {"words": True}),
    "dynamics": ("dynamics", {"columns": ["x", "z"], "time": "t"}),
    "given dynamics": ("dynamics", {"model": "x' = a*z; z' = -b*x", "time": "t"}),
    "discover": ("discover", {"column": "y", "horizon": HORIZON, "time": "t"}),
}


def small_job(sort, seed=0, **budget):
    """Each seed has data of its own."""
    kind, options = SORTS[sort]
    if sort == "words":
        rules, word = str.maketrans({"F": "F[+G]-F", "G": "GF" + "+" * (seed % 5)}), "F"
        data = [word := word.translate(rules) for _ in range(4)][-1:]
    else:
        t, columns = np.arange(120), wave()
        data = {"t": t, "x": columns["x"], "y": columns["y"] + seed / 1000, "z": np.cos(t / 2).round(3)}
        if "lot" in options.values():
            data |= {"t": t % 30, "lot": np.repeat(list("abcd"), 30)}
    return job_class(kind)(data=data, seed=seed, **options, **budget)


def small_jobs(**budget):
    """The sorts in rotation, without end."""
    return (small_job(sort, seed, **budget) for seed, sort in enumerate(itertools.cycle(SORTS)))


def answer(result):
    """All of a result but its id, its workers and its times."""

    def timeless(value):
        if isinstance(value, dict):
            return {
                key: timeless(one) for key, one in value.items() if key not in ("id", "workers", "seconds")
            }
        return [timeless(one) for one in value] if isinstance(value, list) else value

    return timeless(result.to_dict())
