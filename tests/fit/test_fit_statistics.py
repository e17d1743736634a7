"""Losses, groups, shapes and uncertainty in whole fits, beside SciPy and scikit-learn."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression, PoissonRegressor, QuantileRegressor

from skerry import ModelFitter
from skerry.cli.main import run as run_command
from skerry.client import run
from skerry.report.page import report
from skerry.views import brief, full
from skerry.views.blocks import Chart
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.models.fit.job import FitJob
from skerry_shared.protocol.results import Result

X = np.linspace(0.25, 10, 40)
NOISE = np.random.default_rng(0).normal(size=len(X))
DECAY, ABSORPTION = "a*exp(-k*x) + c", "ka/(V*(ka - ke))*(exp(-ke*x) - exp(-ka*x))"


def fitted(model, y, x=X, columns=None, generations=6, seed=0, **options):
    data = {"x": x, "y": y, **(columns or {})}
    result = run(
        FitJob(data=data, target="y", model=model, generations=generations, seed=seed, **options), workers=1
    )
    result.raise_if_failed()
    return Result.from_json(result.to_json())


def curve(model, x=X, **values):
    return evaluate(parse(model), {"x": x, **values}, len(x))


def values(fit):
    return list(fit.parameters.values())


def command(tmp_path, capsys, frame, *options):
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    budget = ["--generations", "6", "--seed", "0", "--workers", "1"]
    assert run_command(["fit", str(path), *options, *budget, "--json", "--out", str(tmp_path / "out")]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("rate", [0.21, 0.33, -0.3])
def test_growth_by_calendar_year_reaches_the_optimum(rate):
    years = np.arange(2010.0, 2024)
    y = 240 * np.exp(rate * (years - 2010)) * (1 + NOISE[:14] / 100)
    near, far = fitted("a*exp(b*(x - 2010))", y, years), fitted("a*exp(b*x)", y, years)
    assert far.rss == pytest.approx(near.rss, rel=1e-8)
    assert far.intervals["b"] == pytest.approx(near.intervals["b"], rel=1e-4)


def test_a_fit_that_floats_cannot_hold_is_not_called_solved():
    years = np.arange(2010.0, 2024)
    result = fitted("a*exp(b*x)", np.exp(0.5 * (years - 2010)) + NOISE[:14], years, generations=80)
    assert result.status == "finished"
    assert any("nearer origin" in remark for remark in result.remarks)


def test_a_model_that_misses_the_data_or_the_tolerance_is_not_called_solved():
    assert fitted("a*x + b", X[:16] ** 2, X[:16]).status == "finished"
    assert fitted("a*x + b", X + NOISE, tolerance=1e-3).status == "finished"
    assert fitted("a*x + b", X + NOISE).status == "solved"


def test_the_printed_equation_can_be_used():
    years = 1990 + 3 * X
    result = fitted("a*x^3 + b*x^2 + c*x + d", (X - 4) ** 3 + NOISE, years)
    printed = next(brief(result)).text.removeprefix("y = ")
    np.testing.assert_allclose(curve(printed, years), curve(result.formula, years), atol=0.1)


def test_a_date_counts_days_from_a_stated_origin_in_the_fit_and_in_predict(tmp_path, capsys):
    frame = pd.DataFrame(
        {"date": pd.date_range("2023-01-05", periods=30), "y": 5 * np.exp(np.arange(30) / 10)}
    )
    result = command(tmp_path, capsys, frame, "--target", "y", "--model", "a*exp(k*date)")
    assert result["parameters"] == pytest.approx({"a": 5, "k": 0.1})
    assert "Column 'date' counts days since 2023-01-05." in result["notes"]
    (tmp_path / "new.csv").write_text("date\n2023-02-14\n2023-02-24\n")
    assert run_command(["predict", str(tmp_path / "out"), str(tmp_path / "new.csv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["prediction"] == pytest.approx(5 * np.exp([4, 5]))


def test_the_three_doors_give_one_model_and_a_mask_hides_its_rows(tmp_path, capsys):
    y = curve(DECAY, a=3, k=0.7, c=1) + NOISE / 20
    hidden = np.arange(len(X)) % 7 == 3
    frame = pd.DataFrame({"x": X, "y": np.where(hidden, np.nan, y)})
    printed = command(tmp_path, capsys, frame, "--target", "y", "--model", DECAY)
    estimator = ModelFitter(DECAY, generations=6, random_state=0, workers=1)
    masked = np.ma.array(np.where(hidden, 1e6, y), mask=hidden)
    assert printed["formula"] == fitted(DECAY, frame.y).formula == estimator.fit(X, masked).formula_
    assert printed["formula"] == estimator.fit(np.ma.array(X, mask=hidden), y).formula_
    assert printed["formula"] == estimator.set_params(missing=[1e6]).fit(X, masked.data).formula_


def test_redundant_parameters_take_plain_values_in_any_order_of_the_rows():
    rng = np.random.default_rng(0)
    inputs, y, order = rng.random((9, 30)), rng.random(9), rng.permutation(np.arange(27) % 9)
    once, thrice = (
        ModelFitter(generations=1, workers=1).fit(inputs[rows], y[rows]) for rows in (range(9), order)
    )
    assert once.parameters_ == pytest.approx(thrice.parameters_)
    assert not any(list(once.parameters_.values())[9:])
    assert fitted("a*b*x", 6 * X).parameters == pytest.approx({"a": 6, "b": 1})


def test_sigmas_are_absolute_and_as_weights_they_draw_a_question():
    sigma = np.where(np.arange(len(X)) % 4, 0.02, 1.0)
    y = curve(DECAY, a=3, k=0.7, c=1) + sigma * NOISE
    best, covariance = optimize.curve_fit(
        lambda x, a, k, c: a * np.exp(-k * x) + c, X, y, [3, 1, 1], sigma, True
    )
    result = fitted(DECAY, y, columns={"s": sigma}, sigma="s")
    np.testing.assert_allclose(values(result), best, rtol=1e-5)
    np.testing.assert_allclose(result.covariance, covariance, rtol=1e-3)
    assert result.chi_squared == pytest.approx(np.sum(((y - curve(result.formula)) / sigma) ** 2))
    assert result.remarks == []
    assert "too narrow" in fitted(DECAY, y, columns={"s": sigma / 3}, sigma="s").remarks[-1]
    with pytest.raises(InputError, match="use --sigma s if"):
        fitted(DECAY, y, columns={"s": sigma}, weights="s")
    assert fitted(DECAY, y, columns={"s": sigma}, weights="s", loss="squared").rows == len(X)
    assert values(fitted(DECAY, y, columns={"w": sigma**-2}, weights="w")) == pytest.approx(values(result))


def test_a_line_has_the_textbook_goodness_and_bands():
    y = 2 * X + NOISE
    line, result = stats.linregress(X, y), fitted("a*x + b", y)
    assert result.r_squared == pytest.approx(line.rvalue**2)
    assert result.aic == pytest.approx(len(X) * (np.log(2 * np.pi * result.rss / len(X)) + 1) + 6)
    assert result.intervals["a"] == pytest.approx(stats.t.interval(0.95, 38, line.slope, line.stderr))
    noise, leverage = np.sqrt(result.rss / 38), 1 / 40 + (20 - X.mean()) ** 2 / (40 * X.var())
    ends, middle = (
        result.found().predictions(Table({"x": np.array([20.0])})),
        20 * line.slope + line.intercept,
    )
    assert (*ends["lower"], *ends["upper"]) == pytest.approx(
        stats.t.interval(0.9, 38, middle, noise * np.sqrt(1 + leverage))
    )
    assert (*ends["curve_lower"], *ends["curve_upper"]) == pytest.approx(
        stats.t.interval(0.95, 38, middle, noise * np.sqrt(leverage))
    )


def test_yes_and_no_get_the_binomial_likelihood_only_under_a_probability():
    y = 1.0 * (X - 5 + 3 * NOISE > 0)
    peer, result = (
        LogisticRegression(C=1e12, tol=1e-10).fit(X[:, None], y),
        fitted("1/(1 + exp(-(a + b*x)))", y),
    )
    assert result.loss == "binomial"
    np.testing.assert_allclose(values(result), [*peer.intercept_, *peer.coef_[0]], rtol=1e-4)
    chance, design = curve(result.formula), np.c_[np.ones(len(X)), X]
    np.testing.assert_allclose(
        result.covariance, np.linalg.inv(design.T * (chance * (1 - chance)) @ design), rtol=1e-5
    )
    line = fitted("a + b*x", y)
    assert (line.loss, "--loss binomial" in line.remarks[-1]) == ("squared", True)


def test_counts_and_a_loss_as_text_reach_their_optima():
    counts = np.random.default_rng(0).poisson(np.exp(0.4 * X))
    peer = PoissonRegressor(alpha=0, tol=1e-10).fit(X[:, None], counts)
    assert values(fitted("exp(a + b*x)", counts, loss="poisson")) == pytest.approx(
        [peer.intercept_, *peer.coef_], abs=1e-4
    )
    y = 2 * X + NOISE**3
    least = np.abs(y - QuantileRegressor(alpha=0).fit(X[:, None], y).predict(X[:, None])).sum()
    result = fitted("a*x + b", y, loss="abs(y - f)")
    assert (result.loss, np.abs(y - curve(result.formula)).sum()) == (
        "abs(y - f)",
        pytest.approx(least, rel=1e-4),
    )


def test_scatter_in_proportion_is_remarked_on_and_auto_takes_it():
    x = np.geomspace(0.01, 1000, len(X))
    y = 8 * x**0.75 * np.exp(0.6 * NOISE)
    plain, auto = fitted("a*x^b", y, x), fitted("a*x^b", y, x, loss="auto")
    assert (plain.loss, "--loss relative" in plain.remarks[-1], auto.loss) == ("squared", True, "relative")
    assert [auto.parameters["b"], np.log(auto.parameters["a"])] == pytest.approx(
        np.polyfit(np.log(x), np.log(y), 1)
    )


@pytest.mark.parametrize("wild", [slice(2), slice(6), slice(-5, None)])
@pytest.mark.parametrize(
    ("model", "truth"), [(DECAY, {"a": 5, "k": 0.5, "c": 1}), ("a*x + b", {"a": 2, "b": 1})]
)
def test_a_robust_fit_resists_outliers_at_the_ends(model, truth, wild):
    y = curve(model, **truth) + NOISE / 50
    y[wild] += np.geomspace(24, 6, len(y[wild]))
    assert fitted(model, y, loss="robust").parameters == pytest.approx(truth, rel=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_swapped_rates_give_one_answer_at_every_seed_and_list_the_other(seed):
    result = fitted(ABSORPTION, curve(ABSORPTION, ka=1.8, V=0.4, ke=0.1) + NOISE / 50, seed=seed)
    ka, volume, ke = values(result)
    assert (ka, volume, ke) == pytest.approx((1.8, 0.4, 0.1), rel=0.03)
    assert result.equivalents == [pytest.approx({"ka": ke, "V": volume * ke / ka, "ke": ka})]


def subjects(count):
    rng, x = np.random.default_rng(0), np.geomspace(0.25, 24, 12)
    rates = rng.uniform(0.5, 3, count)
    y = np.ravel([curve(ABSORPTION, x, ka=rate, V=rng.uniform(0.3, 0.6), ke=0.1) for rate in rates])
    labels = np.repeat([f"{number:02}" for number in range(count)], len(x))
    frame = pd.DataFrame({"who": labels, "x": np.tile(x, count), "y": y + rng.normal(0, 0.01, len(y))})
    return frame.sample(frac=1, random_state=0), rates


@pytest.mark.parametrize("shared", ["", "ke"])
def test_groups_lie_on_one_branch_and_predict_from_their_labels(tmp_path, capsys, shared):
    frame, rates = subjects(30)
    result = command(
        tmp_path, capsys, frame, "--target", "y", "--model", ABSORPTION, "--group", "who", "--shared", shared
    )
    groups = [result["groups"][f"{number:02}"] for number in range(30)]
    assert [own["parameters"]["ka"] for own in groups] == pytest.approx(rates, rel=0.05)
    assert len({own["parameters"]["ke"] for own in groups}) == (1 if shared else 30)
    assert all(
        own["intervals"].keys() == own["standard_errors"].keys() == {"ka", "V", "ke"} for own in groups
    )
    (tmp_path / "new.csv").write_text("x,who\n2,07\n2,99\n")
    assert run_command(["predict", str(tmp_path / "out"), str(tmp_path / "new.csv"), "--json"]) == 0
    known = curve(groups[7]["formula"], np.array([2.0]))[0]
    assert json.loads(capsys.readouterr().out)["prediction"] == [pytest.approx(known), None]
    with (tmp_path / "out" / "predictions.csv").open() as file:
        row = next(csv.DictReader(file))
    assert (row["who"], float(row["x"])) == (frame.who.iloc[0], frame.x.iloc[0])
    assert float(row["residual"]) == pytest.approx(frame.y.iloc[0] - float(row["prediction"]))


def test_groups_whose_peaks_and_waves_differ_each_get_their_own_search():
    x, places = np.tile(np.linspace(0, 100, 200), 6), np.array([12, 88, 35, 61, 5, 47])
    columns, noise = {"run": np.repeat(places, 200)}, np.random.default_rng(0).normal(0, 0.05, len(x))
    peaks = fitted(
        "a*exp(-((x - m)/s)^2)", np.exp(-((x - columns["run"]) ** 2)) + noise, x, columns, group="run"
    )
    waves = fitted("a*sin(m*x/20 + p)", np.sin(columns["run"] * x / 20) + noise, x, columns, group="run")
    for result in (peaks, waves):
        assert [result.groups[str(place)].parameters["m"] for place in places] == pytest.approx(
            places, abs=0.2
        )


def test_the_estimator_takes_groups_sigmas_and_derived_quantities():
    frame, _ = subjects(3)
    options = {
        "shared": ["ke"],
        "derive": {"half_life": "log(2)/ke"},
        "generations": 4,
        "workers": 1,
        "random_state": 0,
    }
    by_name = ModelFitter(ABSORPTION, group="who", sigma="s", **options).fit(
        frame[["who", "x"]].assign(s=0.01), frame.y
    )
    by_array = ModelFitter(ABSORPTION, **options).fit(
        frame.x, frame.y, group=frame.who, sigma=np.full(36, 0.01)
    )
    assert by_name.groups_ == by_array.groups_
    assert by_name.intervals_["half_life"] == pytest.approx(
        np.log(2) / np.array(by_name.intervals_["ke"])[::-1], rel=1e-4
    )
    np.testing.assert_allclose(by_array.predict(frame.x, group=frame.who), frame.y, atol=0.04)
    bands = by_array.predict_bands(frame.x, group=frame.who, sigma=1.0)
    np.testing.assert_allclose(bands["upper"] - bands["prediction"], stats.norm.ppf(0.95), rtol=1e-3)


def test_named_shapes_add_up_and_are_drawn_apart():
    x = np.linspace(0, 100, 120)
    peaks = [
        30 * special.voigt_profile(x - 20, 2, 1.5),
        50 * stats.norm.pdf(x, 50, 3),
        20 * stats.cauchy.pdf(x, 80, 4),
    ]
    guess = {"centre1": 21, "centre2": 49, "at": 82}
    result = fitted(
        "voigt(x) + gaussian(x) + lorentzian(x, A, at, w)", sum(peaks), x, guess=guess, generations=4
    )
    assert values(result) == pytest.approx([30, 20, 2, 1.5, 50, 50, 3, 20, 80, 4], rel=1e-6)
    assert result.derived["height1"] == pytest.approx(30 * special.voigt_profile(0, 2, 1.5))
    assert special.voigt_profile(result.derived["fwhm1"] / 2, 2, 1.5) == pytest.approx(
        result.derived["height1"] / 60, rel=1e-3
    )
    chart = next(block for block in full(result) if isinstance(block, Chart))
    for trace, peak in zip((trace for trace in chart.traces if trace.style == "dashed"), peaks, strict=True):
        np.testing.assert_allclose(np.interp(x, trace.x, trace.y), peak, atol=1e-5)


def test_sigmoids_and_the_users_own_functions():
    assert values(fitted("logistic(x)", 7 * special.expit(2 * (X - 4)))) == pytest.approx([7, 4, 2])
    assert values(fitted("hill(x, top, K, n)", 7 * X**2 / (X**2 + 9))) == pytest.approx([7, 3, 2])
    own = fitted(
        "a*bump(x - m)", 2 * np.exp(-((X - 3) ** 2)), define="bump(u)=exp(-u^2)", derive="edge=a*bump(1)"
    )
    assert own.parameters | own.derived == pytest.approx({"a": 2, "m": 3, "edge": 2 / np.e})


def test_a_switch_keeps_the_rows_out_of_the_result_and_the_report():
    y = curve(DECAY, a=3, k=0.7, c=1) + NOISE / 20
    open_, private = (fitted(DECAY, y, keep_rows=keep) for keep in (True, False))
    assert (private.sample, private.parameters) == ({}, open_.parameters)
    assert not {end for ends in private.spans.values() for end in ends} & set(y)
    styles = [{trace.style for trace in block.traces} for block in full(private) if isinstance(block, Chart)]
    assert styles[0] == {"band", "line"}
    assert "Residuals" in report(open_)
    assert "Residuals" not in report(private)


def test_charts_have_log_axes_error_bars_and_a_curve_for_each_input_and_group():
    def charts(result):
        return {block.title: block for block in full(result) if isinstance(block, Chart)}

    x, z = np.geomspace(0.01, 100, len(X)), 2 + np.sin(X)
    drawn = charts(fitted("a*x^b*z", x * z * (1 + NOISE / 50), x, {"z": z, "s": x * z / 50}, sigma="s"))
    along = drawn["Along x, with the other inputs at their medians"]
    assert (along.log_x, along.log_y, drawn["Along z, with the other inputs at their medians"].log_x) == (
        True,
        True,
        False,
    )
    np.testing.assert_allclose(along.traces[0].errors, x * z / 50)
    np.testing.assert_allclose(
        np.sort(drawn["Weighted residuals"].traces[0].y), np.sort(NOISE - NOISE.mean()), atol=0.7
    )
    frame, _ = subjects(3)
    lines = charts(fitted(ABSORPTION, frame.y, frame.x, {"who": frame.who}, group="who"))["Fit"].traces
    assert sorted(trace.label for trace in lines if trace.style == "line") == ["00", "01", "02"]


def test_an_exact_or_a_large_fit_is_not_its_own_equivalent():
    exact = fitted("a*exp(-((x - m)/s)^2) + c", np.exp(-((X - 5) ** 2)), X - 5)
    assert [other["s"] for other in exact.equivalents] == [pytest.approx(-1)]
    x = np.linspace(0, 10, 50_000)
    y = curve(DECAY, x, a=3, k=0.7, c=1) + np.random.default_rng(0).normal(0, 0.05, len(x))
    assert fitted(DECAY, y, x, generations=2).equivalents == []


def test_outcomes_that_a_threshold_parts_have_no_estimates():
    result = fitted("1/(1 + exp(-(a + b*x)))", 1.0 * (X > 4), generations=30)
    assert (result.status, result.undetermined) == ("finished", ["a", "b"])
    assert "without one error" in result.remarks[-1]


def test_groups_are_resumed_from_their_own_fits():
    frame, _ = subjects(4)
    first = fitted(ABSORPTION, frame.y, frame.x, {"who": frame.who}, group="who", shared="ke")
    again = run(first.continued(data=frame, generations=1, seed=1), workers=1)
    assert again.rss == pytest.approx(first.rss, rel=1e-9)
    assert again.job["group_guesses"]["02"] == values(first.groups["02"])
