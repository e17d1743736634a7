"""What changes when a cluster grows: turns, heartbeats, bulletins and the last reports."""

import numpy as np
import pytest

from skerry_agents.cluster.agent import ClusterAgent
from skerry_agents.cluster.scheduler import CHECKPOINTS_PER_SECOND, SLOWEST_HEARTBEAT
from skerry_agents.worker.agent import WorkerAgent
from skerry_shared.protocol.messages.commands import GetResult
from skerry_shared.protocol.messages.envelope import Envelope
from skerry_shared.protocol.messages.turns import CONCLUSION, USUAL_TURN, Bulletin, Orders, Report, Sync
from skerry_shared.protocol.results import Improvement
from tests.agents.stage import champions, checkpoint_after

BEST = Improvement(text="best", error=0, cost=-9, seconds=1, evaluations=5, island=0)


def first_turn(stage, worker="w"):
    return next(iter(stage.held[worker].values()))


def test_one_job_fills_a_thousand_threads_and_their_turns_end_at_a_steady_rate(stage):
    stage.join("w", threads=1000)
    stage.submit("a", time_limit=1e6, cooperation={"archipelagos": 1000})
    turns = stage.held["w"].values()
    assert {(turn.archipelagos, turn.cluster_threads) for turn in turns} == {(1000, 1000)}
    seconds = np.sort([turn.seconds for turn in turns])
    assert len(seconds) / seconds.mean() == pytest.approx(CHECKPOINTS_PER_SECOND, rel=0.1)
    assert np.diff(seconds, prepend=0).max() < 1  # so long would a new job wait


def test_a_small_cluster_keeps_its_short_turns(stage):
    stage.join("w", threads=CHECKPOINTS_PER_SECOND)
    stage.submit("a", time_limit=1e6)
    assert max(turn.seconds for turn in stage.held["w"].values()) <= USUAL_TURN


def test_many_workers_are_told_once_to_beat_slowly_and_then_get_no_answer(stage):
    assert stage.ask(Sync(worker="w0", threads=1), "w0") is None
    for number in range(1, 1000):
        stage.ask(Sync(worker=f"w{number}", threads=1), f"w{number}")
    assert stage.ask(Sync(worker="w0", threads=1), "w0").heartbeat == SLOWEST_HEARTBEAT
    assert stage.ask(Sync(worker="w0", threads=1, heartbeat=SLOWEST_HEARTBEAT), "w0") is None


def test_a_bulletin_shows_progress_and_is_not_counted_twice(stage):
    stage.submit("a", time_limit=1000)
    stage.join("w")
    stage.wait(5)
    so_far = {"seconds": 5, "evaluations": 7, "champions": champions(), "improvements": [BEST]}
    for _ in range(2):
        stage.ask(Bulletin(report=Report(turn=first_turn(stage).id, **so_far)))
    progress = stage.progress("a")
    assert (progress.seconds, progress.evaluations, progress.best.text) == (5, 7, "best")
    stage.wait(3)
    stage.finish("w", seconds=8, evaluations=10, improvements=[BEST])
    assert (stage.progress("a").seconds, stage.progress("a").evaluations) == (8, 10)


def test_a_restart_keeps_a_bulletins_best_and_does_not_count_a_long_turn_again(stage):
    stage.submit("a", time_limit=1000)
    stage.join("w")
    stage.wait(40)
    so_far = {"seconds": 40, "champions": champions(), "improvements": [BEST]}
    stage.ask(Bulletin(report=Report(turn=first_turn(stage).id, **so_far)))
    stage.agent = ClusterAgent(stage.store)
    assert stage.progress("a").best.text == "best"
    stage.finish("w", seconds=41)
    assert stage.progress("a").seconds <= 40 + USUAL_TURN


@pytest.mark.parametrize(("ending", "heard"), [({"out_of_time": True}, 8), ({"solved": True}, 4)])
def test_a_spent_budget_waits_for_reports_that_keep_coming_and_a_solution_does_not(stage, ending, heard):
    stage.join("w", threads=8)
    stage.submit("a")
    while first_turn(stage).id.archipelago != CONCLUSION:
        stage.finish("w", **ending)
        stage.now += 0.1
    stage.finish("w")
    assert stage.ask(GetResult(job="a")).summary.evaluations == 10 * heard


@pytest.mark.parametrize(
    ("orders", "fields", "kept"),
    [
        ({"for_good": True}, {}, False),
        ({}, {"solved": True}, False),
        ({}, {"out_of_time": True}, False),
        ({}, {}, True),
    ],
)
def test_populations_travel_only_if_the_search_goes_on(stage, orders, fields, kept):
    stage.submit("a")
    stage.join("w")
    turn = first_turn(stage)
    checkpoint = checkpoint_after(turn)
    checkpoint.islands[0].population = champions()

    class Executor:
        size, compiling = 1, False
        start = stop = id

        def collect(self):
            return [Report(turn=turn.id, checkpoint=checkpoint, **fields)]

    worker = WorkerAgent("w", Executor())
    for order in (Orders(start=turn), Orders(stop=[turn.id], **orders)):
        worker.handle(Envelope(order), 0)
    sent = worker.tick(0)[0].message.report.checkpoint.islands[0]
    assert (sent.history, bool(sent.population)) == (checkpoint.islands[0].history, kept)
