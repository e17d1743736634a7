"""Whole fits through the engine: one worker, a seed and a budget of generations."""

import json

import numpy as np
import pytest
from scipy.optimize import curve_fit

from benchmarks.fit_curves import DEVELOPMENT, drawn
from skerry.cli.main import run as run_command
from skerry.client import run
from skerry_shared.errors import InputError
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.models.fit.job import FitJob
from skerry_shared.protocol.results import Result

X = np.linspace(0, 10, 200)
NOISE = np.random.default_rng(0).normal(0, 0.02, len(X))
DECAY = 3 * np.exp(-0.7 * X) + 1 + NOISE


def fitted(model, y, x=X, w=None, generations=12, **options):
    data = {"x": x, "y": y} if w is None else {"x": x, "y": y, "w": w}
    job = FitJob(
        data=data,
        target="y",
        model=model,
        weights=None if w is None else "w",
        generations=generations,
        seed=0,
        **options,
    )
    return run(job, workers=1)


def decay(x, a, k, c):
    return a * np.exp(-k * x) + c


@pytest.mark.parametrize("case", list(drawn(DEVELOPMENT, seed=7)), ids=DEVELOPMENT)
def test_hard_curves_need_no_guess(case):
    result = run(FitJob(data=case.data, target="y", model=case.model, generations=24, seed=0), workers=1)
    assert result.rss <= case.rss


@pytest.mark.parametrize("w", [None, np.geomspace(1, 1e3, len(X))], ids=["plain", "weighted"])
def test_values_and_standard_errors_agree_with_scipy(w):
    sigma = np.ones(len(X)) if w is None else w**-0.5
    values, covariance = curve_fit(decay, X, DECAY, [3, 0.7, 1], sigma, xtol=1e-14, ftol=1e-14)
    result = fitted("a*exp(-k*x) + c", DECAY, w=w)
    assert list(result.parameters.values()) == pytest.approx(values, rel=1e-6)
    assert list(result.standard_errors.values()) == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-5)
    printed = evaluate(parse(result.formula), {"x": X}, len(X))
    assert result.rss == pytest.approx(np.sum(((DECAY - printed) / sigma) ** 2), rel=1e-12)
    assert result.error == pytest.approx(np.sqrt(np.average((DECAY - printed) ** 2, weights=sigma**-2)))
    assert result.remarks == result.undetermined == []


@pytest.mark.parametrize("optimizer", ["coordinate-descent", "gradient-descent", "nelder-mead"])
def test_every_optimiser_reaches_the_same_fit(optimizer):
    model, y = "a*exp(-((x-m)/s)^2)", 2 * np.exp(-(((X - 7) / 0.4) ** 2)) + NOISE
    assert fitted(model, y, optimizer=optimizer).parameters == pytest.approx(fitted(model, y).parameters)


@pytest.mark.parametrize(("across", "up"), [(1e-30, 1e200), (1e200, 1e-30), (1e-200, 1e-200), (1e7, 1e11)])
def test_units_do_not_matter(across, up):
    plain, scaled = fitted("a*exp(-k*x) + c", DECAY), fitted("a*exp(-k*x) + c", DECAY * up, X * across)
    units = np.array([up, 1 / across, up])
    for key in ("parameters", "standard_errors"):
        expected = units * list(getattr(plain, key).values())
        np.testing.assert_allclose(list(getattr(scaled, key).values()), expected, rtol=1e-5)


def test_a_polynomial_in_years_keeps_its_digits():
    years, y = 2000 + X, (X - 5) ** 4 + NOISE
    best = np.polynomial.Polynomial.fit(years, y, 4)
    result = fitted("a + b*x + c*x^2 + d*x^3 + f*x^4", y, years)
    assert result.error == pytest.approx(np.std(y - best(years)), rel=0.15)  # terms of 1e13 cancel


def test_a_large_table_is_searched_on_samples_and_finished_on_every_row():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 60_000)
    y = decay(x, 3, 0.7, 1) + rng.normal(0, 0.3, len(x))
    values, covariance = curve_fit(decay, x, y, [3, 0.7, 1])
    result = fitted("a*exp(-k*x) + c", y, x, generations=2)
    assert (abs(list(result.parameters.values()) - values) < 0.02 * np.sqrt(np.diag(covariance))).all()
    assert len(result.to_json()) < 100_000


def test_the_robust_loss_ignores_outliers():
    y = DECAY + 30 * (np.arange(len(X)) % 9 == 4)
    robust, clean = fitted("a*exp(-k*x) + c", y, loss="robust"), fitted("a*exp(-k*x) + c", DECAY)
    assert robust.parameters == pytest.approx(clean.parameters, rel=0.01)
    assert robust.standard_errors == pytest.approx(clean.standard_errors, rel=0.4)


@pytest.mark.parametrize(("name", "bounds", "edge"), [("k", (None, 0.5), 0.5), ("c", (1.1, 9), 1.1)])
def test_a_bound_gives_the_fit_of_a_fixed_parameter(name, bounds, edge):
    bounded = fitted("a*exp(-k*x) + c", DECAY, bounds={name: bounds})
    fixed = fitted("a*exp(-k*x) + c", DECAY, bounds={name: (edge, edge)})
    assert bounded.parameters == pytest.approx(fixed.parameters, rel=1e-6)
    assert (bounded.parameters[name], fixed.standard_errors[name]) == (edge, 0)
    assert f"at a bound for {name}" in bounded.remarks[0]


