"""Contexts and changes of variables: what an island finds in them is a formula for the job's own target."""

import numpy as np
import pytest

from skerry_agents.problems.formula.evaluation.evaluator import Evaluator
from skerry_agents.problems.formula.genome.encoding import encode, terms_of, well_formed
from skerry_agents.problems.formula.islands.semantic_backpropagation import genes_of, split_off_subtree
from skerry_agents.problems.formula.variables.dimensionless_groups import dimensionless_groups
from skerry_agents.problems.formula.variables.reduction import Reduction
from skerry_agents.problems.formula.variables.substitution import Substitutions
from skerry_agents.problems.formula.variables.surrogate import fitted_surrogate
from skerry_agents.problems.formula.variables.symmetry import reductions
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse, parse_list
from skerry_shared.expression.tree import Name
from skerry_shared.models.formula.knowledge.constant_units import UnitInference
from tests.formula.kernels import AS_IT_IS, SIMPLIFIED, Case

LAWS = ["3", "a", "a*b*exp(s)/(1 + a*s^2)", "2 + sin(a - s) + a/(b + sqrt(1 + b*s^2))", "max(a + s, b/9 - s)"]


@pytest.mark.parametrize("law", LAWS)
def test_any_subtree_put_back_gives_the_formula_again(law):
    case = Case(law)
    genes, rng = genes_of(case.encoded(law)[0]), np.random.default_rng(0)
    for _ in range(40):
        context, part = split_off_subtree(genes, rng)
        again = context.filled([part])
        assert well_formed(again, 3).all()
        assert case.error(again[0]) < 1e-12


def test_an_answer_in_new_variables_comes_back_as_the_law():
    case = Case("b*sqrt(a)*(2 + sin(a - s)/(b*s^2 + 1))")
    reduction = Reduction(parse_list("a - s; b*s^2"), parse("b*sqrt(a)"))
    new = Substitutions(case.dataset, case.rows).applied(reduction, [case.rows], [case.data], may_divide=True)
    answer = parse("2 + sin(1.1*u)/(v + 1)").substituted(
        {"u": Name(new.dataset.axes[0].name), "v": Name(new.dataset.axes[1].name)}
    )
    genomes = encode([terms_of(answer, new.dataset)])
    Evaluator(case.job, new.dataset, new.data[0][:, :256].copy(), np.zeros(1, np.uint8)).fit(
        genomes, new.data[0], AS_IT_IS
    )
    whole = new.context.filled([genes_of(genomes[0])])
    assert genomes[0].loss < 1e-20
    assert case.error(whole[0]) < 1e-10
    assert case.evaluator.fit(whole, case.data, SIMPLIFIED).population.traits["size"] <= 25


def test_the_parts_of_an_elite_are_its_own_subexpressions():
    law = "b*cos(s)/(1 + a*cos(s))"
    case, rng = Case(law), np.random.default_rng(0)
    substitutions, table = Substitutions(case.dataset, case.rows), case.dataset.table
    parts = [table["a"], table["b"], table["s"], np.cos(table["s"]), 1 + table["a"] * np.cos(table["s"])]
    seen = set()
    for _ in range(40):
        reduction = substitutions.drawn(0, genes_of(case.encoded(law)[0]), rng)
        for variable in reduction.variables if reduction else ():
            likeness = [
                abs(np.corrcoef(case.dataset.values(variable, case.rows), part)[0, 1]) for part in parts
            ]
            assert max(likeness) == pytest.approx(1)
            seen.add(int(np.argmax(likeness)))
    assert seen >= {1, 3, 4}


def test_the_surrogate_has_the_gradients_of_a_smooth_function():
    x = np.random.default_rng(0).uniform(-1, 1, (200, 3)) * [1, 100, 1]
    error, gradients = fitted_surrogate(x, 5 * np.sin(x[:, 0]) + (x[:, 1] / 100) ** 2)
    wanted = np.column_stack([5 * np.cos(x[:, 0]), 2 * x[:, 1] / 1e4, 0 * x[:, 2]])
    assert error < 0.01
    assert (np.median(np.abs(gradients - wanted), axis=0) < [0.05, 5e-4, 0.01]).all()


def sample(law, noise=0.0):
    rng = np.random.default_rng(0)
    columns = {name: rng.uniform(1, 4, 400) for name in "abcde"}
    return columns, evaluate(parse(law), columns, 400) * (1 + noise * rng.standard_normal(400))


@pytest.mark.parametrize("noise", [0.0, 0.01])
@pytest.mark.parametrize(
    ("law", "fewest"),
    [
        ("e/(1 + (a - b)^2 + (c + d)^2)", 2),
        ("(a + c)*(3 + sin(a - b)) + d", 4),
        ("log(1 + a*b/c) + d*exp(-e)", 3),
    ],
)
def test_symmetries_leave_fewer_variables_that_still_give_the_target(law, fewest, noise):
    found = reductions(*sample(law, noise))
    columns, _ = sample(law)
    assert min((len(one.variables) for one in found), default=4) <= fewest + (noise > 0)
    for variables, factor in found:
        # The gradient of the target over the factor lies in the span of the variables' gradients.
        point = {name: columns[name][0] + 1e-6 * np.eye(6)[place + 1] for place, name in enumerate("abcde")}
        values = np.array([evaluate(one, point, 6) for one in (parse(law) / factor, *variables)])
        slopes = (values[:, 1:] - values[:, :1]) / 1e-6
        assert np.linalg.matrix_rank(slopes / np.abs(slopes).max(axis=1, keepdims=True), 1e-3) == len(
            variables
        )


def test_noise_a_constant_and_a_few_rows_show_no_symmetry():
    columns, target = sample("a - b")
    assert not reductions(columns, np.random.default_rng(1).standard_normal(400))
    assert not reductions(columns, np.ones(400))
    assert not reductions({name: column[:20] for name, column in columns.items()}, target[:20])


def test_dimensionless_groups_are_pure_numbers_and_the_factor_has_the_target_s_dimension():
    case, rng = Case("a", units="a=km,b=s,s=m,y=m/s"), np.random.default_rng(0)
    for _ in range(5):
        (group,), factor = dimensionless_groups(case.dataset, rng)
        assert not UnitInference(case.job.column_units).agreed([group]).dimension
        assert UnitInference(case.job.column_units).agreed([factor]).dimension == {"length": 1, "time": -1}
    assert dimensionless_groups(Case("a", units="a=m,b=s,y=kg").dataset, rng) is None
