import numpy as np
import pytest

from skerry_agents.cluster.configuring import FRUITLESS_EPOCHS, reconfigure
from skerry_agents.worker.islands.island import Island, new_archipelago
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.evolution.share import Share
from skerry_shared.protocol.messages.turns import IslandState
from skerry_shared.protocol.results import IslandHistory
from tests.toy import LineConfig, loaded_line


def island_of(cooperation=None, state=None, **settings):
    settings = {"capacity": 24, "founders": 8, "brood": 16, "reach": 1.0, "patience": 1000} | settings
    state = state or IslandState(history=IslandHistory(number=0, role=0, settings=settings))
    return Island(state, loaded_line(cooperation=cooperation or {}), np.zeros(1, np.uint8), Share())


def steps(island, count):
    return [island.step(lambda: False) for _ in range(count)]


def lines(island, rows, origin):
    return island.searcher.problem.scored(np.array(rows, float), origin=origin)


def test_the_best_never_gets_worse_within_an_epoch_and_leaves_once():
    island = island_of()
    batches = [batch for batch in steps(island, 10) if len(batch)]
    costs = [batch.cost[0] for batch in batches]
    assert len(costs) > 5
    assert costs == sorted(set(costs), reverse=True)
    assert all((batch.traits["origin"] == 0).all() for batch in batches)


def test_old_chromosomes_leave_but_the_best_stays():
    def oldest_but_the_best(ageing):
        island = island_of({"ageing": ageing}, reach=1e6, lifespan=3, stride=10)
        steps(island, 1)
        assert island.population.traits["born"][0] == 0
        return island.history.generations - island.population.traits["born"][1:].min()

    assert oldest_but_the_best(True) <= 3
    assert oldest_but_the_best(False) == 10


def test_a_stale_island_regenerates_and_keeps_its_heirs():
    island = island_of(reach=0.0, patience=2, carried_over=1, stride=5)
    island.receive(lines(island, [[3, -2.001]], origin=7))
    steps(island, 3)
    assert island.history.regenerations == 2
    assert island.state.recruiting
    assert island.population.genes(np.float64)[0].tolist() == [3, -2.001]


def test_regeneration_can_be_switched_off():
    island = island_of({"regeneration": False}, reach=0.0, patience=2, stride=5)
    steps(island, 5)
    assert island.history.regenerations == 0


def test_immigrants_earn_their_home_credit_by_surviving_and_by_breeding_progress():
    island = island_of(capacity=4)
    steps(island, 1)
    island.receive(lines(island, [[3, -2.0001]], origin=7) + lines(island, [[900, 900]], origin=8))
    assert (island.history.immigrants, island.history.settled) == (2, 1)
    assert list(island.credit) == [7]
    assert island.credit[7] < 1
    steps(island, 2)
    assert island.credit[7] > 1


def test_mutation_narrows_as_the_fit_improves():
    def heats(narrowing):
        island, seen = island_of({"narrowing": narrowing}), []
        breed = island.searcher.breed
        island.searcher.breed = lambda *arguments: (seen.append(arguments[2]), breed(*arguments))[1]
        steps(island, 6)
        return seen

    narrowed = heats(True)
    assert narrowed == sorted(narrowed, reverse=True)
    assert narrowed[-1] < 0.5 * narrowed[0]
    assert set(heats(False)) == {1.0}


def test_an_island_goes_on_from_its_checkpoint_as_if_it_had_not_stopped():
    straight, halted = island_of(patience=3), island_of(patience=3)
    steps(straight, 40)
    steps(halted, 17)
    moved = island_of(state=IslandState.model_validate_json(halted.checkpoint(10**6).model_dump_json()))
    steps(moved, 23)
    assert moved.history == straight.history
    assert moved.population.pack() == straight.population.pack()


def test_a_checkpoint_that_would_be_too_large_keeps_the_best():
    island = island_of()
    steps(island, 2)
    kept = Population.unpack(island.checkpoint(400).population)
    assert 0 < len(kept) < len(island.population)
    assert kept.cost[0] == island.population.cost[0]


