"""Small jobs of every kind."""

import itertools

from skerry_shared.protocol.kinds import job_class
from tests.every_kind import HORIZON, KINDS, wave

OPTIONS = {
    "formula": {"target": "y", "features": ["x"]},
    "fit": {"target": "y", "model": "slope * x + offset"},
    "forecast": {"column": "y", "horizon": HORIZON},
    "lsystem": {"columns": ["y"], "horizon": HORIZON},
    "discover": {"column": "y", "horizon": HORIZON},
}


def small_jobs(**budget):
    """The kinds in rotation, without end. Each job has data of its own."""
    for seed, kind in enumerate(itertools.cycle(KINDS)):
        data = wave()
        data["y"] += seed / 1000
        yield job_class(kind)(data=data, seed=seed, **OPTIONS[kind], **budget)
