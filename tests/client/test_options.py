import pickle

import pytest

import skerry


@pytest.mark.parametrize(
    ("job", "options", "message"),
    [
        ("FormulaJob", {}, "target must be given"),
        ("FormulaJob", {"targt": "y"}, "a formula job has no option 'targt'; did you mean 'target'?"),
        ("FormulaJob", {"target": "y", "features": "x"}, "features must be a list"),
        ("FitJob", {"target": "y", "model": "a*x", "guess": {"a": "big"}}, "guess.a must be a number"),
        ("ForecastJob", {"horizon": 10**6}, "horizon must be at most 100,000"),
        ("ForecastJob", {"level": [80, 0.9]}, "level must be at least 1"),
        ("LSystemJob", {"generations": 1.5}, "generations must be a whole number"),
        ("DiscoverJob", {"horizon": 1, "time_limit": 0}, "time_limit must be more than 0"),
    ],
)
def test_a_bad_option_of_a_job_is_bad_input_in_plain_words(job, options, message):
    with pytest.raises(skerry.InputError) as refusal:
        getattr(skerry, job)(**options)
    assert str(refusal.value) == message
    assert str(pickle.loads(pickle.dumps(refusal.value))) == message  # as cross-validation's processes do