def test_genomes_that_the_kernels_could_not_take_are_dropped():
    island = island_of()
    loaded = island._loaded
    assert len(loaded.validated(Population.of(np.array([[1.0, 2.0], [np.nan, 0.0]])).pack())) == 1
    assert len(loaded.validated(Population.of(np.ones((2, 3))).pack())) == 0


def test_every_core_after_the_first_varies_its_configurations():
    first, second = (new_archipelago(loaded_line(), number) for number in (0, 1))
    assert [island.history.number for island in first + second] == [0, 1, 2, 3]
    assert all(a.history.settings != b.history.settings for a, b in zip(first, second, strict=True))
    alike = new_archipelago(loaded_line(cooperation={"variety": False}), 1)
    assert [island.history.settings for island in alike] == [first[0].history.settings] * 2


def test_a_configuration_that_keeps_failing_gives_way_at_the_next_regeneration():
    failing, fine = new_archipelago(loaded_line(), 0)
    failing.fruitless, before = FRUITLESS_EPOCHS, failing.history.settings
    reconfigure([failing, fine], [failing, fine])
    assert fine.next_settings is None
    island = island_of(state=failing)
    while not island.history.regenerations:
        assert island.history.settings == before
        steps(island, 1)
    assert island.history.settings != before
    assert island.history.reconfigurations == 1


def test_an_elite_shapes_the_next_epoch_without_joining_and_is_thanked_when_bettered():
    island = island_of(elite_candidates=1, patience=1, progress=1e9, stride=3)
    steps(island, 1)
    island.receive(lines(island, [[1e6, 1e6]], origin=7))
    assert not island.credit
    assert 7 not in island.population.traits["origin"]
    assert island.gene_pool().recruiting
    steps(island, 1)
    assert Population.unpack(island.state.elite).genes(np.float64).tolist() == [[1e6, 1e6]]
    assert island.credit == {7: 1.0}


@pytest.mark.parametrize(
    ("elite_candidates", "gain", "restarts"), [(1, 50.0, True), (1, 1e-9, False), (0, 50.0, False)]
)
def test_only_a_much_better_elite_ends_an_epoch_that_was_built_on_one(elite_candidates, gain, restarts):
    island = island_of(elite_candidates=elite_candidates)
    steps(island, 1)
    island.hear(lines(island, [[3, -2]], origin=7), gain)
    steps(island, 1)
    assert island.history.regenerations == restarts
    assert len(Population.unpack(island.state.elite)) == restarts


@pytest.mark.parametrize("alternatives", [{"raech": [2.0]}, {"capacity": [0]}, {"reach": ["far"]}])
def test_a_role_refuses_a_misspelt_setting_and_a_wrong_value(alternatives):
    with pytest.raises(ValueError, match="validation error"):
        Role(LineConfig(reach=1.0), **alternatives)


def test_a_searchers_state_and_the_metrics_travel_in_the_checkpoint():
    island = island_of()
    steps(island, 1)
    island.searcher.state.array("tried", 4, np.int64)[2] = 7
    moved = island_of(state=IslandState.model_validate_json(island.checkpoint(10**6).model_dump_json()))
    assert moved.searcher.state.array("tried", 4, np.int64).tolist() == [0, 0, 7, 0]
    assert moved.searcher.state.array("tried", 3, np.int64, initial=1).tolist() == [1, 1, 1]
    assert moved.population.metric("error") == pytest.approx(np.exp(moved.population.cost))
    assert np.isnan(moved.population.metric("unknown")).all()


def test_partial_solutions_breed_but_rank_last_and_never_leave():
    island = island_of(generational=True, carried_over=9, patience=2, progress=1e9)
    breed, seen = island.searcher.breed, []

    def with_a_partial(parents, *arguments):
        seen.append(parents.traits["partial"].any())
        return Population.of(np.zeros((1, 2)), cost=-1e9, partial=True) + breed(parents, *arguments)

    island.searcher.breed = with_a_partial
    emigrants = island.step(lambda: False)
    assert island.population.traits["partial"].tolist()[-2:] == [False, True]
    assert seen[-1]
    assert len(emigrants)
    assert not emigrants.traits["partial"].any()
    assert island.state.mark > -1e9
