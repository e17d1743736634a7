"""The integrator and its sensitivities against SciPy."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from skerry_agents.problems.dynamics.integration.integrator import FINE, ROUGH, simulate
from skerry_agents.problems.dynamics.integration.program import program_of
from skerry_shared.expression.evaluation import values_of
from skerry_shared.models.dynamics.system import parse_system
from skerry_shared.models.dynamics.trajectory import Trajectory

CASES = {
    "predators": ("x' = a*x - b*x*y; y' = b*x*y - y", [1.1, 0.4, 3, 1], np.linspace(0, 9, 12)),
    "functions": (
        "x' = sin(a*t) - tanh(x)*sqrt(y) + atan(y); y' = exp(-x^2) - y^b/(2 + cos(x)) + log(1 + y); z = x/b",
        [2.0, 1.3, 0.5, 1.5],
        np.array([1, 1.1, 1.1, 3, 7.0]),
    ),
    "stiff kinetics": (
        "x' = -a*x + c*y*z; y' = a*x - c*y*z - b*y^2; z' = b*y^2; x(0) = 1; y(0) = 0; z(0) = 0",
        [0.04, 1e4, 3e7],
        np.append(0, np.geomspace(1e-3, 1e4, 8)),
    ),
    "stiff and forced": ("x' = -k*(x - a*cos(t)); x(0) = 2*a", [1e6, 0.7], np.linspace(0, 5, 6)),
}


def simulated(text, point, times, effort=FINE, values=None, gain=0.0, inputs=None):
    system = parse_system(text)
    known = ["t"] if inputs is None else ["t", "u"]
    values = np.full((len(times), len(system.channels)), np.nan) if values is None else values
    inputs = np.empty((len(times), 0)) if inputs is None else inputs[:, None]
    run = Trajectory(times, values, inputs, np.ones(len(times)))
    program = program_of(system, known, system.parameters(known))
    return simulate(program, np.array(point, float), run, np.ones(len(system.rates)), effort, gain)


def reference(text, point, times):
    system = parse_system(text)
    named = dict(zip(system.parameters(["t"]), point, strict=True))

    def values(formulas, t, state):
        return [
            float(values_of(one, {**named, "t": t, **dict(zip(system.rates, state, strict=False))}))
            for one in formulas
        ]

    start = values(system.initial.values(), times[0], ())
    distinct, rows = np.unique(times, return_inverse=True)
    rates = system.rates.values()
    path = solve_ivp(
        lambda t, x: values(rates, t, x), times[[0, -1]], start, "LSODA", distinct, rtol=1e-12, atol=1e-15
    )
    return np.array(
        [[*x, *values(system.outputs.values(), t, x)] for t, x in zip(times, path.y.T[rows], strict=True)]
    )


@pytest.mark.parametrize("name", CASES)
def test_states_and_sensitivities_match_scipy(name):
    text, point, times = CASES[name]
    ours, expected = simulated(text, point, times), reference(text, point, times)
    sizes = np.abs(expected).max(axis=0)
    np.testing.assert_allclose(ours[..., 0] / sizes, expected / sizes, atol=1e-6)
    for place, change in enumerate(1e-4 * np.diag(point)):
        slope = (reference(text, point + change, times) - reference(text, point - change, times)) / 2e-4
        np.testing.assert_allclose(ours[..., 1 + place] * point[place] / sizes, slope / sizes, atol=2e-5)


@pytest.mark.parametrize("name", ["stiff kinetics", "stiff and forced"])
def test_a_stiff_system_fits_in_the_budget_of_a_search(name):
    rough, fine = (simulated(*CASES[name], effort)[..., 0] for effort in (ROUGH, FINE))
    np.testing.assert_allclose(rough, fine, atol=2e-4)


@pytest.mark.parametrize("text", ["x' = x^2", "x' = -1/(x - 0.1)^3", "x' = log(-x)", "x' = 1e9*cos(1e9*t)"])
def test_a_system_that_cannot_be_followed_is_given_up(text):
    path = simulated(text, [1.0], np.array([0, 2, 4.0]), ROUGH)[:, 0, 0]
    assert path[0] == 1
    assert np.isnan(path[1:]).all()


def test_nudging_is_exponential_smoothing_when_the_rate_is_zero():
    values = np.array([[2.0], [np.nan], [6.0], [0.0]])
    path = simulated("x' = 0", [0.0], np.arange(4.0), values=values, gain=0.5)[:, 0]
    np.testing.assert_allclose(path, [[0, 1], [1, 0.5], [1, 0.5], [3.5, 0.25]])


def test_inputs_move_in_steps_or_smoothly_as_their_rows_suggest():
    times = np.linspace(0, 4, 41)
    for inputs, integral in ((1.0 * (times >= 2), np.maximum(times - 2, 0)), (np.cos(times), np.sin(times))):
        np.testing.assert_allclose(
            simulated("x' = u", [0.0], times, inputs=inputs)[:, 0, 0], integral, atol=1e-5
        )


def test_the_filter_is_kalmans_on_a_linear_system():
    times, gain, variances = np.arange(12.0), 0.2, np.array([0.5, 2.0])
    values = np.random.default_rng(0).standard_normal((12, 2))
    values[4, 0] = np.nan
    system = parse_system("x' = y; y' = -x - 0.3*y")
    program = program_of(system, ["t"], system.parameters(["t"]), np.outer(variances, [1, 0, 1]))
    run = Trajectory(times, values, np.empty((12, 0)), np.ones(12))
    ours = simulate(program, np.array([1.0, 0.0]), run, np.ones(2), FINE, gain)[..., 0]
    flow, state, covariance = expm([[0, 1], [-1, -0.3]]), np.array([1.0, 0.0]), np.diag(variances)
    for expected, row in zip(ours, values, strict=True):
        np.testing.assert_allclose(expected, state, atol=1e-7)
        covariance, seen = covariance + np.diag(variances) * gain**2 / (1 - gain), np.isfinite(row)
        gains = covariance[:, seen] @ np.linalg.inv((covariance + np.diag(variances))[seen][:, seen])
        state = flow @ (state + gains @ (row - state)[seen])
        covariance = flow @ (covariance - gains @ covariance[seen]) @ flow.T
