import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from skerry import FormulaRegressor, InputError, ModelFitter

REPEATABLE = {"workers": 1, "random_state": 0}
X = np.random.default_rng(0).integers(1, 50, (60, 2))
Y = 3 * X[:, 0] * X[:, 1]


def regressors(first="x0", second="x1"):
    return [
        FormulaRegressor(generations=4, **REPEATABLE),
        ModelFitter(f"a * '{first}' * '{second}'^b", generations=4, **REPEATABLE),
    ]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        ModelFitter(generations=1, workers=1),
        ModelFitter("a*exp(k*x0)", generations=2, workers=1),
        FormulaRegressor(generations=1, workers=1),
    ],
    ids=["linear", "nonlinear", "formula"],
)
def test_scikit_learn_finds_no_fault(estimator):
    statuses = [check["status"] for check in check_estimator(estimator)]
    assert statuses.count("passed") > 40


@pytest.mark.parametrize("estimator", regressors(), ids=type)
def test_integer_and_read_only_arrays_are_left_alone(estimator):
    inputs, target, weights = X.astype(float), Y.copy(), np.arange(len(Y))
    for array in (inputs, target, weights):
        array.flags.writeable = False
    restored = pickle.loads(pickle.dumps(estimator.fit(inputs, target, weights)))
    np.testing.assert_allclose(restored.predict(X + 50), 3 * (X + 50).prod(axis=1))
    assert restored.result_.formula == estimator.formula_


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
@pytest.mark.parametrize("names", [("y", "sample_weight"), ("lambda", "pi"), ("E", "<b>масса</b> (%) $")])
def test_columns_may_have_any_name(library, names):
    frame = library.DataFrame(dict(zip(names, X.T, strict=True)))
    for estimator in regressors(*names):
        estimator.fit(frame, library.Series(Y), sample_weight=1 + np.arange(len(Y)))
        np.testing.assert_allclose(estimator.predict(frame), Y)
        point = dict(zip(map(sympy.Symbol, names), (2, 7), strict=True))
        assert float(estimator.sympy().subs(point)) == pytest.approx(42)
        page = estimator._repr_mimebundle_()["text/html"]
        assert "<table>" in page
        assert "<b>масса" not in page


@pytest.mark.parametrize("estimator", regressors(), ids=type)
def test_pipelines_and_cross_validation(estimator):
    pipeline = make_pipeline(StandardScaler(with_mean=False), estimator)
    assert cross_val_score(pipeline, X, Y, cv=3).min() > 0.999999


def test_a_single_input_is_x_and_x0_is_then_a_parameter():
    x = np.linspace(0, 5, 20)
    for inputs in (x, list(x), x[:, None], pd.Series(x), pl.Series("x", x)):
        curve = ModelFitter("a*(x - x0)^2", generations=2, **REPEATABLE).fit(inputs, 2 * (x - 1) ** 2)
        assert curve.parameters_ == pytest.approx({"a": 2, "x0": 1})
        np.testing.assert_allclose(curve.predict(inputs), 2 * (x - 1) ** 2, atol=1e-9)


def test_any_member_of_the_front_can_be_used():
    law = FormulaRegressor(generations=8, **REPEATABLE).fit(X, Y + 500)
    assert law.sympy() == sympy.sympify("3*x0*x1 + 500")
    simplest = law.predict(X, index=0)
    assert np.sqrt(np.mean((simplest - Y - 500) ** 2)) == pytest.approx(law.front_[0]["error"])
    assert law.sympy(0) != law.sympy()
    assert law.latex(0) != law.latex()


def test_a_failed_fit_leaves_no_stale_model():
    curve = ModelFitter("a*x0", generations=1, **REPEATABLE).fit(X, Y)
    with pytest.raises(InputError, match="no column"):
        curve.set_params(model="a*t").fit(X, Y)
    with pytest.raises(NotFittedError):
        curve.predict(X)
