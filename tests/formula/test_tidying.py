import math

import numpy as np
import pytest

from skerry_agents.problems.formula.data.precision import rounding
from skerry_agents.problems.formula.selection.constant_snapping import plainest


@pytest.mark.parametrize(
    ("measured", "deviation", "plain"),
    [
        (1.002, 0.002, 1.0),
        (-0.33335, 1e-4, -1 / 3),
        (6.2830, 3e-4, 2 * math.pi),
        (0.079578, 1e-6, 1 / (4 * math.pi)),
        (6.67400001e-11, 1e-19, 6.674e-11),
        (1.002, 0.0001, 1.002),  # twenty standard errors from 1
        (0.7316, 0.01, 0.7316),  # too vague for any plain number to be a surprise
    ],
)
def test_a_constant_is_snapped_only_as_far_as_the_fit_allows(measured, deviation, plain):
    assert plainest(measured, deviation)[0] == pytest.approx(plain, rel=1e-15)


def test_few_arbitrary_constants_are_taken_for_plain_ones():
    values = np.random.default_rng(0).uniform(0.2, 20, 500)
    assert np.mean([plainest(value, 1e-5 * value)[1] > 0 for value in values]) < 0.1


@pytest.mark.parametrize(
    ("values", "steps"),
    [([0.125, 13.5, 250.375], [1e-3] * 3), ([0.00123, 45.6, 7890.0], [1e-5, 0.1, 10]), ([3.0, 41.0], [1, 1])],
)
def test_rounding_is_read_as_decimals_or_as_significant_digits(values, steps):
    np.testing.assert_allclose(rounding(np.array(values)) * np.sqrt(12), steps)
