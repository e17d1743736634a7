"""Each kernel against a slow and obvious way to the same answer."""

import itertools
from functools import cache

import numpy as np
import pytest

from benchmarks import lsystem_cases as reference
from skerry_agents.problems.lsystem.census.drawing import Harvest, draw
from skerry_agents.problems.lsystem.census.echoes import SHORT_SPAN, Tiler, find_echoes
from skerry_agents.problems.lsystem.census.lenses import Lenses
from skerry_agents.problems.lsystem.census.ordering import Plan
from skerry_agents.problems.lsystem.census.pools import Draft
from skerry_agents.problems.lsystem.census.skeletons import Quest, find_skeletons
from skerry_agents.problems.lsystem.census.sweeps import Sweep
from skerry_agents.problems.lsystem.evolution.tracing import Tracer, trace
from skerry_agents.problems.lsystem.evolution.variation import found, vary
from skerry_agents.problems.lsystem.fitness import Numbers, equation4_cost, likeliest_numbers, likelihood_cost
from skerry_agents.problems.lsystem.genome import AXIOM, are_sound, blanks, decode, encode, words_of
from skerry_agents.problems.lsystem.series import Series
from skerry_agents.problems.lsystem.signs import Signer, Target
from skerry_shared.data.table import Table
from skerry_shared.models.lsystem.model import LSystem

RUNNING = np.zeros(1, np.uint8)
TWO = LSystem(axiom="f", rules={"f": "f+X-fX", "X": "f-f+X+f"}, depth=5)


def series_of(values):
    return Series(Table({str(n): column for n, column in enumerate(np.atleast_2d(values.T).copy())}))


def test_echoes_are_the_runs_of_equal_moves():
    values = TWO.path(120).ups
    echoes = find_echoes(values, np.full(120, 1e-12), SHORT_SPAN, RUNNING)
    for earlier, later in itertools.combinations(range(120), 2):
        gaps = values[later:] - values[earlier:][: 120 - later]
        assert echoes[earlier, later] == next(iter(np.flatnonzero(gaps != gaps[0])), 120)


def tiles(values, lengths):
    @cache
    def rest_tiles(start, shapes):
        if start >= len(values):
            return True
        for letter, length in enumerate(lengths):
            moves = tuple(np.diff(values[start : start + length]))
            if length and (shapes[letter] is None or shapes[letter][: len(moves)] == moves):
                known = (*shapes[:letter], shapes[letter] or moves, *shapes[letter + 1 :])
                if rest_tiles(start + length, known):
                    return True
        return False

    return rest_tiles(0, (None,) * len(lengths))


def survives(values, counts):
    lengths = np.array([1, 0])
    for _ in range(32):
        lengths = counts @ lengths
        if 2 * lengths.max() > len(values):
            return 1 not in lengths
        if 1 not in lengths and not tiles(values, lengths.tolist()):
            return False
    return False


def test_drawing_keeps_just_the_censuses_that_tile():
    lens = Lenses(series_of(TWO.path(200).ups)).for_epoch(0, RUNNING)
    sweep, draft, harvest = Sweep(2, 3), Draft.blank(), Harvest(blanks(5000), blanks(4), np.zeros(4))
    parents, budgets = sweep.newcomers(400_000)
    draft.salt = 1
    for seed in range(8):
        draw(parents[:1], budgets[:1], sweep.prior, lens.window.sieve, draft, Tiler.blank(), seed, harvest)
    kept = {
        tuple(word.count(letter) for word in words_of(census)[:2] for letter in "fX")
        for census in harvest.censuses[: draft.kept]
    }
    small = [counts for counts in itertools.product(range(4), repeat=4) if counts[1] or counts[2]]
    expected = {counts for counts in small if survives(lens.target.values, np.reshape(counts, (2, 2)))}
    assert (2, 2, 3, 1) in expected
    assert kept & set(small) == expected


def fits_with_some_signs(rules, root, depth, values):
    """Least squares on the path that each single sign would give."""
    if len(reference.counts(root, rules, depth, len(values))) < len(values):
        return False
    signed = (
        {**rules, head: word[:gap] + "+" + word[gap:]}
        for head, word in rules.items()
        for gap in range(len(word) + 1)
    )
    design = np.diff([[up for up, _ in reference.counts(root, one, depth, len(values))] for one in signed]).T
    return np.allclose(design @ np.linalg.lstsq(design, np.diff(values))[0], np.diff(values))


