"""Fitting given equations, against closed forms and SciPy."""

import numpy as np
import pytest
from scipy.optimize import curve_fit, minimize

from skerry_shared.data.table import Table
from tests.dynamics.cases import TIMES, found_in, noisy, solved

DOSE = "gut' = -ka*gut; body' = ka*gut - ke*body; c = body/v"


def bateman(t, ka, ke, v):
    return 100 * ka / v / (ka - ke) * (np.exp(-ke * t) - np.exp(-ka * t))


def test_estimates_and_errors_are_those_of_the_closed_form():
    times = TIMES[1:]
    c = noisy(bateman(times, 1.5, 0.2, 8), 0.1)
    options = {"initial": "gut=100,body=0", "initial_time": 0, "derive": "half=log(2)/ke", "generations": 4}
    found = found_in({"t": times, "c": c}, model=DOSE, bounds={"ka": (0.5, None)}, **options)
    values, covariance = curve_fit(bateman, times, c, [1.5, 0.2, 8])
    assert list(found.parameters.values()) == pytest.approx(values, rel=1e-5)
    np.testing.assert_allclose(found.covariance, covariance, rtol=1e-3)
    assert found.intervals["half"] == pytest.approx(
        np.log(2) / np.array(found.intervals["ke"][::-1]), rel=1e-3
    )
    assert found.initial == {"gut": 100, "body": 0}


def test_swapped_rates_are_listed_and_a_product_is_undetermined():
    data = {"t": TIMES, "c": noisy(bateman(TIMES, 1.5, 0.2, 8), 0.1)}
    found = found_in(data, model=DOSE, initial="gut=100,body=0", generations=4)
    assert [other["ka"] for other in found.equivalents] == pytest.approx([found.parameters["ke"]], rel=1e-3)
    assert found_in(data, model=DOSE, initial="body=0").undetermined == ["v", "gut(0)"]


def test_counts_of_an_epidemic_by_poisson_likelihood():
    def ill(b, g):
        return solved(lambda _, s, i: [-b * s * i / 1000, b * s * i / 1000 - g * i], [997, 3])[:, 1]

    counts = np.random.default_rng(0).poisson(ill(2, 0.5))
    model = "dS/dt = -b*S*I/1000\ndI/dt = b*S*I/1000 - g*I"
    found = found_in({"t": TIMES, "i": counts}, model=model, initial={"S": 997, "I": 3}, loss="poisson")
    best = minimize(
        lambda p: (ill(*p) - counts * np.log(ill(*p))).sum(), [2, 0.5], method="Nelder-Mead", tol=1e-8
    )
    assert list(found.parameters.values()) == pytest.approx(best.x, rel=1e-4)
    assert found.loss == "poisson"


def test_a_robust_loss_ignores_wild_rows():
    x = noisy(5 * np.exp(-0.4 * TIMES), 0.02) + 4 * (np.arange(60) % 9 == 8)
    found = found_in({"t": TIMES, "x": x}, model="x' = -k*x", loss="robust")
    assert found.parameters == pytest.approx({"k": 0.4, "x(0)": 5}, rel=0.01)


def test_groups_have_their_own_parameters_unless_they_are_shared():
    rates = np.repeat([0.2, 0.9], 60)
    times = np.tile(TIMES, 2)
    data = {"t": times, "x": noisy(1 + 4 * np.exp(-rates * times), 0.01), "site": np.repeat(["a", "b"], 60)}
    found = found_in(data, model="x' = k*(rest - x)", group="site", shared="rest")
    assert found.parameters == pytest.approx({"rest": 1}, abs=0.01)
    assert [own.parameters["k"] for own in found.groups.values()] == pytest.approx([0.2, 0.9], rel=0.01)
    columns = found.predictions(horizon=2)
    assert list(columns["site"]) == ["a", "a", "b", "b"]
    assert columns["x"] == pytest.approx(1 + 4 * np.exp(-np.repeat([0.2, 0.9], 2) * columns["t"]), abs=0.01)


def test_a_stiff_reaction_is_fitted_without_guesses():
    times = np.append(0, np.geomspace(0.01, 1e4, 25))

    def rates(_, x, y, z):
        return [-0.04 * x + 1e4 * y * z, 0.04 * x - 1e4 * y * z - 3e7 * y * y, 3e7 * y * y]

    x, y, _ = solved(rates, [1, 0, 0], times).T
    model = "x' = -a*x + c*y*z; y' = a*x - c*y*z - b*y^2; z' = b*y^2"
    found = found_in({"t": times, "x": x, "y": y}, model=model, initial="x=1,y=0,z=0")
    assert found.parameters == pytest.approx({"a": 0.04, "c": 1e4, "b": 3e7}, rel=1e-4)


def test_bands_are_those_of_a_straight_line():
    x = noisy(2 + 0.5 * TIMES, 0.3)
    found = found_in({"t": TIMES, "x": x}, model="x' = slope", horizon=30)
    design, later = np.vander(TIMES, 2), np.vander(found.forecast_times, 2)
    line, squares = np.linalg.lstsq(design, x)[:2]
    leverage = np.einsum("ij,jk,ik->i", later, np.linalg.inv(design.T @ design), later)
    reach = 1.671553 * np.sqrt(squares / 58 * (1 + leverage))  # Student's t at 95%, for 58 degrees of freedom
    assert found.upper["x"] == pytest.approx(later @ line + reach, rel=1e-6)
    assert found.predictions(horizon=31)["x_upper"][:30] == pytest.approx(found.upper["x"], rel=1e-6)


def test_later_rows_set_the_hidden_state_too():
    found = found_in({"t": TIMES, "x": noisy(np.cos(2 * TIMES), 0.01)}, model="x' = v; v' = -k*x")
    columns = found.predictions(Table({"t": TIMES, "x": 3 * np.sin(2 * TIMES)}), 10)
    assert columns["x"] == pytest.approx(3 * np.sin(2 * columns["t"]), abs=0.05)
