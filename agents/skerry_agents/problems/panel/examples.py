"""A tiny panel, on which the kernels are compiled."""

from typing import Any

import numpy as np


def example_options() -> dict[str, Any]:
    walks = 50 + np.random.default_rng(0).normal(size=(6, 30)).cumsum(axis=1)
    data = {"series": np.repeat(list("abcdef"), 30), "y": walks.ravel()}
    return {"data": data, "id": "series", "column": "y", "horizon": 3, "generations": 2}
