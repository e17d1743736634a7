"""From words: the parser, the kernels, and whole searches."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.lsystem_cases import size
from benchmarks.lsystem_words import with_wrong_symbols, word_case
from skerry.client import run
from skerry_agents.problems.lsystem.words.derivation import Derivation
from skerry_agents.problems.lsystem.words.pattern_matching import (
    MATCHES,
    UNKNOWN,
    Matcher,
    match_pattern,
    support,
)
from skerry_agents.problems.lsystem.words.suffix_automaton import NOWHERE, ROOT, suffix_automaton
from skerry_shared.errors import InputError
from skerry_shared.models.lsystem.job import LSystemJob
from skerry_shared.models.lsystem.model import LSystem
from skerry_shared.models.lsystem.words import MAX_ALPHABET, MAX_TEXT, parse_words, table_of, words_in

PLANT = LSystem(axiom="X", rules={"X": "F[-X]+[X+F]X", "F": "FF"}, depth=4)


def search(*words, generations=12):
    return run(LSystemJob(data=words, words=True, generations=generations, seed=1), workers=1)


def codes(text):
    return np.array([ord(symbol) - ord("a") for symbol in text], np.uint8)


@given(st.text(st.characters(exclude_categories=()) | st.sampled_from("F+[] \t\r\n")))
def test_any_text_is_refused_in_a_line_or_keeps_its_symbols(text):
    try:
        words = parse_words(text, "the text")
    except InputError as error:
        refusal = str(error)
    else:
        refusal = ""
        assert "".join("".join(words).split()) == "".join(text.split())
        assert all(word and word == word.strip() for word in words)
        assert words_in(table_of(words, "the text")) == words
    assert refusal.isprintable()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n\n", "holds no word"),
        ("F+F\n" * 66, "each word on one line"),
        ("F\x00F", "control character"),
        ("".join(map(chr, range(0x4E00, 0x4E01 + MAX_ALPHABET))), "different symbols"),
        ("F" * (MAX_TEXT + 1), "over the limit"),
    ],
    ids=["empty", "wrapped", "binary", "prose", "long"],
)
def test_what_is_no_word_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse_words(text, "the text")


@given(st.text("abc", min_size=1, max_size=30))
def test_the_automaton_accepts_just_the_factors(word):
    automaton = suffix_automaton(codes(word), 3)
    for factor in itertools.chain.from_iterable(itertools.product("abc", repeat=n) for n in range(1, 6)):
        state = ROOT
        for code in codes(factor):
            state = automaton[state, code] if state != NOWHERE else state
        assert (state != NOWHERE) == ("".join(factor) in word)


def test_pattern_matching_finds_the_sides_that_trying_them_all_does():
    rules = {"a": "abcb", "b": "ca"}
    word, pattern = LSystem(axiom="a", rules=rules, depth=6).word(), "abcbcacca"
    automaton, matcher = suffix_automaton(codes(word), 3), Matcher.blank()
    matcher.longest, matcher.lengths[MATCHES, :3], matcher.sides[MATCHES, 2, 0] = 5, (UNKNOWN, UNKNOWN, 1), 2
    match_pattern(codes(pattern), automaton, 10**6, matcher)
    best = matcher.scores.argmax()
    found = {
        head: "".join("abc"[c] for c in matcher.sides[best, n, : matcher.lengths[best, n]])
        for n, head in enumerate("ab")
    }

    sides = {word[start : start + length] for start in range(len(word)) for length in range(1, 6)}
    fitting = [(a, b) for a in sides for b in sides if pattern.translate({ord("a"): a, ord("b"): b}) in word]
    assert tuple(found.values()) == max(fitting, key=lambda pair: len("".join(pair))) == ("abcb", "ca")
    grams = np.array([codes("abcb"), codes("aaaa"), codes("cccc")])
    assert support(grams, np.array([0.5, 0.3, 0.2]), automaton, matcher, best) == (0.5, 0.5, 0)


def test_the_axiom_is_the_shortest_at_any_depth():
    island = LSystem(axiom="F-F-F", rules={"F": "F+F-FF"}, depth=3)
    assert Derivation([island.word()]).shortest_model(island.rules) == island
    assert Derivation([island.word() + "F" * 200]).shortest_model(island.rules) is None


def test_a_long_axiom_is_found_though_its_blocks_begin_with_many_symbols_that_have_no_rule():
    model = LSystem(axiom="X+" * 22 + "X", rules={"X": "F-" * 40 + "X[X]"}, depth=3)
    assert Derivation([model.word()]).shortest_model(model.rules) == model


def test_a_longer_axiom_beats_one_that_needs_a_stray():
    model = LSystem(axiom="X-", rules={"B": "Xf", "X": "B[X]+X"}, depth=6)
    assert Derivation([model.word()]).shortest_model(model.rules) == model


@pytest.mark.parametrize(
    ("rules", "seed"), [(1, 5), (2, 2), (2, 5000), (2, 5003), (4, 7), (6, 0), (6, 2), (8, 0), (8, 2)]
)
def test_a_bracketed_system_is_recovered_from_one_word(rules, seed):
    truth, word = word_case(rules, seed)
    result = search(word)
    assert (result.verdict, result.model.word(), result.strays) == ("exact", word, [])
    assert result.size <= size(truth)


@pytest.mark.parametrize(
    "model",
    [
        LSystem(axiom="FX", rules={"F": "", "X": "-FX+FY-", "Y": "+FX-FYY"}, depth=6),
        LSystem(axiom="F", rules={"F": "F-fF+f", "f": "fff"}, depth=4),
        LSystem(axiom="0", rules={"0": "01", "1": "10"}, depth=9),
        LSystem(axiom="α", rules={"α": "α 木β", "β": "α'β\\"}, depth=6),
        LSystem(axiom="F", rules={"F": "F+F", "+": "-F", "-": "+"}, depth=7),
    ],
    ids=["erasing", "both cases", "digits", "any symbols", "signs with rules"],
)
def test_any_symbol_may_have_any_rule(model):
    result = search(model.word(), generations=20)
    assert result.model.word() == model.word()
    assert result.size <= model.size


def test_successive_words_pin_down_rules_that_one_word_is_too_short_for():
    result = search(*(PLANT.word(depth) for depth in range(3)))
    assert (result.verdict, result.model) == ("exact", PLANT.model_copy(update={"depth": 2}))
    assert result.predictions(horizon=2)["word"].tolist() == [PLANT.word(3), PLANT.word(4)]


@pytest.mark.parametrize("given", [700, 1023])
def test_the_start_of_a_word_is_enough_and_is_completed(given):
    word = "".join("ab"[number.bit_count() % 2] for number in range(1024))  # Thue and Morse's
    result = search(word[:given])
    assert (result.verdict, result.size, result.strays) == ("exact", 5, [])
    assert result.predictions(horizon=1)["word"].tolist() == [word]


def test_a_whole_word_is_preferred_to_the_start_of_one_with_a_shorter_axiom():
    model = LSystem(axiom="F+F+F", rules={"F": "F+F+F-F"}, depth=4)
    assert Derivation([model.word()]).shortest_model(model.rules) == model


def test_a_word_that_repeats_a_stretch_is_not_taken_for_the_start_of_another():
    assert Derivation(["F+" * 255 + "F"]).shortest_model({"F": "F+F+", "+": ""}) is None


def test_wrong_symbols_are_named():
    word = PLANT.word(5)
    spoilt = with_wrong_symbols(word, 0.01, 0)
    result = search(spoilt)
    assert (result.verdict, result.model.word()) == ("exact", word)
    wrong = [(place + 1, a, b) for place, (a, b) in enumerate(zip(spoilt, word, strict=True)) if a != b]
    assert [(stray.point, stray.value, stray.expected) for stray in result.strays] == wrong != []


def stochastic(rng):
    word = "F"
    for _ in range(4):
        word = "".join(rng.choice(["F[+F]F", "F[-F]F", "F[+F][-F]F"]) if s == "F" else s for s in word)
    return [word]


@pytest.mark.parametrize(
    "words",
    [
        pytest.param(lambda rng: ["".join(rng.choices("F+-[]X", k=800))], id="random"),
        pytest.param(lambda rng: ["".join(rng.choices("ab", k=40))], id="short"),
        pytest.param(stochastic, id="stochastic"),
        pytest.param(lambda rng: [PLANT.word(3), PLANT.word(2)], id="in the wrong order"),
    ],
)
def test_text_without_such_structure_gets_that_verdict(words):
    result = search(*words(random.Random(0)), generations=4)
    assert (result.verdict, result.status, result.model.rules) == ("none", "finished", {})
    with pytest.raises(InputError, match="no L-system was found"):
        result.predictions(horizon=1)


def test_a_word_that_merely_repeats_is_called_periodic():
    assert search("F+" * 512).verdict == "periodic"
