"""From drawings and from headings that wrap, and back to drawings."""

import numpy as np
import pytest

from benchmarks.lsystem import series_of
from benchmarks.lsystem_cases import size
from benchmarks.lsystem_curves import corners_of, curve
from skerry.client import run
from skerry_agents.problems.lsystem.series import period_of
from skerry_shared.errors import InputError
from skerry_shared.models.lsystem.job import LSystemJob
from skerry_shared.models.lsystem.turtle import Strokes, draw, drawing_letters, wrapped

RNG = np.random.default_rng


def search(data, generations=4, **options):
    return run(LSystemJob(data=data, generations=generations, seed=1, **options), workers=1)


def from_corners(corners, **options):
    return search({"east": corners.real, "north": corners.imag}, path="east, north", **options)


def placed(corners, noise=0.0):
    """Scaled by 2.5, turned, moved, and rounded to a hundredth of a step."""
    corners = corners + noise * (RNG(0).normal(size=(len(corners), 2)) @ [1, 1j])
    return 2.5 * (corners * np.exp(0.7j) + 30 - 4j).round(2)


@pytest.mark.parametrize(
    ("name", "angle", "straight", "noise"),
    [
        ("koch", 60, True, 0.02),
        ("levy", 90, True, 0),
        ("cesaro", 85, True, 0),
        ("sierpinski-triangle", 120, False, 0),
    ],
)
def test_a_curve_is_recovered_from_its_corners(name, angle, straight, noise):
    truth = curve(name, 700)
    result = from_corners(placed(corners_of(truth, straight), noise), generations=8)
    assert (result.verdict, result.strays) == ("exact", [])
    assert (result.drawing.angle, result.drawing.step) == (angle, pytest.approx(2.5, rel=1e-3))
    assert result.drawing.error < 2.5 * (0.01 + 2 * noise)
    assert result.size <= size(truth) + 2


def test_a_curve_goes_on_where_it_was_cut_and_its_stray_corners_are_named():
    whole = placed(corners_of(curve("terdragon", 700)))
    given = whole[:600].copy()
    given[[40, 333]] += [1.1 + 0.4j, -9j]
    given[200] = np.nan
    result = from_corners(given)
    assert [stray.point for stray in result.strays] == [41, 334]
    ahead = result.predictions(horizon=100)
    np.testing.assert_allclose(ahead["x"] + 1j * ahead["y"], whole[600:700], atol=0.05)


@pytest.mark.parametrize(
    "steps",
    [np.exp(2j * np.pi * RNG(0).integers(4, size=300) / 4), RNG(0).normal(size=(300, 2)) @ [1, 1j]],
    ids=["on a lattice", "of any length"],
)
def test_a_random_walk_is_no_l_system(steps):
    result = from_corners(steps.cumsum(), generations=2)
    assert (result.verdict, result.status, result.drawing) == ("none", "finished", None)


def test_segments_are_cut_into_strokes_of_their_common_length():
    strokes = Strokes.of(0.3 * np.cumsum([0, *[2, 3j, 0, -2, 5j] * 10]))
    assert strokes.before[:6].tolist() == [0, 2, 5, 5, 7, 12]
    np.testing.assert_allclose(strokes.headings[:12], [0, 0, 90, 90, 90, 180, 180, 90, 90, 90, 90, 90])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "x,x"}, "one column twice"),
        ({"path": "x"}, "too short"),
        ({"path": "x,still"}, "has 9 strokes"),
        ({"path": "x,y", "words": True}, "does not apply"),
    ],
)
def test_a_path_that_cannot_be_used_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        search({"x": np.minimum(np.arange(20), 9), "y": np.arange(20) % 3, "still": np.zeros(20)}, **options)


@pytest.mark.parametrize(
    ("name", "wrap"),
    [
        ("levy", lambda degrees: degrees % 360),
        ("dragon", lambda degrees: 180 - (180 - degrees) % 360),
        ("terdragon", lambda degrees: np.radians((degrees + 10) % 360).round(4)),
    ],
)
def test_headings_that_wrap_are_continued_in_their_own_range(name, wrap):
    headings = wrap(series_of(curve(name, 900), 900))
    result = search(headings[:800], generations=8, horizon=100)
    assert result.verdict == "exact"
    np.testing.assert_allclose(result.forecast, headings[800:], atol=1e-3)


@pytest.mark.parametrize(
    "values",
    [series_of(curve("koch", 64), 64), RNG(0).uniform(0, 360, 500), RNG(0).poisson(1.5, 500).clip(0, 6)],
    ids=["summed headings", "uniform", "counts"],
)
def test_other_values_are_not_taken_to_wrap(values):
    assert period_of(values.astype(float)) == 0


def test_a_guess_that_values_wrap_is_dropped_if_no_model_bears_it_out():
    headings = (90.0 * RNG(0).choice([-1, 1], 300)).cumsum() % 360
    result = search(headings, generations=2)
    assert period_of(headings) == 360
    assert (result.verdict, result.wrap, result.model.level) == ("none", None, pytest.approx(headings.mean()))


def test_half_turns_and_more_wrap_to_the_nearest():
    np.testing.assert_allclose(wrapped(np.array([270.0, -190, 725]), 360), [-90, 170, 5])


def test_the_turtle_returns_from_a_branch_and_lifts_its_pen():
    corners = draw("F[+F]fG|F", 90, drawing_letters("F[+F]fG|F"))
    expected = [0, 1j, -1 + 1j, np.nan, 2j, 3j, 2j]
    np.testing.assert_allclose(corners, expected, atol=1e-12)
