"""Twenty models with states that are never measured, fitted without guesses, beside SciPy from ones.

The noise is 2% of each measured column's spread. A fit is at the optimum if its sum of squares is within 1%
of that of SciPy's `least_squares` when it starts from the true values.
"""

import time
import warnings
import zlib
from typing import NamedTuple

import numpy as np
import sympy
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

from skerry.client import run
from skerry_shared.expression.printing import to_text
from skerry_shared.models.dynamics.job import DynamicsJob
from skerry_shared.models.dynamics.system import parse_system

NOISE, CLOSE = 0.02, 1.01
MOST_CALLS = 50_000


class Case(NamedTuple):
    model: str
    initial: str
    truth: str  # the parameters, and then the initial values that are not given
    columns: str
    times: np.ndarray


def even(end, rows=60):
    return np.linspace(0, end, rows)


def widening(first, end, rows=40):
    return np.append(0, np.geomspace(first, end, rows))


# fmt: off
CASES = {
    "sir": Case("s' = -b*s*i; i' = b*s*i - g*i", "", "b=0.0022 g=0.45 s(0)=760 i(0)=2", "i", even(16)),
    "seir": Case("s' = -b*s*i/1e6; e' = b*s*i/1e6 - a*e; i' = a*e - g*i", "s=1e6,e=0,i=10",
                 "b=0.6 a=0.2 g=0.125", "i", even(160)),
    "sirs": Case("s' = -b*s*i + w*(1 - s - i); i' = b*s*i - g*i", "s=0.99", "b=0.5 w=0.008 g=0.15 i(0)=0.01",
                 "i", even(400, 100)),
    "oral dose": Case("gut' = -ka*gut; body' = ka*gut - ke*body; c = body/v", "gut=500,body=0",
                      "ka=1.4 ke=0.08 v=32", "c", widening(0.2, 48, 20)),
    "two compartments": Case("a' = -(k10 + k12)*a + k21*p; p' = k12*a - k21*p", "p=0",
                             "k10=0.011 k12=0.04 k21=0.009 a(0)=85", "a", widening(2, 900, 30)),
    "saturable clearance": Case("gut' = -ka*gut; c' = ka*gut - vm*c/(km + c)", "c=0",
                                "ka=0.9 vm=7 km=12 gut(0)=140", "c", even(30)),
    "drug effect": Case("c' = -k*c; r' = kin*(1 - c/(c + half)) - kout*r", "c=100",
                        "k=0.25 kin=18 half=4 kout=0.3 r(0)=60", "r", even(40)),
    "chain": Case("a' = -k1*a; b' = k1*a - k2*b + k3*c; c' = k2*b - k3*c", "b=0,c=0",
                  "k1=3e-3 k2=8e-4 k3=2e-4 a(0)=0.02", "b", even(6000)),
    "autocatalysis": Case("a' = -k1*a - k2*a*b; b' = k1*a + k2*a*b - k3*b", "b=0",
                          "k1=1e-4 k2=30 k3=0.01 a(0)=0.004", "b", even(300)),
    "monod": Case("x' = mu*x*s/(ks + s) - d*x; s' = -mu*x*s/(ks + s)/y", "s=20",
                  "mu=0.5 ks=3 d=0.03 y=0.45 x(0)=0.1", "x", even(30)),
    "prey only": Case("x' = a*x - x*y; y' = c*x*y - d*y", "", "a=0.55 c=0.026 d=0.84 x(0)=33 y(0)=0.17", "x",
                      even(40, 100)),
    "spring": Case("x' = v; v' = -k*x - c*v", "", "k=900 c=1.2 x(0)=0.03 v(0)=0.2", "x", even(2, 150)),
    "pendulum": Case("x' = v; v' = -k*sin(x) - c*v", "v=0", "k=19.6 c=0.25 x(0)=2.6", "x", even(10, 120)),
    "neuron": Case("v' = c*(v - v^3/3 + w); w' = -(v - a + b*w)/c", "", "c=3 a=0.2 b=0.2 v(0)=-1 w(0)=1", "v",
                   even(20, 100)),
    "brusselator": Case("x' = a - (b + k)*x + q*x^2*y; y' = b*x - q*x^2*y", "",
                        "a=1 b=3 k=1 q=1 x(0)=1.5 y(0)=2", "x", even(25, 100)),
    "virus": Case("u' = -b*u*v; i' = b*u*v - d*i; v' = p*i - c*v", "u=4e8,i=0,v=10",
                  "b=2.7e-5 d=4 p=0.012 c=3", "v", even(7, 50)),
    "gene": Case("m' = a - dm*m; p' = m - dp*p", "m=0,p=0", "a=40 dm=0.15 dp=0.02", "p", even(200)),
    "heated wall": Case("x' = k1*(w - x) - k2*(x - 293); w' = k3*(x - w)", "",
                        "k1=2e-3 k2=5e-4 k3=7e-4 x(0)=293 w(0)=360", "x", even(20000)),
    "robertson": Case("x' = -k1*x + k3*y*z; y' = k1*x - k3*y*z - k2*y^2; z' = k2*y^2", "x=1,y=0,z=0",
                      "k1=0.04 k3=1e4 k2=3e7", "x,z", widening(0.01, 1e5)),
    "enzyme": Case("s' = -kon*(0.01 - c)*s + koff*c; c' = kon*(0.01 - c)*s - (koff + kcat)*c; p' = kcat*c",
                   "c=0,p=0", "kon=1e4 koff=8e3 kcat=15 s(0)=2", "p", even(50)),
}
# fmt: on


