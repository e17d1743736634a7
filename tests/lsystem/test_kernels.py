"""Each kernel against a slow and obvious way to the same answer."""

import itertools
from functools import cache

import numpy as np
import pytest

from benchmarks import lsystem_cases as reference
from skerry_agents.problems.lsystem.evolution.tracing import Tracer, trace
from skerry_agents.problems.lsystem.evolution.variation import invent, vary
from skerry_agents.problems.lsystem.genome import AXIOM, are_sound, blanks, decode, encode, words_of
from skerry_agents.problems.lsystem.parikh.candidates import Candidates
from skerry_agents.problems.lsystem.parikh.common_extensions import SHORT_SPAN, longest_common_extensions
from skerry_agents.problems.lsystem.parikh.cursor import Cursor
from skerry_agents.problems.lsystem.parikh.desubstitution import (
    BANDS,
    Equations,
    Reading,
    alphabet_of,
    desubstitute,
)
from skerry_agents.problems.lsystem.parikh.enumeration import enumerate_matrices
from skerry_agents.problems.lsystem.parikh.length_test import Tiler
from skerry_agents.problems.lsystem.parikh.ordering import Ordering
from skerry_agents.problems.lsystem.parikh.priors import Family, ranking_of
from skerry_agents.problems.lsystem.parikh.tilings import Tiling, next_tiling, start_tiling
from skerry_agents.problems.lsystem.parikh.unsigned_rules import Budget, find_unsigned_rules
from skerry_agents.problems.lsystem.parikh.windows import Choice, Windows
from skerry_agents.problems.lsystem.scoring.fitness import (
    Numbers,
    equation4_cost,
    likeliest_numbers,
    likelihood_cost,
)
from skerry_agents.problems.lsystem.series import Series
from skerry_agents.problems.lsystem.signs.solver import SignSolver, Target
from skerry_shared.jit.decorators import compiler
from skerry_shared.models.lsystem.model import LSystem

TWO = LSystem(axiom="f", rules={"f": "f+X-fX", "X": "f-f+X+f"}, depth=5)


def series_of(values):
    return Series(np.atleast_2d(np.transpose(values)))


def window_on(values):
    return Windows(series_of(values))[Choice(1, 1)]


def cursor_at(rank=0, work=10**9, number=0, among=1):
    cursor = Cursor.blank()
    cursor.rank, cursor.work_limit, cursor.number, cursor.among = rank, work, number, among
    return cursor


@pytest.mark.parametrize("period", [0, 3])
def test_common_extensions_are_the_runs_of_equal_moves(period):
    values = TWO.path(120).ups
    extensions = longest_common_extensions(values, np.full(120, 1e-12), SHORT_SPAN, period)
    for earlier, later in itertools.combinations(range(120), 2):
        gaps = (values[later:] - values[earlier:][: 120 - later]) % (period or 1000)
        assert extensions[earlier, later] == next(iter(np.flatnonzero(gaps != gaps[0])), 120)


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


def enumerated(family, extensions, end=None, **share):
    """The matrices that pass, by their rank. The work is cut into many slices."""
    ranking, cursor, tiler, kept = ranking_of(family), cursor_at(**share), Tiler.blank(), {}
    while cursor.rank < (end or ranking.size):
        candidates, cursor.work_limit = Candidates.blank(), cursor.work + 50_000
        enumerate_matrices(ranking, 1, cursor, tiler, extensions, candidates)
        matrices = candidates.matrices[: candidates.count, : family.letters, : family.letters]
        kept |= dict(zip(candidates.ranks.tolist(), matrices, strict=False))
    return {rank: tuple(matrix.flat) for rank, matrix in kept.items() if rank < (end or ranking.size)}


ANYTHING_TILES = np.full((40, 40), 40, np.int16)


def test_enumeration_keeps_just_the_matrices_that_tile_and_each_once():
    window = window_on(TWO.path(200).ups)
    kept = list(enumerated(Family(2, (3,)), window.extensions).values())
    small = [counts for counts in itertools.product(range(5), repeat=4) if counts[1] or counts[2]]
    expected = {counts for counts in small if survives(window.target.values, np.reshape(counts, (2, 2)))}
    assert (2, 2, 3, 1) in expected
    assert set(kept) & set(small) == expected
    assert len(set(kept)) == len(kept)


def test_enumeration_leaves_out_no_matrix_but_for_the_names_of_its_letters():
    kept = set(enumerated(Family(3, (1,)), ANYTHING_TILES, end=40_000).values())
    small = [np.reshape(counts, (3, 3)) for counts in itertools.product(range(2), repeat=9)]
    growing = [matrix for matrix in small if np.linalg.matrix_power(matrix, 4).min() > 0]
    names = [{tuple(matrix.flat), tuple(matrix[[0, 2, 1]][:, [0, 2, 1]].flat)} for matrix in growing]
    assert all(both & kept for both in names)
    assert sum(len(both & kept) for both in names) < 1.3 * len(names)


def test_a_mirrored_family_swaps_the_last_two_letters():
    kept = enumerated(Family(3, (8,), ruleless=True, mirrored=True), ANYTHING_TILES, end=500)
    ruleless, left, right = np.reshape(list(kept.values()), (-1, 3, 3)).transpose(1, 0, 2)
    assert (ruleless == [1, 0, 0]).all()
    assert (left == right[:, [0, 2, 1]]).all()
    assert (left != right).any()


