"""Random networks of many states with non-polynomial couplings, for `benchmarks/scaling.py`.

Each state decays, and is driven by two random functions of others. The rows are several short trajectories
to eight digits. An answer is right if every rate is, at states that are drawn anew from a wider range.
"""

import numpy as np
from scipy.integrate import solve_ivp

from benchmarks.simulated import Trial
from skerry_shared.expression.evaluation import values_of
from skerry_shared.expression.grammar import parse
from skerry_shared.models.dynamics.job import CLOSING_SECONDS, CLOSING_SHARE, DynamicsJob

HARD = (200,)
STATES = (4, 8, 10, 12)  # by the hundreds of a case's number
RUNS, TIMES = 8, np.linspace(0, 3, 41)
ARGUMENTS = ("{x}", "{x}", "{x}*{y}", "({x} - {y})", "({x} + {c}*{y})")
FUNCTIONS = (
    *("sin({c}*{u})", "cos({c}*{u})", "tanh({c}*{u})", "tanh({c}*{u} - {d})", "exp(-{c}*{x}^2)"),
    *("1/({c} + {x}^2)", "1/({c} + exp({d}*{x}))", "log({c} + {x}^2)", "sqrt({c} + {x}^2)"),
)


def rates_of(number):
    rng, states = np.random.default_rng([number, *b"network"]), STATES[number // 100]

    def drawn():
        x, y, z = (f"x{place}" for place in rng.permutation(states)[:3])
        return dict(zip("cd", rng.uniform(0.5, 2, 2).round(2), strict=True), x=x, y=y, z=z)

    def coupling():
        function = rng.choice(FUNCTIONS).format(u=rng.choice(ARGUMENTS).format(**drawn()), **drawn())
        return rng.choice([" + ", " - "]) + rng.choice(["{c}*", "{c}*{z}*"]).format(**drawn()) + function

    return [f"-{drawn()['c']}*x{place}" + coupling() + coupling() for place in range(states)]


def flow(rates):
    formulas = [parse(rate) for rate in rates]
    return lambda state: np.array(
        [values_of(one, {f"x{i}": own for i, own in enumerate(state)}) + 0 * state[0] for one in formulas]
    )


def trial(number):
    rates, rng = rates_of(number), np.random.default_rng([number, *b"rows"])
    truth, starts = flow(rates), rng.uniform(-2, 2, (len(rates), RUNS))
    paths = solve_ivp(
        lambda _, flat: truth(flat.reshape(starts.shape)).ravel(),
        *((0, TIMES[-1]), starts.ravel(), "DOP853", TIMES),
        rtol=1e-11,
        atol=1e-12,
    ).y.reshape(len(rates), -1)
    data = {f"x{place}": np.array([float(f"{x:.8g}") for x in path]) for place, path in enumerate(paths)}
    data |= {"t": np.tile(TIMES, RUNS), "run": np.repeat(np.arange(RUNS), len(TIMES))}
    elsewhere = rng.uniform(-3, 3, (len(rates), 200))

    @np.errstate(all="ignore")
    def are_right(equations):
        misses = flow(equations)(elsewhere) - truth(elsewhere)
        return bool((np.abs(misses).mean(axis=1) < 0.01 * truth(elsewhere).std(axis=1)).all())

    def job(time_limit, **options):
        """Its islands have `time_limit`, and its conclusion comes on top."""
        whole = min(time_limit / (1 - CLOSING_SHARE), time_limit + CLOSING_SECONDS * len(rates))
        return DynamicsJob(data=data, time="t", group="run", time_limit=whole, **options)

    return Trial(
        job,
        lambda findings: are_right(findings.equations.values()),
        lambda best: are_right(line.partition(" = ")[2] for line in best.text.split("; ")),
    )
