"""Each objective against SciPy's densities, and the kernels' fits against a general optimiser."""

import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy import optimize, stats

from skerry_agents.regression.lowering import lowered
from skerry_agents.regression.recipes import load
from skerry_agents.regression.solvers.likelihood import lowered_objective, observe
from skerry_agents.regression.solvers.optimisers import optimise
from skerry_agents.regression.tape import METHODS, Tape, data_of
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.jit.decorators import lean_kernel
from skerry_shared.regression.objectives import AnyObjective, Normal, objectives_for
from skerry_shared.regression.weights import rows_that_weigh

DECAY, LOGISTIC = "a*exp(b*x)", "1/(1 + exp(-(a + b*x)))"
# By name: the model, its true parameters, and the distribution of a row around it.
CASES = {
    "squared": (DECAY, (40, -1), lambda f, s=0.5, c=0: stats.norm(f, s)),
    "proportional": (DECAY, (40, -1), lambda f, s=0.1, c=0: stats.norm(f, s * abs(f))),
    "growing": ("a*(x - b)^3", (4, 1.2), lambda f, s=0.1, c=2: stats.norm(f, s * np.hypot(c, f))),
    "lognormal": (DECAY, (40, -1), lambda f, s=1.5, c=0: stats.lognorm(s, scale=f)),
    "poisson": (DECAY, (40, -1), lambda f, s=1, c=0: stats.poisson(f)),
    "negative-binomial": (DECAY, (40, -1), lambda f, s=1, c=3: stats.nbinom(c, c / (c + f))),
    "binomial": (LOGISTIC, (-3, 2), lambda f, s=1, c=0: stats.bernoulli(f)),
    "logit": ("a + b*x", (-3, 2), lambda f, s=1, c=0: stats.bernoulli(1 / (1 + np.exp(-f)))),
    "robust": (DECAY, (40, -1), lambda f, s=0.5, c=0: stats.t(2, f, s)),
}
TEXTS = ["abs(y - f)", "(y - f)^4", "max(0.9*(y - f), 0.1*(f - y))", "f - y*log(f)", "log(cosh(y - f))"]


@lean_kernel
def _fit(tape, steps, linear, data, stop):
    load(tape, steps, 2, linear)
    return optimise(tape, data, 200, 1e-13, stop)


def fit(objective, model, x, y, start, w=1.0, unit=1.0, method="levenberg-marquardt"):
    """The kernels' parameters, and the mean cost that their loss stands for."""
    tape, (target, weights) = Tape.blank(), objective.pilot(y, w)
    spread = np.sqrt(np.cov(target / unit, aweights=weights**2, ddof=0))
    data = data_of(target / unit, weights / np.linalg.norm(weights) / spread, [x])
    observe(data, y, w)
    lowered_loss = lowered_objective(objective, y, w, unit)
    lowered_loss.install(tape)
    tape.parameters[:2], tape.method = start, METHODS[method]
    loss = _fit(tape, lowered(parse(model), ["x"], "ab"), int(model[0] == "a"), data, np.zeros(1, np.uint8))
    return tape.parameters[:2].copy(), 0.5 * np.log(loss) + lowered_loss.offset


def curve(model, x, parameters):
    return evaluate(parse(model), {"x": x, "a": parameters[0], "b": parameters[1]}, len(x))


def drawn(name, rows=300, seed=0):
    model, truth, noise = CASES[name]
    x = np.linspace(0, 4, rows)
    y = noise(curve(model, x, truth)).rvs(random_state=seed).astype(float)
    return objectives_for("binomial" if name == "logit" else name, y, logit=name == "logit")[0], x, y


@pytest.mark.parametrize("name", CASES)
def test_costs_are_negative_log_likelihoods_at_the_likeliest_scale(name):
    (objective, x, y), (model, truth, noise) = drawn(name), CASES[name]
    f = curve(model, x, truth)
    objective = objective.fitted(y, f)

    def reference(scale, shape):
        row = noise(f, scale, shape)
        return -(row.logpmf(y) if hasattr(row.dist, "pmf") else row.logpdf(y))

    costs = objective.costs(y, f)
    np.testing.assert_allclose(costs, reference(objective.scale, objective.shape), rtol=1e-9, atol=1e-9)
    for wider, flatter in ((1.01, 1), (0.99, 1), (1, 1.2), (1, 0.8)):
        assert reference(objective.scale * wider, objective.shape * flatter).sum() > costs.sum() - 1e-6
    adapter = TypeAdapter(AnyObjective)
    assert adapter.validate_json(adapter.dump_json(objective)) == objective


