import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skerry_agents.worker.islands.selection import select
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import fittest
from skerry_shared.limits import MAX_POPULATION_BYTES

COSTS = st.sampled_from([-3.0, -1.0, 0.0, 0.5, 2.0, np.inf, np.nan]) | st.floats(-5, 5)
NICHES = st.sampled_from([-(2**31), -1, 0, 1, 2**31 - 1])
MEMBERS = st.lists(st.tuples(COSTS, st.integers(0, 6), NICHES, st.integers(0, 25)), min_size=1, max_size=40)


def population_of(members):
    cost, size, niche, key = zip(*members, strict=True)
    return Population.of(np.arange(len(members)), cost=cost, size=size, niche=niche, key=key)


def naive_survivors(members, capacity):
    rows = sorted((r for r, one in enumerate(members) if np.isfinite(one[0])), key=lambda r: members[r][:2])
    for identity in (lambda row: members[row][3], lambda row: members[row][1:3]):
        rows = [row for place, row in enumerate(rows) if identity(row) not in map(identity, rows[:place])]

    def beaten(row, in_its_niche):
        earlier = [members[other] for other in rows[: rows.index(row)]]
        _, size, niche, _ = members[row]
        return any(other[1] <= size and (other[2] == niche or not in_its_niche) for other in earlier)

    kept = sorted(rows, key=lambda row: (beaten(row, False), beaten(row, True)))[:capacity]
    return [row for row in rows if row in kept]


@given(MEMBERS, st.integers(1, 40))
def test_survival_matches_the_naive_rule(members, capacity):
    survivors = fittest(population_of(members), capacity)
    assert survivors.genes(np.int64).ravel().tolist() == naive_survivors(members, capacity)


@given(MEMBERS)
def test_a_population_survives_packing(members):
    population = population_of(members)
    again = Population.unpack(population.pack())
    assert again.traits.tobytes() == population.traits.tobytes()
    assert np.array_equal(again.genomes, population.genomes)


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b"junk" + b, lambda b: b[:3]])
def test_a_damaged_population_is_refused(damage):
    with pytest.raises(ValueError, match="damaged"):
        Population.unpack(damage(population_of([(1.0, 1, 0, 0), (2.0, 2, 0, 1)]).pack()))


def test_a_population_that_unpacks_past_the_limit_is_refused():
    packed = Population.of(np.zeros((1, MAX_POPULATION_BYTES), np.uint8)).pack()
    with pytest.raises(ValueError, match="too large"):
        Population.unpack(packed)


def test_tournaments_favour_the_cheap_and_parsimony_the_small():
    front = fittest(population_of([(-0.1 * size, size, 0, size) for size in range(20)]))

    def mean_size(**settings):
        parents, _ = select(front, IslandConfig(brood=2000, **settings), np.random.default_rng(0))
        return front.traits["size"][parents].mean()

    assert mean_size(tournament=1) == pytest.approx(9.5, abs=0.5)
    assert mean_size(tournament=4) > 13
    assert mean_size(tournament=4, parsimony=1.0) < 6


def test_every_member_of_a_beam_is_a_parent_once():
    beam = fittest(population_of([(float(row), 0, row, row) for row in range(9)]))
    parents, mates = select(beam, IslandConfig(generational=True), np.random.default_rng(0))
    assert parents.tolist() == sorted(mates) == list(range(9))
