"""Inference on plain residual functions, against slow references built on SciPy."""

import numpy as np
import pytest
from scipy import optimize, stats

from skerry_agents.regression.inference.estimation import HURRIED, estimate
from skerry_agents.regression.inference.linearisation import Regression, least_squares
from skerry_agents.regression.inference.shared_parameters import fit_jointly
from skerry_shared.expression.grammar import parse
from skerry_shared.regression.estimates import curve_error

GO, STOP = np.zeros(1, np.uint8), np.ones(1, np.uint8)
X = np.geomspace(0.1, 10, 9)
NOISE = np.random.default_rng(0).normal(0, 0.15, (3, len(X)))
Y = np.array([[2], [3], [5]]) * X / (1.5 + X) + NOISE


def saturation(targets, x=X, shared=(False, False), lower=(-np.inf, -np.inf)):
    def residuals(point, group):
        top, half = point
        return targets[group] - top * x / (half + x), np.c_[x / (half + x), -top * x / (half + x) ** 2]

    rows, upper = np.full(len(targets), len(x)), np.full(2, np.inf)
    offsets = np.array([True, False])
    return Regression(
        least_squares(residuals), ["top", "half"], rows, np.array(lower), upper, np.array(shared), offsets
    )


def inferred(regression, derived=None, stop=GO):
    optima = fit_jointly(regression, np.ones((len(regression.rows), 2)), GO).points
    formulas = {name: parse(text) for name, text in (derived or {}).items()}
    return estimate(regression, optima, formulas, stop, profile=True)


def naive_interval(residuals, start, slot):
    """Hold one parameter, fit the rest from scratch, and find where the F-test just rejects."""
    best = optimize.least_squares(residuals, start, xtol=1e-14)
    freedom = len(best.fun) - len(start)
    limit = 2 * best.cost * (1 + stats.f.ppf(0.95, 1, freedom) / freedom)

    def excess(value):
        rest = optimize.least_squares(
            lambda rest: residuals(np.insert(rest, slot, value)), np.delete(best.x, slot)
        )
        return 2 * rest.cost - limit

    return [optimize.brentq(excess, best.x[slot], best.x[slot] * far) for far in (0.2, 5)]


def test_profiles_of_parameters_and_of_derived_quantities_are_those_of_a_grid_search():
    (found,) = inferred(saturation(Y[:1]), {"slope": "top/half"}).groups
    for slot, name in enumerate(found.parameters):
        expected = naive_interval(lambda p: Y[0] - p[0] * X / (p[1] + X), [2, 1], slot)
        assert found.intervals[name] == pytest.approx(expected, rel=1e-3)
    expected = naive_interval(lambda p: Y[0] - p[0] * p[1] * X / (p[1] + X), [1, 1], 0)
    assert found.intervals["slope"] == pytest.approx(expected, rel=1e-3)


def test_groups_that_share_nothing_are_separate_fits():
    for target, found in zip(Y, inferred(saturation(Y)).groups, strict=True):
        values, covariance = optimize.curve_fit(lambda x, top, half: top * x / (half + x), X, target)
        np.testing.assert_allclose(list(found.parameters.values()), values, rtol=1e-4)
        np.testing.assert_allclose(found.covariance, covariance, rtol=1e-3)


def test_a_shared_parameter_gives_the_estimates_of_one_dense_fit():
    def residuals(p):
        return (Y - p[:3, None] * X / (p[3] + X)).ravel()

    dense = optimize.least_squares(residuals, np.ones(4), xtol=1e-14)
    covariance = np.linalg.inv(dense.jac.T @ dense.jac) * 2 * dense.cost / (Y.size - 4)
    found = inferred(saturation(Y, shared=(False, True)))
    assert (found.rank, list(found.shared.parameters)) == (4, ["half"])
    assert found.shared.intervals["half"] == pytest.approx(naive_interval(residuals, np.ones(4), 3), rel=1e-3)
    for group, own in enumerate(found.groups):
        slots = [group, 3]
        np.testing.assert_allclose(list(own.parameters.values()), dense.x[slots], rtol=1e-5)
        np.testing.assert_allclose(own.covariance, covariance[np.ix_(slots, slots)], rtol=1e-4)
        assert own.intervals["top"] == pytest.approx(naive_interval(residuals, np.ones(4), group), rel=0.01)


