"""The model against the reference expander, and its bounds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from benchmarks import lsystem_cases as reference
from skerry_shared.errors import InputError
from skerry_shared.models.lsystem.model import MAX_DEPTH, MAX_GENERATED, MAX_SYMBOLS, LSystem

KOCH = LSystem(axiom="f", rules={"f": "f+f--f+f"}, depth=2, level=10, step=60)
words = st.text("fgXY+-*/[", max_size=6)


@given(
    words.filter(len),
    st.dictionaries(st.sampled_from("fgXY+"), words),
    st.integers(0, 4),
    st.integers(1, 300),
)
def test_points_are_those_of_the_written_word(axiom, rules, depth, count):
    path = LSystem(axiom=axiom, rules=rules, depth=depth).path(count)
    assert list(zip(*path, strict=True)) == reference.counts(axiom, rules, depth, 10**6)[:count]


@given(words.filter(len), st.dictionaries(st.sampled_from("fgXY+"), words), st.integers(0, 4))
def test_the_word_is_the_one_that_rewriting_gives(axiom, rules, depth):
    model, word = (
        LSystem(axiom=axiom, rules=rules, depth=depth),
        "".join(reference.rewrite(axiom, rules, depth)),
    )
    assert model.word() == word
    assert list(model.lengths())[depth] == len(word)


def test_a_branch_returns_to_where_it_started():
    model = LSystem(axiom="f", rules={"f": "f[+*f]-f"}, depth=4)
    up, wide, forks, points = 0, 0, [], []
    for symbol in model.word():
        up, wide = (
            forks.pop() if symbol == "]" else (up + (symbol == "+") - (symbol == "-"), wide + (symbol == "*"))
        )
        forks += [(up, wide)] * (symbol == "[")
        points += [(up, wide)] * (symbol == "f")
    assert list(zip(*model.path(1000), strict=True)) == points


@pytest.mark.parametrize("seed", range(6))
def test_the_continuation_is_the_reference_one(seed):
    truth, _ = reference.make_case("two", seed)
    deeper, path = LSystem(**vars(truth)).deepened(1000, 2000)
    points = reference.continued(truth.axiom, truth.rules, truth.depth, 1000, 1000)
    np.testing.assert_allclose(
        np.transpose(deeper.moments(path)), reference.moments(truth, points), atol=1e-9
    )


def test_an_astronomical_word_is_never_written():
    silent = LSystem(axiom="Xf", rules={"X": "X+" * 400}, depth=MAX_DEPTH)
    assert silent.path(10).points == 1
    assert silent.deepened(1, 10)[1].points == 1
    erased = LSystem(
        axiom="Af", rules={"A": "B" * 200, "B": "C" * 200, "C": "D" * 200, "D": "E" * 200, "E": ""}, depth=5
    )
    assert erased.word() == "f"
    with pytest.raises(InputError, match="over the limit"):
        erased.word(4)
    assert LSystem(axiom="f", rules={"f": "f" * 900}, depth=MAX_DEPTH).path(10).points == 10


@pytest.mark.parametrize(
    "fault",
    [{"depth": MAX_DEPTH + 1}, {"rules": {"f": "f" * MAX_SYMBOLS}}, {"rules": {"ff": "f"}}, {"step": np.nan}],
)
def test_a_model_past_the_limits_is_refused(fault):
    with pytest.raises(ValidationError):
        LSystem(**{**KOCH.model_dump(), **fault})


def test_samples_have_the_models_means_and_spreads():
    model = LSystem(axiom="f", rules={"f": "f+*f-/f"}, depth=2, level=5, step=2, spread=1, spread_step=0.5)
    values = model.sample(9, 20_000, seed=0)
    expected = reference.moments(model, reference.counts(model.axiom, model.rules, model.depth, 9))
    np.testing.assert_allclose(np.transpose([values.mean(axis=1), values.std(axis=1)]), expected, atol=0.05)


def test_sampling_goes_deeper_when_it_must():
    np.testing.assert_array_equal(KOCH.sample(1000), KOCH.grown_to(1000).sample(1000))
    assert (KOCH.grown_to(1024).depth, KOCH.grown_to(1025).depth) == (5, 6)


def test_what_cannot_be_generated_is_explained():
    with pytest.raises(InputError, match="at most"):
        KOCH.sample(MAX_GENERATED, 2)
    with pytest.raises(InputError, match="ends after 48 points"):
        KOCH.model_copy(update={"axiom": "f--f--f"}).sample(49)
    with pytest.raises(InputError, match="lower-case"):
        LSystem(axiom="F", rules={"F": "F+F"}, depth=0).grown_to(10)
