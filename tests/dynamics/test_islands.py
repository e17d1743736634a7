"""The weak form, the pursuit of new terms, and the division of the work."""

import numpy as np
import pytest

from skerry.preparing import prepare
from skerry_agents.problems.dynamics.islands.factors import _shares_left
from skerry_agents.problems.dynamics.islands.genome import Fronts, gene_of, rate_of
from skerry_agents.problems.dynamics.islands.projection import Scored, pruned, scored
from skerry_agents.problems.dynamics.islands.searcher import assignments
from skerry_agents.problems.dynamics.search.rates import Rate
from skerry_agents.problems.dynamics.search.sample import Sample
from skerry_agents.problems.dynamics.search.weak_form import WeakForm
from skerry_shared.evolution.share import Share
from skerry_shared.expression.grammar import parse
from skerry_shared.models.dynamics.job import DynamicsJob
from tests.dynamics.cases import noisy, predators, rate_at, result_of, solved

TIMES = np.linspace(0, 12, 150)


def weak_form(times, rows):
    job = prepare(DynamicsJob(data={"t": times, "x": rows[:, 0], "y": rows[:, 1]}, time="t")).job
    return WeakForm(Sample(["x", "y"], ["t"], [*job.trajectories(job.data, ["x", "y"]).values()], None), 0)


def swings(times=TIMES):
    return solved(lambda _, x, y: [2 * np.tanh(1.7 * y) - 0.1 * x, -x], [3, 0], times)


@pytest.mark.parametrize(("noise", "least", "most"), [(0, 0, 1), (0.02, 0.6, 1.5)])
def test_the_right_rate_leaves_only_the_errors_of_uneven_rows_with_gaps(noise, least, most):
    times = np.append(0, np.sort(np.random.default_rng(0).choice(TIMES[1:], 100, replace=False)))
    rows = noisy(predators(times=times), noise)
    rows[20::9, 0] = np.nan
    form = weak_form(times, rows)
    assert least < scored(form, Rate.of(parse("1.2*x - 0.6*x*y"))).misfit < most
    assert scored(form, Rate.of(parse("1.3*x - 0.6*x*y"))).misfit > 3


def test_inner_constants_are_fitted_and_spare_terms_go():
    terms = Rate.of(parse("1 + x + x*y + tanh(1.2*y)")).terms
    best = min(pruned(weak_form(TIMES, swings()), terms, np.zeros(1, np.uint8)), key=lambda one: one.nats)
    assert best.rate.values == pytest.approx([-0.1, 2, 1.7], rel=1e-4)


def test_the_pursuit_scores_each_product_as_least_squares_does():
    rng = np.random.default_rng(0)
    factors, cofactors, context, (target,) = (rng.standard_normal((count, 30)) for count in (4, 3, 2, 1))

    def squares(*rows):
        return np.linalg.lstsq(np.transpose(rows), target, rcond=None)[1][0]

    naive = [[squares(*context, one * other) / squares(*context) for other in cofactors] for one in factors]
    np.testing.assert_allclose(_shares_left(factors, cofactors, context, target), naive)


@pytest.mark.parametrize("among", [1, 2, 3, 7, 64])
def test_every_state_has_one_whole_team(among):
    given = [one for number in range(among) for one in assignments([2, 5, 6], Share(number, among))]
    for state in (2, 5, 6):
        team = [share for own, share in given if own == state]
        assert team == [Share(number, len(team)) for number in range(len(team))] != []


def test_a_system_is_assembled_from_the_best_rates_of_others():
    def system(*rates):
        fronts = Fronts(2)
        for place, (text, nats) in enumerate(rates):
            fronts.add(place, gene_of(Scored(nats, 1.0, 4.0, Rate.of(parse(text))), ("a", "b")))
        return fronts.systems()

    (fronts := Fronts(2)).absorb(system(("2*a", 1), ("3*a", 9)) + system(("4*b", 8), ("5*b", 2)))
    assert [rate_of(text, ("a", "b")).values for text in fronts.best["text"]] == [[2], [5]]


def test_archipelagos_find_a_coupling_between_them_and_then_end():
    x, y = swings().T
    result = result_of({"t": TIMES, "x": x, "y": y}, generations=60, cooperation={"archipelagos": 3})
    assert rate_at(result.found(), "x", x=30, y=-20) == pytest.approx(-5, rel=1e-3)
    assert result.status == "solved"
