"""The kind of error is found along with the law."""

import numpy as np
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from skerry import FormulaJob, InputError
from skerry.client import run
from skerry.estimators.formula import FormulaClassifier
from skerry_agents.problems.formula.selection.linear_baseline import linear_model
from skerry_shared.regression.objectives import Logit, Normal
from tests.formula.searching import names, search, table, values
from tests.formula.test_validation import view_of

KINDS = {
    "equal": ("squared", "2.7*a*b", lambda f, rng: rng.normal(f, 3)),
    "growing, of both signs": (
        "relative",
        "2.7*a*log(b/2.2)",
        lambda f, rng: f * rng.normal(1, 0.03, len(f)),
    ),
    "wide log-normal": ("relative", "2.7*a^2*b", lambda f, rng: f * rng.lognormal(0, 0.7, len(f))),
    "counts": ("poisson", "0.4*a*b", lambda f, rng: rng.poisson(f) * 1.0),
    "outliers": ("robust", "2.7*a*b", lambda f, rng: rng.normal(f, 1) + 90 * (rng.random(len(f)) < 0.08)),
}


@pytest.mark.parametrize(("loss", "law", "noisy"), KINDS.values(), ids=KINDS)
def test_the_kind_of_error_is_named_and_no_junk_is_fitted(loss, law, noisy):
    rng = np.random.default_rng(1)
    data = table(law, 250, b=(1, 5), idle=(1, 5), a=(1, 2))
    data["a"] = 10 ** rng.uniform(-0.5, 1.5, 250)
    truth = values(law, data)
    result = search(data | {"y": noisy(truth, rng)}, generations=10)
    assert (result.loss, names(result)) == (loss, {"a", "b"})
    assert result.size <= 10
    assert np.quantile(np.abs(values(result.formula, data) / truth - 1), 0.9) < 0.1
    assert f"(loss: {loss})" in result.remarks[0]


def test_a_skewed_table_is_not_taken_for_outliers():
    data = table("a", 300, a=(1, 3), b=(1, 3))
    rng = np.random.default_rng(1)
    data["y"] *= rng.exponential(size=300) * (rng.random(300) < 0.5)
    assert values(search(data, generations=3).formula, data).mean() == pytest.approx(
        data["y"].mean(), rel=0.1
    )


def test_a_loss_as_text_is_what_is_minimised():
    data = table("2*a", 400, a=(1, 5))
    data["y"] += np.random.default_rng(1).exponential(size=400)
    result = search(data, generations=3, loss="abs(y - f) + 0.6*(y - f)")  # least at the quantile 0.8
    assert result.loss == "abs(y - f) + 0.6*(y - f)"
    assert np.mean(data["y"] < values(result.formula, data)) == pytest.approx(0.8, abs=0.03)


@pytest.fixture
def with_sigmas():
    data = table("2*a + 1", 60, a=(0, 10))
    data["s"] = np.where(np.arange(60) % 3, 0.05, 3.0)
    data["y"] += data["s"] * np.random.default_rng(1).standard_normal(60)
    return data


def test_sigmas_weigh_the_rows_and_give_chi_squared(with_sigmas):
    result = search(with_sigmas, generations=3, sigma="s")
    misses = with_sigmas["y"] - values(result.formula, with_sigmas)
    np.testing.assert_allclose(values(result.formula, with_sigmas), 2 * with_sigmas["a"] + 1, atol=0.03)
    assert result.chi_squared == pytest.approx(np.sum((misses / with_sigmas["s"]) ** 2))


def test_a_bend_within_the_error_bars_is_not_claimed():
    data = table("2*a + 0.02*sin(2*a)", 40, a=(0, 10)) | {"s": np.full(40, 0.5)}
    assert search(data, generations=6, sigma="s").size <= 3


def test_sigmas_given_as_weights_draw_a_question(with_sigmas):
    with pytest.raises(InputError, match="--sigma s"):
        run(FormulaJob(data=with_sigmas, target="y", weights="s", generations=2), workers=1).raise_if_failed()
    assert search(with_sigmas, generations=2, weights="s", loss="squared").loss == "squared"


def test_the_linear_model_is_least_squares_with_exact_leave_one_out_values():
    view = view_of(table("a - 2*b", 30, 0.5, a=(1, 5), b=(1e3, 1e3 + 0.5)))
    dataset, rows = view.dataset, view.training
    design = np.column_stack([dataset.table["a"], dataset.table["b"] - 1e3, np.ones(30)])
    naive = [
        design[row] @ np.linalg.lstsq(design[rows != row], dataset.target[rows != row])[0] for row in rows
    ]
    np.testing.assert_allclose(linear_model(dataset, rows, Normal()).left_out, naive, rtol=1e-9)


def test_the_linear_model_of_two_classes_is_logistic_regression():
    data = table("a - 2*b", 80, 2.0, a=(1, 5), b=(0, 3))
    view = view_of(data | {"y": (data["y"] > 0) * 1.0})
    X = np.column_stack(
        [(column - column.mean()) / column.std() for column in map(view.dataset.table.get, "ab")]
    )
    expected = LogisticRegression(C=5, tol=1e-10).fit(X, view.dataset.target).decision_function(X)
    formula = linear_model(view.dataset, view.training, Logit()).formula
    np.testing.assert_allclose(view.dataset.values(formula, view.training), expected, atol=1e-3)


def test_the_classifier_finds_the_log_odds_and_keeps_to_probabilities():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (500, 3))
    chances = 1 / (1 + np.exp(-2 * X[:, 0] * X[:, 1]))
    found = FormulaClassifier(generations=4, workers=1, random_state=0).fit(
        X, np.where(rng.random(500) < chances, "yes", "no")
    )
    assert "x2" not in found.formula_
    np.testing.assert_allclose(found.predict_proba(X)[:, 1], chances, atol=0.08)
    far = found.predict_proba(1e4 * X)
    assert ((far >= 0) & (far <= 1)).all()
    assert list(found.predict([[2, 2, 0], [2, -2, 0]])) == ["yes", "no"]


def test_a_row_at_which_the_log_odds_are_singular_gets_no_certainty():
    rng = np.random.default_rng(0)
    X = 10 ** rng.uniform(-2, 2, (400, 1))
    y = rng.random(400) < X[:, 0] ** 1.5 / (1 + X[:, 0] ** 1.5)
    found = FormulaClassifier(start="1/(1 + exp(-log(x0)))", generations=1, workers=1, random_state=0).fit(
        X, y
    )
    assert "log(x0)" in found.formula_
    chances = found.predict_proba([[0.0], [-1.0]])
    assert ((chances > 0) & (chances < 1)).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_finds_no_fault_in_the_classifier():
    faulty = {"check_sample_weight_equivalence_on_dense_data": "it gives its two fits different classes"}
    excused = faulty if sklearn.__version__.startswith("1.6.") else None
    checks = check_estimator(FormulaClassifier(generations=1, workers=1), expected_failed_checks=excused)
    statuses = [check["status"] for check in checks]
    assert statuses.count("passed") > 40
