"""Cutting a formula open, and the smaller search that this leaves."""

import numpy as np
import pytest

from skerry_agents.problems.contract import IslandContext
from skerry_agents.problems.formula.evaluation.evaluator import genomes_of
from skerry_agents.problems.formula.genome.encoding import encode, terms_of, well_formed
from skerry_agents.problems.formula.islands.semantic_backpropagation import genes_of, split_off_subtree
from skerry_agents.problems.formula.islands.subproblem import subproblem_for
from skerry_agents.regression.tape import FIRST_INPUT, TARGET
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.expression.grammar import parse
from tests.formula.test_kernels import error_of, view_of

LAWS = ["3", "a", "a*b*exp(s)/(1 + a*s^2)", "2 + sin(a - s) + a/(b + sqrt(1 + b*s^2))"]


def genome_of(formula, view):
    return encode([terms_of(parse(formula), view.dataset)])


def puzzles_for(patron, view):
    config, stop = IslandConfig.of({"rows": 64, "largest": 20}), np.zeros(1, np.uint8)
    patron = Population.of(genome_of(patron, view))
    return [
        subproblem_for(view, IslandContext(config, 0, np.random.default_rng(seed), stop, patron)).puzzle
        for seed in range(40)
    ]


@pytest.mark.parametrize("law", LAWS)
def test_any_part_put_back_gives_the_formula_again(law):
    view = view_of(law)
    genes, rng = genes_of(genome_of(law, view)[0]), np.random.default_rng(0)
    for _ in range(40):
        frame, part = split_off_subtree(genes, rng)
        again = frame.filled([part])
        assert well_formed(again, 3).all()
        assert error_of(view, again[0]) < 1e-12


def test_where_the_rest_is_right_the_gap_wants_the_true_part_on_its_own_columns():
    view = view_of("a*exp(s) + sin(b)")
    puzzles = [one for one in puzzles_for("a*exp(s) + b", view) if one.dataset.inputs == 1]
    puzzle = next(one for one in puzzles if one.dataset.axes[0].name == "b" and not one.frame.depth)
    b = puzzle.data[FIRST_INPUT] * puzzle.dataset.axes[0].scale
    wanted = puzzle.data[TARGET] * puzzle.frame.scale * view.dataset.target_scale
    assert wanted == pytest.approx(np.sin(b), abs=1e-6)

    answer = Population.of(encode([terms_of(parse("sin(b)"), puzzle.dataset)]))
    genomes_of(answer)["genes"]["value"][:, 0] /= puzzle.frame.scale
    assert error_of(view, puzzle.frame.filled([genes_of(genomes_of(answer)[0])])[0]) < 1e-12


def test_a_patron_that_overflows_leaves_the_plain_search():
    view = view_of("a + b")
    for puzzle in puzzles_for("exp(exp(b))", view):
        assert np.isfinite(puzzle.data).all()
