"""Whole searches: what is recovered, and what is not claimed."""

import numpy as np
import pytest

from benchmarks.lsystem import series_of, with_strays
from benchmarks.lsystem_cases import Model, make_case, recovered, size
from benchmarks.lsystem_curves import curve
from benchmarks.lsystem_paper import as_in_the_paper, paper_case
from skerry.client import run
from skerry_shared.errors import InputError
from skerry_shared.models.lsystem.job import LSystemJob
from skerry_shared.models.lsystem.model import LSystem

TWO = LSystem(axiom="f", rules={"f": "f+X-fX", "X": "f-f+X+f"}, depth=6, level=41.23456, step=7.654321)
STEPS = np.arange(600)


def search(data, generations=8, **options):
    return run(LSystemJob(data=data, generations=generations, seed=1, **options), workers=1)


def found_in(result):
    return Model(**result.model.model_dump())


@pytest.mark.parametrize(
    ("tier", "seed"),
    [
        *(
            (tier, 0)
            for tier in ("one", "two", "long", "emitting", "three", "noisy50", "changing", "one_full")
        ),
        ("two_half", 6),
        ("two_full", 4),
    ],
)
def test_a_case_is_recovered(tier, seed):
    truth, values = make_case(tier, seed)
    result = search(np.transpose(values), generations=8 if truth.spread else 24)
    assert recovered(truth, found_in(result), len(values))
    assert result.verdict == ("holds" if truth.spread else "exact")


@pytest.mark.parametrize("name", ["koch-snowflake", "moore", "sierpinski-square"])
def test_a_closed_curve_gets_its_long_axiom(name):
    truth = curve(name, 1000)
    headings = series_of(truth, 4000)
    result = search(headings, generations=16)
    assert result.verdict == "exact"
    assert result.size <= size(truth) + 2
    np.testing.assert_allclose(result.model.sample(len(headings))[:, 0], headings, atol=1e-6)


def test_four_long_rules_are_read_off_the_series():
    truth, values = make_case("four_wide", 2)
    assert recovered(truth, found_in(search(values[0], generations=60)))


def test_a_long_series_is_explained_beyond_the_points_that_are_searched():
    headings = series_of(curve("sierpinski-triangle", 50_000), 50_000)
    result = search(headings, generations=4)
    assert result.verdict == "exact"
    np.testing.assert_allclose(result.model.sample(50_000)[:, 0], headings, atol=1e-6)


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(lambda y: y.round(2), id="two decimals"),
        pytest.param(lambda y: y.round(), id="whole numbers"),
        pytest.param(lambda y: np.array([float(f"{value:.4g}") for value in y]), id="four digits"),
        pytest.param(lambda y: y.astype(np.float32), id="single precision"),
        pytest.param(lambda y: np.where(np.random.default_rng(0).random(600) < 0.3, np.nan, y), id="holes"),
        pytest.param(lambda y: np.where((STEPS < 5) | (abs(STEPS - 300) < 40), np.nan, y), id="gaps"),
    ],
)
def test_rounding_and_missing_points_leave_the_model_exact(saved):
    values = TWO.sample(620)[:, 0]
    result = search(saved(values[:600]))
    assert (result.verdict, result.model.spread, result.model.spread_step) == ("exact", 0, 0)
    assert result.size <= TWO.size
    np.testing.assert_allclose(result.forecast, values[600:], atol=0.2)


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(lambda rng: rng.normal(size=600).cumsum(), id="random walk"),
        pytest.param(lambda rng: rng.choice([-1, 1], 30).cumsum(), id="short walk on a lattice"),
        pytest.param(lambda rng: rng.normal(size=600), id="white noise"),
        pytest.param(lambda rng: rng.normal(size=600).cumsum() + 500 * (STEPS == 99), id="walk with a spike"),
        pytest.param(lambda rng: np.sin(0.17 * STEPS), id="sine"),
        pytest.param(lambda rng: 0.01 * STEPS + rng.normal(size=600), id="noisy trend"),
    ],
)
def test_a_series_without_such_structure_gets_that_verdict_and_no_rules(values):
    data = values(np.random.default_rng(0))
    result = search(data, generations=4)
    assert (result.verdict, result.status, result.model.rules) == ("none", "finished", {"f": "ff"})
    assert result.model.level == pytest.approx(data.mean())


@pytest.mark.parametrize("values", [0 * STEPS + 3, 2 * STEPS, STEPS % 2], ids=["constant", "line", "zigzag"])
def test_a_series_that_merely_repeats_is_called_periodic(values):
    result = search(values, generations=4)
    assert result.verdict == "periodic"
    assert result.error < 1e-9


@pytest.mark.parametrize(("tier", "seed"), [("one", 0), ("two", 0), ("two", 1), ("two", 2)])
def test_strays_are_named_and_leave_the_model_exact(tier, seed):
    truth, (values,) = make_case(tier, seed)
    series, moved = with_strays(values, truth.step, seed)
    result = search(series)
    assert result.verdict == "exact"
    assert recovered(truth, found_in(result))
    assert [stray.point for stray in result.strays] == moved
    np.testing.assert_allclose(
        [stray.expected for stray in result.strays], np.take(values, np.subtract(moved, 1))
    )


@pytest.mark.parametrize("spread", [0, 0.2])
def test_one_wild_value_does_not_hide_the_rule(spread):
    koch = LSystem(axiom="f", rules={"f": "f+f--f+f"}, depth=4, spread=spread)
    values = koch.sample(256, seed=0)[:, 0]
    values[99] = 40
    result = search(values, generations=4, horizon=3)
    assert (result.verdict, [stray.point for stray in result.strays]) == (
        "holds" if spread else "exact",
        [100],
    )
    assert result.model.rules == koch.rules
    np.testing.assert_allclose(result.forecast, [1, 2, 0], atol=0.1)


def test_the_held_out_points_are_not_fitted():
    values = TWO.sample(600)[:, 0]
    values[540:] += 3
    held_out = search(values, generations=4).held_out
    assert (held_out.points, held_out.error) == (60, pytest.approx(3))


@pytest.mark.parametrize("experiment", ["4 symbols", "stochastic"])
def test_the_papers_algorithm_recovers_its_cases(experiment):
    truth, values = paper_case(experiment, 1)
    assert as_in_the_paper(truth, found_in(search(np.transpose(values), generations=40, method="paper")))


def test_equation_4_shrinks_the_spread_that_the_likelihood_gets_right():
    values = LSystem(axiom="f", rules={"f": "f+f-f"}, depth=5, step=4, spread=1).sample(200, 8, seed=0)
    assert search(values).model.spread == pytest.approx(1, abs=0.05)
    biased = search(values, generations=40, method="paper", fitness="equation4").model
    assert biased.step == pytest.approx(4, abs=0.2)
    assert biased.spread < 0.5


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.arange(5.0), "at least 16"),
        (np.full(100, 1e200), "larger unit"),
        ({"t": 0.1 * STEPS, "y": np.sin(STEPS)}, "'t' rises evenly"),
        (np.zeros(1_000_001), "over the limit"),
    ],
)
def test_unusable_data_is_explained(data, message):
    with pytest.raises(InputError, match=message):
        search(data)


def test_a_series_that_starts_after_every_window_fails_gently():
    result = search(np.concatenate([np.full(3000, np.nan), np.sin(STEPS)]), generations=2)
    assert (result.status, result.verdict) == ("finished", "none")
