import numpy as np
import pytest
from scipy.signal import lfilter

from skerry_shared.series.change_points import find_steps

WITHOUT_STEPS = {
    "noise": lambda noise: noise,
    "heavy tails": lambda noise: noise**3,
    "counts": lambda noise: np.floor(np.abs(noise)),
    "walk": np.cumsum,
    "walk with jumps": lambda noise: np.cumsum(noise**3),
    "memory": lambda noise: lfilter([1], [1, -0.6], noise),
    "trend": lambda noise: noise + np.linspace(0, 6, len(noise)),
    "growth": lambda noise: noise + 8 * np.linspace(0, 1, len(noise)) ** 2,
    "slow wave": lambda noise: 0.3 * noise + np.sin(np.linspace(0, 14, len(noise))),
    "season": lambda noise: noise + 3 * np.sin(np.arange(len(noise)) * np.pi / 6),
}


@pytest.mark.parametrize("rows", [60, 400])
@pytest.mark.parametrize("kind", WITHOUT_STEPS)
def test_other_processes_are_rarely_cut_into_steps(kind, rows):
    rng = np.random.default_rng(0)
    assert sum(bool(find_steps(WITHOUT_STEPS[kind](rng.normal(size=rows)))) for _ in range(50)) <= 4


@pytest.mark.parametrize("unit", [1e-200, 1, 1e90])
def test_steps_are_found_past_gaps_and_spikes_at_any_scale(unit):
    series = np.repeat([5.0, 9, 3], [70, 40, 90]) + np.random.default_rng(0).normal(size=200)
    series[[10, 11, 150]], series[30] = np.nan, 100
    steps = find_steps(unit * series)
    assert [step.row for step in steps] == [70, 110]
    assert [steps[0].before / unit, *(step.after / unit for step in steps)] == pytest.approx(
        [5, 9, 3], abs=0.5
    )


def test_a_step_of_two_deviations_is_nearly_always_found():
    rng = np.random.default_rng(0)
    found = [find_steps(np.repeat([2.0, 0], [30, 70]) + rng.normal(size=100)) for _ in range(100)]
    assert sum(len(steps) == 1 and abs(steps[0].row - 30) <= 3 for steps in found) >= 85


def test_a_clean_step_is_one_and_a_constant_has_none():
    assert find_steps(np.repeat([1.0, 2.0], 20)) == [(20, 1.0, 2.0)]
    assert find_steps(np.ones(50)) == []