@pytest.mark.parametrize("name", CASES)
def test_the_kernels_reach_the_maximum_likelihood(name):
    (objective, x, y), (model, truth, _) = drawn(name), CASES[name]
    objective = objective.fitted(y, curve(model, x, truth))

    def cost(parameters):
        f = curve(model, x, parameters)
        return (objective if objective.known else objective.rescaled(y, f)).costs(y, f).mean()

    found, claimed = fit(objective, model, x, y, (0, 0.8 * truth[1]))
    best = optimize.minimize(cost, truth, method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-13})
    np.testing.assert_allclose(found, best.x, rtol=1e-4)
    assert claimed == pytest.approx(best.fun, abs=0.02 if objective.known else 1e-7)


@pytest.mark.parametrize("text", TEXTS)
def test_the_kernels_minimise_a_loss_given_as_text(text):
    _, x, y = drawn("poisson")
    (objective,) = objectives_for(text, y)

    def total(parameters):
        return evaluate(parse(text), {"y": y, "f": curve(DECAY, x, parameters)}, len(y)).mean()

    found, _ = fit(objective, DECAY, x, y, (0, -0.5))
    best = optimize.minimize(total, found, method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-13})
    assert total(found) == pytest.approx(best.fun, rel=1e-4)


def test_a_loss_need_not_be_least_where_the_prediction_is_the_target():
    logit, x, y = drawn("logit")
    expected, _ = fit(logit, "a + b*x", x, y, (0, 0))
    for text, model in (("log(1 + exp(f)) - y*f", "a + b*x"), ("-y*log(f) - (1 - y)*log(1 - f)", LOGISTIC)):
        found, _ = fit(objectives_for(text, y)[0], model, x, y, (0, 0.1))
        np.testing.assert_allclose(found, expected, rtol=1e-3)


@pytest.mark.parametrize("name", ["squared", "proportional", "growing", "lognormal", "robust"])
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_fit_does_not_depend_on_units(name, unit):
    (objective, x, y), (model, truth, _) = drawn(name), CASES[name]
    plain, cost = fit(objective, model, x, y, truth)
    scaled, scaled_cost = fit(objectives_for(name, y * unit)[0], model, x, y * unit, truth, unit=unit)
    np.testing.assert_allclose(scaled, plain, rtol=1e-5)
    assert scaled_cost - np.log(unit) == pytest.approx(cost, abs=1e-6)


@pytest.mark.parametrize("name", [name for name in CASES if name != "logit"])
def test_the_true_kind_of_error_has_the_shortest_description(name):
    (_, x, y), (model, truth, _) = drawn(name, rows=1000), CASES[name]
    f = curve(model, x, truth)
    fitted = [objective.fitted(y, f) for objective in objectives_for("auto", y)]
    best = min(fitted, key=lambda objective: objective.costs(y, f).sum() + 3.5 * objective.parameters)
    assert best.name == name


@pytest.mark.parametrize("name", [*CASES, "abs(y - f)", "f - y*log(f)"])
def test_standard_errors_and_bands_hold_what_they_claim(name):
    case = {"abs(y - f)": "squared", "f - y*log(f)": "poisson"}.get(name, name)
    model, truth, noise = CASES[case]
    deviations, below, above = [], [], []
    for seed in range(40):
        objective, x, y = drawn(case, 200, seed)
        objective = objective if case == name else objectives_for(name, y)[0]
        found, _ = fit(objective.fitted(y, curve(model, x, truth)), model, x, y, truth)
        f = curve(model, x, found)
        objective = objective.fitted(y, f, spent=2)
        jacobian = np.array([(curve(model, x, found + step) - f) / 1e-7 for step in 1e-7 * np.eye(2)])
        deviations.append(np.sum(((found - truth) @ jacobian * objective.information(y, f)) ** 2) / 2)
        if seed < 10:
            fresh = noise(curve(model, x, truth)).rvs(random_state=1000 + seed)
            below.append(fresh < objective.quantile(0.05, f))
            above.append(fresh > objective.quantile(0.95, f))
    assert 0.6 < np.mean(deviations) < 1.6  # a chi-squared of two degrees of freedom, halved
    least = 0.03 if case == name and not objective.known else 0.002  # whole numbers cannot split a tail
    assert np.mean(below) < 0.08
    assert np.mean(above) < 0.08
    assert np.mean(below) + np.mean(above) > 2 * least


