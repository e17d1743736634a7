import numpy as np
import pytest

from skerry_agents.worker.islands.search import Search
from skerry_shared.evolution.roles import Role, roles_run
from skerry_shared.evolution.share import Share
from skerry_shared.protocol.bus.local import LocalBus
from skerry_shared.protocol.messages.blobs import Blob
from skerry_shared.protocol.messages.commands import JobSpec
from skerry_shared.protocol.messages.turns import Checkpoint, Turn, TurnId
from tests.toy import LineConfig, loaded_line

TEAM = [Role(LineConfig(reach=1.0), 1), Role(LineConfig(reach=0.3), 2)]


def assignment(roles, threads):
    return [list(roles_run(roles, Share(number, threads))) for number in range(threads)]


def test_whole_teams_specialise_and_the_threads_left_over_run_every_role():
    assert assignment(TEAM, 2) == [[0, 1]] * 2
    assert assignment(TEAM, 7) == [[0], [1], [1]] * 2 + [[0, 1]]
    assert assignment([Role(role.usual) for role in TEAM], 7) == [[0, 1]] * 7


def after_a_turn(checkpoint, archipelagos, steps, **options):
    loaded = loaded_line(**options)
    loaded.roles = TEAM
    spec = JobSpec.of(loaded.job, Blob.of(b"rows"))
    turn = Turn(
        id=TurnId("j", 1, 0), spec=spec, champions=b"", seconds=1, remaining=1, archipelagos=archipelagos
    )
    search = Search(turn, checkpoint, loaded, LocalBus().open(), np.zeros(1, np.uint8), lambda: 0.0)
    for _ in range(steps):
        search.step()
    return search.report().checkpoint


def generations(checkpoint):
    return np.array([island.history.generations for island in checkpoint.islands])


def test_when_a_team_breaks_up_the_island_that_sat_out_does_not_take_the_whole_core():
    specialised = after_a_turn(Checkpoint(), archipelagos=3, steps=20)
    before = generations(specialised)
    assert before[0] == 0 < before[1]
    assert (generations(after_a_turn(specialised, archipelagos=2, steps=4)) > before).all()


@pytest.mark.parametrize("archipelagos", [1, 3])
def test_under_a_budget_of_generations_every_island_runs(archipelagos):
    assert generations(after_a_turn(Checkpoint(), archipelagos, steps=2, generations=50)).all()