@pytest.mark.parametrize(
    ("model", "y", "undetermined"),
    [
        ("a*b*exp(-k*x) + c", DECAY, ["a", "b"]),
        ("a*exp(b - k*x) + c", DECAY, ["a", "b"]),
        ("a*x/(b + x)", 2 * X + NOISE - np.polyval(np.polyfit(X, NOISE, 2), X), ["a", "b"]),
        ("a*exp(-k*x) + c", 1 + 5 * (X == 0) - 0.1 * (X[1] == X) + NOISE, ["k"]),
        ("a*x + b + 0*c", 2 * X + NOISE, ["c"]),
        ("a*x + b", 2 * X + NOISE - np.polyfit(X, NOISE, 1)[1], []),
    ],
)
def test_parameters_that_the_data_cannot_determine_are_named(model, y, undetermined):
    result = fitted(model, y)
    assert result.undetermined == undetermined
    assert any("cannot determine" in remark for remark in result.remarks) == bool(undetermined)
    assert Result.from_json(result.to_json()).standard_errors == result.standard_errors


@pytest.mark.parametrize(
    ("x", "y"),
    [([2], [3]), ([1, 2], [3, 1]), ([1, 1, 1, 1], [1, 2, 3, 2]), (X, 0 * X + 7), (X, 0 * X)],
    ids=["one row", "two rows", "constant input", "constant target", "zero target"],
)
@pytest.mark.parametrize("model", ["a*exp(-k*x) + c", "a*sin(w*x + p) + c"])
def test_degenerate_data_is_fitted_and_doubted(model, x, y):
    result = fitted(model, y, x, generations=2)
    assert result.error == pytest.approx(np.std(y) if np.ptp(x) == 0 else 0, abs=1e-9)
    assert result.undetermined
    assert not np.isnan(list(result.standard_errors.values())).any()


def test_a_dose_of_zero_does_not_freeze_a_hill_curve():
    result = fitted("a/(1 + (K/x)^n)", 5 * X**1.7 / (X**1.7 + 2**1.7))
    assert result.parameters == pytest.approx({"a": 5, "K": 2, "n": 1.7}, rel=1e-9)


def test_of_equal_fits_the_plainest_is_given():
    waves = fitted("a*sin(w*x + p) + b*sin(v*x + q)", 2 * np.sin(31 * X - 2) + np.sin(4 * X + 1))
    assert waves.parameters == pytest.approx({"a": 1, "w": 4, "p": 1, "b": 2, "v": 31, "q": -2})
    peak = fitted("a/s*exp(-((x-m)/s)^2)", np.exp(-(((X - 3) / 0.5) ** 2)))
    assert peak.parameters == pytest.approx({"a": 0.5, "s": 0.5, "m": 3})


def test_of_equal_fits_the_one_at_the_guess_is_given():
    result = fitted(
        "a*exp(-k*x) + b*exp(-j*x)", np.exp(-X / 5) + 2 * np.exp(-3 * X), guess={"k": 9, "j": 0.1}
    )
    assert result.parameters == pytest.approx({"a": 2, "k": 3, "b": 1, "j": 0.2})


def test_a_bad_guess_does_no_harm():
    assert fitted("a*sin(w*x)", np.sin(17 * X), guess={"w": 2}).parameters == pytest.approx({"a": 1, "w": 17})


def test_agreement_ends_the_search_unless_a_tolerance_is_asked_for():
    assert fitted("a*exp(-k*x) + c", DECAY, generations=500).status == "solved"
    assert fitted("a*exp(-k*x) + c", DECAY, generations=60, tolerance=1e-6).status == "finished"
    assert fitted("a*exp(-k*x) + c", DECAY, generations=1, tolerance=0.1).status == "solved"


def test_a_model_that_does_not_suit_the_data_is_remarked_on():
    assert "show a pattern" in fitted("a*exp(-k*x)", DECAY).remarks[0]


def test_a_seed_gives_the_same_fit_again():
    first, second = (fitted("a*sin(w*x + p)", NOISE, generations=4) for _ in range(2))
    assert (first.formula, first.evaluations) == (second.formula, second.evaluations)


def test_a_model_that_is_never_defined_says_so():
    assert "undefined on some rows" in fitted("sqrt(-1 - (a*x)^2)", DECAY).failure


@pytest.mark.parametrize("damage", [{"formula": "a +"}, {"sample": {}}, {"standard_errors": {}}])
def test_a_damaged_result_is_refused(damage):
    with pytest.raises(InputError, match="damaged"):
        Result.from_json(json.dumps(fitted("a*x", X).to_dict() | damage))


def test_the_command_takes_guesses_and_bounds(tmp_path, capsys):
    path = tmp_path / "decay.csv"
    np.savetxt(path, np.c_[X, DECAY], delimiter=",", header="time (s),level", comments="")
    command = ["fit", str(path), "--target", "level", "--model", "a*exp(-k*'time (s)') + c", "--workers", "1"]
    options = ["--generations", "4", "--guess", "a=2, k=1e-1", "--bounds", "k=0:", "--bounds", "c=1:1"]
    assert run_command([*command, *options, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["parameters"] == pytest.approx(
        {"a": 3, "k": 0.7, "c": 1}, rel=0.01
    )
    for mistake in (["--guess", "a=0,5"], ["--bounds", "a=1"], ["--optimizer", "nelder"]):
        assert run_command([*command, *mistake]) == 2
        assert len(capsys.readouterr().err.splitlines()) == 1