def simulator(case):
    """From the parameters to the measured columns, by SciPy alone."""
    given = "".join(f"; {part.replace('=', '(0) =')}" for part in case.initial.split(",") if part)
    system = parse_system(case.model + given)
    names = system.parameters([])
    symbols = {name: sympy.Symbol(name.replace("(0)", "_0")) for name in [*system.rates, *names]}

    def function(formulas):
        texts = [to_text(formula).replace('(0)"', "_0").replace('"', "") for formula in formulas]
        trees = [sympy.sympify(text, {str(one): one for one in symbols.values()}) for text in texts]
        return sympy.lambdify(list(symbols.values()), trees)

    rates, initial, outputs = (
        function(part.values()) for part in (system.rates, system.initial, system.outputs)
    )
    places = [system.channels.index(name) for name in case.columns.split(",")]

    def simulate(point):
        calls = iter(range(MOST_CALLS))

        def counted(_, state):
            next(calls)
            if not np.isfinite(values := rates(*state, *point)).all():
                raise FloatingPointError
            return values

        start = initial(*np.zeros(len(system.rates)), *point)
        try:
            path = solve_ivp(
                counted, case.times[[0, -1]], start, "LSODA", case.times, rtol=1e-10, atol=1e-13
            ).y
            return np.array([*path, *outputs(*path, *point)])[places].T.reshape(len(case.times), len(places))
        except (StopIteration, ArithmeticError, ValueError, IndexError):
            return np.full((len(case.times), len(places)), 1e30)

    return names, simulate


def scipy_fit(residuals, start, seconds, **options):
    """The least sum of squares that it meets in the time."""
    deadline, least = time.monotonic() + seconds, np.inf

    def watched(point):
        nonlocal least
        if time.monotonic() > deadline:
            raise TimeoutError
        least = min(least, (misses := residuals(point)) @ misses)
        return misses

    try:
        least_squares(watched, start, diff_step=1e-6, **options)
    except (TimeoutError, ValueError):
        return least
    return least


def attempt(name, case, options):
    names, simulate = simulator(case)
    truth = dict(part.split("=") for part in case.truth.split())
    truth = np.array([float(truth[one]) for one in names])
    clean = simulate(truth)
    rng = np.random.default_rng([zlib.crc32(name.encode()), options.seed])
    rows = clean + NOISE * clean.std(axis=0) * rng.standard_normal(clean.shape)

    def residuals(point):
        return ((simulate(point) - rows) / rows.std()).ravel()

    optimum = scipy_fit(lambda shares: residuals(shares * truth), np.ones(len(truth)), 2.0)
    data = {"t": case.times, **dict(zip(case.columns.split(","), rows.T, strict=True))}
    budget = {"time_limit": options.seconds, "seed": options.seed}
    result = run(
        DynamicsJob(data=data, time="t", model=case.model, initial=case.initial, **budget), workers=1
    )
    misses = residuals([*result.found().parameters.values()]) if result.findings else np.array([np.inf])
    peer = np.inf if options.no_peer else scipy_fit(residuals, np.ones(len(truth)), options.seconds)
    ratios = np.array([misses @ misses, peer]) / optimum
    print(
        f"  {name:20} {ratios[0]:8.3f} of the optimum in {result.seconds:4.1f} s; SciPy {ratios[1]:.3g}",
        flush=True,
    )
    return ratios < CLOSE


def measure(options, chosen):
    with warnings.catch_warnings(action="ignore"):
        reached = [attempt(name, case, options) for name, case in chosen(CASES).items()]
    ours, peer = np.sum(reached, axis=0)
    print(f"hidden: of {len(reached)}, {ours} at the optimum" + f"; SciPy {peer}" * (not options.no_peer))