def test_archipelagos_divide_the_matrices_evenly_and_a_newcomer_only_takes_some_over():
    def shares(among):
        family = Family(3, (4,))
        return [
            enumerated(family, ANYTHING_TILES, 20_000, number=n, among=among).keys() for n in range(among)
        ]

    (whole,), four, five = shares(1), shares(4), shares(5)
    assert sorted(itertools.chain(*five)) == sorted(itertools.chain(*four)) == sorted(whole)
    assert max(map(len, five)) < 1.1 * len(whole) / 5
    assert all(later < earlier for later, earlier in zip(five, four, strict=False))


@compiler(cache=False)
def all_tilings(tiling, extensions, longest, found):
    tiling.shortest[:], tiling.longest[:] = 2, longest
    start_tiling(tiling, len(extensions), 3)
    while next_tiling(tiling, extensions, 10**9):
        if tiling.blocks == 3:
            found[tiling.lengths[0], tiling.lengths[1], tiling.lengths[2]] = True


def test_backtracking_finds_every_set_of_lengths_that_tiles():
    values, longest = TWO.path(90).ups, 11
    extensions = longest_common_extensions(values, np.full(90, 1e-12), SHORT_SPAN, 0)
    found, expected = np.zeros((longest + 1,) * 3, bool), set()
    all_tilings(Tiling.blank(), extensions, longest, found)

    @cache
    def lay(start, blocks):
        if start >= len(values) and len(blocks) == 3:
            expected.add(tuple(len(block) + 1 for block in blocks))
        for length in range(2, longest + 1) if start < len(values) else ():
            moves = tuple(np.diff(values[start : start + length]))
            if any(len(block) + 1 == length and block[: len(moves)] == moves for block in blocks):
                lay(start + length, blocks)
            if len(blocks) < 3 and start + length <= len(values):
                lay(start + length, (*blocks, moves))

    lay(0, ())
    assert set(map(tuple, np.argwhere(found))) == expected != set()


@pytest.mark.parametrize(("seed", "level"), [(1, 2), (2, 2), (7, 2), (4, 3), (9, 3)])
def test_desubstitution_reads_the_true_matrix_off_the_series(seed, level):
    truth, (values,) = reference.make_case("four_wide", seed)
    matrix = np.array([[truth.rules[head].count(letter) for letter in "fXYZ"] for head in "fXYZ"])
    lengths = np.linalg.matrix_power(matrix, level)[:, 0]
    blocks = dict.fromkeys(filter(str.isalpha, reference.rewrite("f", truth.rules, truth.depth - level)))
    box = np.searchsorted(BANDS, [lengths["fXYZ".index(letter)] for letter in blocks], "right") - 1
    reading, stop = Reading(4, 1, 2, 12, 2.0, 10**6), np.zeros(1, np.uint8)
    (rank,) = np.flatnonzero((alphabet_of(reading).boxes == box).all(axis=1))
    candidates, rooms = Candidates.blank(), (Tiling.blank(), Tiling.blank(), Equations.blank(), Tiler.blank())
    extensions = window_on(values).extensions
    desubstitute(reading, alphabet_of(reading), cursor_at(rank, work=1), stop, *rooms, extensions, candidates)
    orders = [[0, *others] for others in itertools.permutations([1, 2, 3])]
    renamed = {matrix[order][:, order].tobytes() for order in orders}
    assert renamed & {found[:4, :4].tobytes() for found in candidates.matrices[: candidates.count]}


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


def test_ordering_finds_all_unsigned_rules_that_fit():
    window = window_on(TWO.path(200).ups)
    values, regression = window.target.values, SignSolver().aimed_at(window.target)
    budget, ordering, candidates, found = Budget.blank(), Ordering.blank(), Candidates.blank(), blanks(256)
    ordering.ample = len(values)
    budget.longest_axiom, budget.cost_limit, budget.variance_limits[:] = 1, np.inf, window.limits
    budget.work = budget.matrix_work = 10**9
    candidates.letters[0], candidates.emitting[0], candidates.matrices[0, :2, :2] = 2, 1, [[2, 2], [3, 1]]
    candidates.count = 1
    find_unsigned_rules(
        candidates, values, window.extensions, budget, ordering, regression, found, np.empty(256)
    )
    orders = [set(map("".join, itertools.permutations(word))) for word in ("ffXX", "fffX")]
    expected = {
        (f, x, root)
        for f, x, root in itertools.product(*orders, "fX")
        if fits_with_some_signs({"f": f, "X": x}, root, 5, values)
    }
    assert ("fXfX", "ffXf", "f") in expected
    assert {tuple(words_of(rules)) for rules in found[: budget.found]} == expected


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
    (signed,) = SignSolver().resigned(model, Target.means(series, 1000, series.noise_free))
    assert signed.size <= model.size
    assert abs(np.corrcoef(np.diff(signed.path(1000).ups), np.diff(model.path(1000).ups))[0, 1]) > 1 - 1e-12


def founders(count=200):
    genomes = blanks(count)
    invent(genomes, True, 0)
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