def test_ordering_finds_every_skeleton_that_fits():
    lens = Lenses(series_of(TWO.path(200).ups)).for_epoch(0, RUNNING)
    quest, plan, skeletons = Quest.blank(), Plan.blank(), blanks(256)
    plan.ample = len(lens.target.values)
    quest.salt, quest.longest_axiom, quest.cost_limit = 1, 1, np.inf
    quest.work_limit = quest.census_work = 10**9
    census = encode(LSystem(axiom="f", rules={"f": "ffXX", "X": "fffX"}, depth=0))
    regression = Signer().aimed_at(lens.target)
    find_skeletons(census, lens.window, quest, plan, regression, skeletons, np.empty(256))
    orders = [set(map("".join, itertools.permutations(word))) for word in ("ffXX", "fffX")]
    expected = {
        (f, x, root)
        for f, x, root in itertools.product(*orders, "fX")
        if fits_with_some_signs({"f": f, "X": x}, root, 5, lens.target.values)
    }
    assert ("fXfX", "ffXf", "f") in expected
    assert {tuple(words_of(skeleton)) for skeleton in skeletons[: quest.found]} == expected


@pytest.mark.parametrize(
    ("tier", "seed"),
    [
        ("three", 1),
        ("three", 18),
        ("four", 2),
        ("two_half", 10),
        ("two_full", 4),
        ("two_full", 25),
        ("one_full", 6),
    ],
)
def test_the_true_letters_get_signs_as_few_and_as_right_as_the_true_ones(tier, seed):
    truth, values = reference.make_case(tier, seed)
    series, model = series_of(np.transpose(values)), LSystem(**vars(truth))
    (signed,) = Signer().resigned(model, Target.means(series, 1000, series.sharp))
    assert signed.size <= model.size
    assert abs(np.corrcoef(np.diff(signed.path(1000).ups), np.diff(model.path(1000).ups))[0, 1]) > 1 - 1e-12


def founders(count=200):
    genomes = blanks(count)
    found(genomes, True, 0)
    return genomes


def test_tracing_agrees_with_the_model():
    genomes, (ups, wides), sizes = founders(), np.zeros((2, 200, 50)), np.zeros(200, np.int64)
    trace(genomes, 300, Tracer.blank(), ups, wides, sizes)
    assert np.count_nonzero(genomes["depth"]) > 100
    for row in np.flatnonzero(genomes["depth"]):
        model = decode(genomes[row])
        assert model.depth == model.least_depth(300)
        assert sizes[row] >= model.size  # which leaves out the rules that are never reached
        np.testing.assert_array_equal(model.path(50), (ups[row], wides[row]))


def test_one_strategy_keeps_the_sizes_of_rules_and_the_other_changes_them():
    parent = encode(TWO)
    kept, resized = np.repeat(parent, 500), np.repeat(parent, 500)
    vary(kept, parent, 0.0, 1.0, False, 0)
    vary(resized, parent, 1.0, 1.0, False, 0)
    assert (kept["lengths"] == parent["lengths"]).all()
    assert (kept["words"] != parent["words"]).any(axis=(1, 2)).mean() > 0.5
    assert set(resized["letters"]) >= {1, 2, 3}
    assert {5, 6, 7} <= set(resized["lengths"][:, 0])


def test_crossover_prefers_the_dissimilar_mate():
    mates = np.concatenate([encode(TWO), encode(LSystem(axiom="f", rules={"f": "--ff--ff"}, depth=1))])
    mates["level"] = 1, 2
    children = np.repeat(encode(TWO), 4000)
    vary(children, mates, 0.0, 0.0, False, 0)
    assert np.sum(children["level"] == 2) > 4 * np.sum(children["level"] == 1) > 0


def test_genomes_stay_sound_however_long_they_vary():
    genomes = founders()
    genomes["depth"] = 1
    for seed in range(300):
        vary(genomes, genomes[::-1].copy(), 0.8, 1.0, True, seed)
    assert are_sound(genomes).all()
    genomes["words"][0, AXIOM, 0], genomes["lengths"][1, 0], genomes["letters"][2] = 9, 200, 6
    assert not are_sound(genomes)[:3].any()


def test_the_fitnesses_are_the_likelihood_and_equation_4():
    model = LSystem(axiom="f", rules={"f": "f+*f-/f"}, depth=4, level=5, step=2, spread=1, spread_step=0.5)
    values, path, rng = model.sample(81, 40, seed=0), model.path(81), np.random.default_rng(1)
    values[rng.random(values.shape) < 0.1] = np.nan
    series, draws = series_of(values), rng.standard_normal((7, 81))
    numbers, (means, spreads) = Numbers(*np.array([[5], [2], [1], [0.5]])), model.moments(path)

    surprise = np.nanmean(np.log(spreads) + ((values.T - means) / spreads) ** 2 / 2) - 0.5
    nearest = [min(np.nanmean((means + spreads * draw - given) ** 2) for given in values.T) for draw in draws]
    assert likelihood_cost(series, path, numbers) == pytest.approx(surprise)
    assert equation4_cost(series, path, numbers, draws) == pytest.approx(np.log(np.mean(nearest)) / 2)

    best = np.array(likeliest_numbers(series, path))
    for shift in 0.01 * np.concatenate([np.eye(4), -np.eye(4)])[:, :, None]:
        assert likelihood_cost(series, path, Numbers(*(best + shift))) > likelihood_cost(
            series, path, Numbers(*best)
        )
