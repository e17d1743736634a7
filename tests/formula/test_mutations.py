"""Each mutation by what it does to a parent, and the score test against least squares."""

from dataclasses import replace

import numpy as np
import pytest

from skerry_agents.problems.formula.evaluation.evaluator import genomes_of
from skerry_agents.problems.formula.evaluation.fitting import AT_RANDOM, FitSettings
from skerry_agents.problems.formula.evaluation.workspace import Workspace
from skerry_agents.problems.formula.genome.genes import COLUMN, GROUP, TERM, copy
from skerry_agents.problems.formula.islands.semantic_backpropagation import genes_of
from skerry_agents.problems.formula.knowledge.constraints import set_up
from skerry_agents.problems.formula.mutations import score_test
from skerry_agents.problems.formula.mutations.choice import PROBABILITIES, Mutation
from skerry_agents.problems.formula.mutations.shortening import shortened
from skerry_shared.jit.decorators import compiler
from tests.formula.kernels import SIMPLIFIED, Case

CHILDREN = 400
AS_CHILDREN = FitSettings(iterations=12, gain=1e-4, price=0.0, prune_threshold=0.02, relaxation=AT_RANDOM)

# A parent, and a law that the mutation reaches from it in one step.
STEPS = {
    Mutation.ADD_TERM: ("a*b", "a*b + 9*s**2*a"),
    Mutation.ADD_FACTOR: ("a*b", "a*b*cos(s)"),
    Mutation.REPLACE_FUNCTION: ("b*log(2*a)", "b**2/(exp(a) - 1)"),
    Mutation.SHIFT_COLUMN: ("b/a", "b/(a + 0.7)"),
    Mutation.WRAP: ("a*b", "b*tanh(0.5*a)"),
    Mutation.CROSSOVER: ("a", "a*sin(1.3*s + a)"),
    Mutation.DUPLICATE: ("sin(a)", "sin(a) + sin(s)"),
    Mutation.SUM_SERIES: ("b + b*a", "b*(1 + 0.2*a)**2"),
    Mutation.SWAP_SYMBOL: ("b*sin(s)", "b*atan(s)"),
    Mutation.DELETE: ("b*s*a", "b*s"),
    Mutation.HOIST: ("b/sin(0.01*a)", "b/a"),
    Mutation.CHANGE_EXPONENT: ("b/(1 + a)", "b/(1 + a)**2"),
    Mutation.EXPAND: ("(a + s)*(a + b)", "a*(a + b) + s*(a + 3*b)"),
    Mutation.PERTURB_COEFFICIENT: ("sin(2*a)", "sin(7*a)"),
}


def children_of(case, parents, mutation, mate="s"):
    parents, mates = np.repeat(parents, CHILDREN), np.repeat(case.encoded(mate), CHILDREN)
    children = case.evaluator.children(
        parents, mates, case.data, 1.0, 60, np.random.default_rng(0), None, mutation
    )
    return children[children["length"] > 0]


def test_every_mutation_has_a_step_and_a_probability():
    assert set(STEPS) == set(Mutation)
    assert len(PROBABILITIES) == len(Mutation)
    assert sum(PROBABILITIES) == pytest.approx(1)


@pytest.mark.parametrize("mutation", Mutation, ids=lambda mutation: mutation.name)
def test_a_mutation_takes_its_step(mutation):
    parent, law = STEPS[mutation]
    case = Case(law, rows=100)
    parents = case.fitted(parent, FitSettings(iterations=0, gain=1.0, price=0.0))
    assert parents[0].loss > 1e-18
    children = children_of(case, parents, mutation, mate="b*sin(1.3*s + a)")
    costs = case.evaluator.fit(children, case.data, AS_CHILDREN).population.cost
    assert case.error(children[np.argmin(costs)]) < 1e-7


def test_a_tiny_power_becomes_a_logarithm():
    case = Case("5.2*b**2*log(a)", rows=100)
    parents = case.fitted("1730*b**2*(1 - a**-0.003)", FitSettings(iterations=0, gain=1.0, price=0.0))
    children = children_of(case, parents, Mutation.SUM_SERIES)
    traits = case.evaluator.fit(children, case.data, AS_CHILDREN).population.traits
    assert case.traits("b**2*log(a)")["key"] in traits["key"][children["loss"] < 1e-18]


