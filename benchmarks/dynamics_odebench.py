"""ODEBench (d'Ascoli et al., ICLR 2024): equations from one short trajectory, beside PySINDy.

The cases and their judge are not part of skerry: give the path of a module with `load`, `draw`, `judged`,
`trajectory` and `TIMES`.
"""

import importlib.util
import warnings
from itertools import product

import numpy as np

from skerry.client import run
from skerry_shared.models.dynamics.job import DynamicsJob

# The relative noise, and the share of the rows that is kept.
SUITES = {"clean": (0.0, 1.0), "noisy": (0.05, 1.0), "clean-half": (0.0, 0.5), "noisy-half": (0.05, 0.5)}


def judge_at(path):
    spec = importlib.util.spec_from_file_location("odebench", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def ours(times, rows, options):
    data = {"t": times, **{f"x{place}": column for place, column in enumerate(rows.T)}}
    result = run(DynamicsJob(data=data, time="t", time_limit=options.seconds, seed=options.seed), workers=1)
    result.raise_if_failed()
    return list(result.found().equations.values()), result


def sindy(judge, times, rows):
    """The best of nine settings, by the error of the integrated trajectory."""
    import pysindy

    def equations(degree, threshold):
        model = pysindy.SINDy(
            optimizer=pysindy.STLSQ(threshold=threshold),
            feature_library=pysindy.PolynomialLibrary(degree),
            differentiation_method=pysindy.SmoothedFiniteDifference(),
        ).fit(rows, t=times)
        terms = [name.replace(" ", "*").replace("^", "**") for name in model.get_feature_names()]
        return [
            " + ".join(f"({float(value)!r})*{term}" for value, term in zip(own, terms, strict=True) if value)
            or "0"
            for own in model.coefficients()
        ]

    def error(candidate):
        path = judge.trajectory(candidate, rows[0])[np.isin(judge.TIMES, times)]
        return np.nan_to_num(np.square(path - rows).sum(), nan=np.inf)

    with warnings.catch_warnings(action="ignore"):
        return min((equations(*setting) for setting in product((1, 2, 3), (0.01, 0.05, 0.2))), key=error)


def measure(suite, options, chosen):
    judge, (noise, share) = judge_at(options.odebench), SUITES[suite]
    systems = chosen({str(system["id"]): system for system in judge.load()})
    counts = np.zeros((2, 2), int)
    for name, system in systems.items():
        rng, count = np.random.default_rng([system["id"], options.seed]), len(judge.TIMES)
        kept = np.append(0, np.sort(1 + rng.permutation(count - 1)[: round(share * count) - 1]))
        times, rows = judge.TIMES[kept], judge.draw(system, noise, options.seed)[kept]
        equations, result = ours(times, rows, options)
        counts[0] += (verdict := judge.judged(system, equations))
        if not options.no_peer:
            counts[1] += judge.judged(system, sindy(judge, times, rows))
        marks = "".join(letter if holds else "-" for letter, holds in zip("RG", verdict, strict=True))
        print(f"  {name:>3} {marks} {result.seconds:4.1f} s  {'; '.join(equations)[:150]}", flush=True)
    peer = "" if options.no_peer else "; PySINDy {}, {}".format(*counts[1])
    print(f"{suite}: of {len(systems)}, {counts[0, 0]} reconstruct and {counts[0, 1]} generalise{peer}")