@pytest.mark.parametrize("p", [0.05, 0.5, 0.975])
def test_quantiles_of_counts_are_scipys(p):
    means, chances = np.array([1e-20, 0.3, 4.4, 71, 1e12]), np.array([0, 0.01, 0.2, 0.6, 0.99, 1])
    poisson, wider = objectives_for("poisson", means)
    (binomial,) = objectives_for("binomial", chances)
    np.testing.assert_allclose(poisson.quantile(p, means[:-1]), stats.poisson.ppf(p, means[:-1]))
    assert poisson.quantile(p, means)[-1] == pytest.approx(stats.norm.ppf(p, 1e12, 1e6), rel=1e-9)
    expected = stats.nbinom.ppf(p, wider.shape, wider.shape / (wider.shape + means[1:-1]))
    np.testing.assert_allclose(wider.quantile(p, means[1:-1]), expected)
    for trials in (1, 30):
        expected = stats.binom.ppf(p, trials, chances) / trials
        np.testing.assert_allclose(binomial.quantile(p, chances, trials), expected, atol=1e-15)
    assert np.isnan([one.quantile(p, np.array([np.nan])) for one in (poisson, binomial)]).all()


def test_an_exact_robust_fit_has_finite_information():
    y = np.array([1.0, 2, 3, 4])
    information = objectives_for("robust", y)[0].fitted(y, y).information(y, y)
    assert 1e10 < information.min() <= information.max() < np.inf


def test_weights_count_trials():
    logit, x, y = drawn("logit")
    x = np.round(x)
    levels, places, trials = np.unique(x, return_inverse=True, return_counts=True)
    shares = np.bincount(places, y) / trials
    found, _ = fit(logit, "a + b*x", levels, shares, (0, 0), w=trials.astype(float))
    np.testing.assert_allclose(found, fit(logit, "a + b*x", x, y, (0, 0))[0], rtol=1e-5)
    f = curve("a + b*x", levels, found)
    expected = -stats.binom.logpmf(np.round(shares * trials), trials, 1 / (1 + np.exp(-f)))
    np.testing.assert_allclose(logit.costs(shares, f, trials), expected)


def test_absolute_sigmas_are_not_rescaled():
    y, sigma = np.array([1.0, 5, 2]), np.array([0.1, 0.2, 0.4])
    objective = objectives_for("auto", y, sigma=True)[0].fitted(y, 2.0, sigma**-2)
    assert objective == Normal(known=True)
    np.testing.assert_allclose(objective.information(y, y, sigma**-2), 1 / sigma)


def test_a_robust_fit_is_exact_in_spite_of_wild_rows_at_the_ends():
    x = np.linspace(0, 4, 40)
    y = curve(DECAY, x, (40, -1))
    y[[0, 1, -1]] += 300, 200, -1e6
    found, _ = fit(objectives_for("robust", y)[0], DECAY, x, y, (35, -0.9))
    np.testing.assert_allclose(found, (40, -1), rtol=1e-9)


def test_wild_rows_at_the_start_do_not_bend_a_robust_fit_away_from_a_fair_guess():
    x = np.linspace(0, 4, 40)
    y = curve(DECAY, x, (5, -0.5)) + np.random.default_rng(0).normal(0, 0.05, 40)
    y[:2] = 30, 12
    found, _ = fit(objectives_for("robust", y)[0], DECAY, x, y, (0, -0.9))
    np.testing.assert_allclose(found, (5, -0.5), rtol=0.03)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["squared", "poisson"])
def test_every_optimiser_reaches_the_same_optimum(name, method):
    objective, x, y = drawn(name)
    found, _ = fit(objective, DECAY, x, y, (0, -0.7), method=method)
    np.testing.assert_allclose(found, fit(objective, DECAY, x, y, (40, -1))[0], rtol=1e-4)


@pytest.mark.parametrize(
    ("loss", "complaint"),
    [
        ("poisson", "cannot be negative"),
        ("binomial", "between 0 and 1"),
        ("lognormal", "one sign"),
        ("robst", "did you mean 'robust'"),
        ("abs(y - g)", "no other name"),
        ("y - f", "falls without end"),
        ("log(-1 - (y - f)^2)", "undefined"),
    ],
)
def test_a_loss_that_cannot_serve_is_refused(loss, complaint):
    with pytest.raises(InputError, match=complaint):
        objectives_for(loss, np.array([-1.0, 0, 2, 3]))


@pytest.mark.parametrize(
    ("weights", "complaint"), [(None, "the sigma 0 at data row 3"), ("w", "give only one")]
)
def test_sigmas_must_be_positive_and_come_alone(weights, complaint):
    table = Table({"s": np.array([np.nan, 1, 0]), "w": np.ones(3)})
    with pytest.raises(InputError, match=complaint):
        rows_that_weigh(table, weights, "s")