def test_multiplying_out_keeps_the_value():
    case = Case("a")
    parents = case.encoded("b*(a + 2*s)**2*(1 + a)")
    children = children_of(case, parents, Mutation.EXPAND)
    assert len(children) == CHILDREN
    wanted = np.repeat(case.evaluator.predictions(parents, case.data), CHILDREN, axis=0)
    assert case.evaluator.predictions(children, case.data) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("mutation", "kinds", "change"),
    [
        (Mutation.DELETE, lambda kind: kind >= TERM, -1),
        (Mutation.HOIST, lambda kind: kind > GROUP, -1),
        (Mutation.PERTURB_COEFFICIENT, lambda kind: kind >= TERM, 0),
        (Mutation.SWAP_SYMBOL, lambda kind: kind == COLUMN, 0),
    ],
)
def test_a_mutation_changes_only_what_it_should(mutation, kinds, change):
    case = Case("a")
    parents = case.encoded("a*tanh(s) + sqrt(1 + atan(b))")
    before = kinds(genes_of(parents[0])["kind"]).sum()
    after = [kinds(genes_of(child)["kind"]).sum() for child in children_of(case, parents, mutation)]
    assert set(np.sign(after - before)) == {change}


@compiler(cache=False)
def scored(workspace, parent, fragment, data, term, as_factor):
    score_test.prepare(workspace, parent, data, term, as_factor)
    copy(workspace.fragment, fragment)
    return score_test.score_fragment(workspace, data)


@pytest.mark.parametrize(
    ("term", "as_factor", "sensitivity"),
    [
        (0, False, lambda a, s, c, k: 1 + 0 * a),
        (0, True, lambda a, s, c, k: c * a * np.exp(k * s)),
        (3, False, lambda a, s, c, k: c * a * np.exp(k * s)),
        (3, True, lambda a, s, c, k: c * a * np.exp(k * s) * k * s),
    ],
)
def test_the_score_is_what_one_gauss_newton_step_with_the_new_part_gains(term, as_factor, sensitivity):
    case = Case("a*exp(0.5*s + 0.002*b)", noise=0.1, rows=200)
    workspace, c, k = Workspace.blank(), 1.1, 0.4
    set_up(workspace.space, case.job, case.dataset)
    parent, fragment = case.encoded(f"{c}*a*exp({k}*s); b*a")
    fragment.genes[0].value = 1.0
    gain, multiple = scored(workspace, parent, fragment, case.data, term, as_factor)

    a, b, s, y = (case.dataset.table[name] for name in "absy")
    values = a * b / (case.dataset.axes[0].scale * case.dataset.axes[1].scale)
    direction = (
        sensitivity(a, s, c, k)
        * values
        * (case.dataset.target_scale if (term, as_factor) == (0, False) else 1)
    )
    design, residual = (
        np.column_stack([a * np.exp(k * s), a * s * np.exp(k * s), direction]),
        y - c * a * np.exp(k * s),
    )
    without, (solution, with_it, *_) = (
        np.linalg.lstsq(design[:, :2], residual)[1],
        np.linalg.lstsq(design, residual),
    )
    assert gain == pytest.approx((without - with_it)[0] / (len(y) * y.var()))
    assert multiple == pytest.approx(solution[-1])


def test_the_periodogram_finds_a_wave_too_fast_to_guess():
    case = Case("a + 0.3*sin(23.7*s + 1)", rows=100)
    children = children_of(case, case.fitted("a", SIMPLIFIED), Mutation.ADD_TERM)
    costs = case.evaluator.fit(children, case.data, AS_CHILDREN).population.cost
    assert case.error(children[np.argmin(costs)]) < 1e-7


@pytest.mark.parametrize(
    ("bloated", "law"), [("1e-14/sin(1e-14*a)", "1/a"), ("sqrt(1e-16 + s**2)*cos(1e-9*b)", "abs(s)")]
)
def test_an_exact_formula_loses_what_it_does_not_need(bloated, law):
    case, settings = Case(law), replace(SIMPLIFIED, price=0.01, least_loss=1e-16)
    given = case.scored(bloated, FitSettings(iterations=0, gain=1.0, price=0.01, least_loss=1e-16)).population
    best = shortened(given, lambda genomes: case.evaluator.fit(genomes, case.data, settings).population)
    assert best.traits["size"] <= case.traits(law)["size"] < given.traits["size"]
    assert case.error(genomes_of(best)[0]) < 1e-9
