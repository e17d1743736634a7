"""Small tables from known systems, and quick ways to run a job on them."""

import numpy as np
from scipy.integrate import odeint

from skerry.client import run
from skerry_shared.expression.evaluation import values_of
from skerry_shared.expression.grammar import parse
from skerry_shared.models.dynamics.job import DynamicsJob

TIMES = np.linspace(0, 12, 60)


def solved(rates, start, times=TIMES):
    return odeint(lambda state, t: rates(t, *state), start, times, rtol=1e-11, atol=1e-12)


def predators(start=(3, 1), times=TIMES):
    return solved(lambda _, x, y: [1.2 * x - 0.6 * x * y, 0.3 * x * y - 0.8 * y], start, times)


def noisy(values, size, seed=0):
    return values + size * np.random.default_rng(seed).standard_normal(np.shape(values))


def result_of(data, **options):
    result = run(DynamicsJob(data=data, **{"time": "t", "generations": 2, "seed": 1} | options), workers=1)
    result.raise_if_failed()
    return result


def found_in(data, **options):
    return result_of(data, **options).found()


def rate_at(found, state, **values):
    return float(values_of(parse(found.equations[state]), values))