def test_an_interval_that_the_data_leaves_open_is_infinite_and_one_at_a_bound_ends_there():
    x = X / 25  # the curve barely bends
    noise = NOISE[0] - np.polyval(np.polyfit(x, NOISE[0], 2), x)
    (found,) = inferred(saturation([2 * x / (1.5 + x) + noise / 2], x), {"slope": "top/half"}).groups
    assert found.intervals["half"][1] == found.intervals["top"][1] == np.inf
    assert 0 < found.intervals["half"][0] < found.parameters["half"]
    assert 0 < found.intervals["slope"][0] < 2 / 1.5 < found.intervals["slope"][1] < 3
    (bounded,) = inferred(saturation(Y[:1], lower=(-np.inf, 1.2))).groups
    assert bounded.intervals["half"][0] == pytest.approx(1.2)


def test_without_time_the_intervals_are_walds_and_a_remark_says_so():
    found = inferred(saturation(Y[:1]), stop=STOP)
    half, error = found.groups[0].parameters["half"], found.groups[0].standard_errors["half"]
    assert found.groups[0].intervals["half"] == pytest.approx(stats.t.interval(0.95, 7, half, error))
    assert found.remarks == [HURRIED]


def test_the_error_of_a_curve_is_that_of_the_delta_method():
    (found,) = inferred(saturation(Y[:1])).groups
    top, half = values = np.array(list(found.parameters.values()))
    jacobian = np.c_[X / (half + X), -top * X / (half + X) ** 2]
    expected = np.sqrt(np.diag(jacobian @ found.covariance @ jacobian.T))
    errors = curve_error(lambda p: p[0] * X / (p[1] + X), values, np.array(found.covariance_root))
    np.testing.assert_allclose(errors, expected, rtol=1e-6)


def test_every_end_of_many_noisy_decays_is_where_a_grid_of_refits_puts_it():
    x, rates = np.linspace(0, 4, 10), np.geomspace(1e-7, 60, 9000)
    targets = 5 * np.exp(-0.6 * x) + 0.5 + np.random.default_rng(0).normal(0, 0.4, (60, len(x)))

    def residuals(point, group):
        a, k, c = point
        return targets[group] - a * np.exp(-k * x) - c, np.c_[np.exp(-k * x), -a * x * np.exp(-k * x), x**0]

    def least(y, name, value):
        decays = np.exp(-np.outer([value] if name == "k" else rates, x))
        y, columns = (
            (y - value * decays, 0 * decays)
            if name == "a"
            else (y - value * (name == "c") + 0 * decays, decays)
        )
        if name != "c":
            y, columns = y - y.mean(1, keepdims=True), columns - columns.mean(1, keepdims=True)
        return ((y * y).sum(1) - (y * columns).sum(1) ** 2 / ((columns * columns).sum(1) + 1e-300)).min()

    free, linear = np.full(3, np.inf), np.array([True, False, True])
    regression = Regression(
        least_squares(residuals), list("akc"), np.full(60, 10), -free, free, free < 0, linear
    )
    optima = fit_jointly(regression, np.tile([5, 0.6, 0.5], (60, 1)), GO).points
    crossings = 0
    for y, found in zip(targets, estimate(regression, optima, {}, GO, profile=True).groups, strict=True):
        floor = least(y, "k", found.parameters["k"])
        for name, (low, high) in found.intervals.items():
            crossings += low < 0 < high
            ends = [end for end in (low, high) if np.isfinite(end)]
            heights = [np.sqrt(7 * (least(y, name, end) / floor - 1)) for end in ends]
            assert heights == pytest.approx([stats.t.ppf(0.975, 7)] * len(ends), rel=0.025)
            assert len(ends) == 2 or found.intervals["k"][0] < 0  # a straight line fits, at a = infinity
    assert crossings > 20
