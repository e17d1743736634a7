"""Parts: how they share the workers and the time, and what becomes of them when their parent is stopped."""

import pytest

from skerry.client import Client
from skerry_agents.cluster.agent import ClusterAgent
from skerry_agents.cluster.leases import Leases, Worker
from skerry_agents.cluster.scheduler import LEASE_SECONDS
from skerry_shared.protocol.messages.commands import Cancel, GetInterim, GetResult, RefreshInterim
from skerry_shared.protocol.messages.turns import CONCLUSION, INTERIM, TurnId
from tests.toy import StagedJob, line_job

STAGE_SECONDS = 0.9 * 0.96 * 100


def planned(stage, parts, threads):
    stage.submit("a", parts=parts, time_limit=100)
    stage.join("w", threads)
    stage.finish("w")


def limits(stage):
    return {turn.id.job: turn.spec.job["time_limit"] for turn in stage.held["w"].values()}


@pytest.mark.parametrize(("threads", "shares"), [(1, [1 / 3]), (2, [2 / 3] * 2), (3, [1] * 3), (7, [1] * 3)])
def test_parts_run_side_by_side_and_share_the_time_of_all_threads(stage, threads, shares):
    planned(stage, 3, threads)
    assert len(stage.held["w"]) == threads
    assert list(limits(stage).values()) == pytest.approx([share * STAGE_SECONDS for share in shares])
    assert {turn.spec.data for turn in stage.held["w"].values()} == {stage.store.spec("a").data}


def test_time_that_a_part_leaves_goes_to_the_later_ones(stage):
    planned(stage, 3, threads=1)
    stage.now += 2
    stage.finish("w", solved=True, seconds=2)
    stage.finish("w")
    assert limits(stage) == {"a.1": pytest.approx((STAGE_SECONDS - 2) / 2)}


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_the_whole_job_keeps_its_budget_through_restarts(stage, threads):
    planned(stage, 3, threads)
    began = stage.now
    while not stage.progress("a").ended:
        turns = list(stage.held["w"].values())
        seconds = max(min(turn.seconds if turn.checkpoint else 0 for turn in turns), 0)
        stage.now += seconds
        for turn in turns:
            stage.finish("w", turn.id.job, seconds=seconds)
        if 40 < stage.now - began < 44:
            stage.agent = ClusterAgent(stage.store)
            stage.sync("w")
    assert stage.progress("a").parts_ended == 3
    assert 0.8 * STAGE_SECONDS < stage.now - began <= STAGE_SECONDS


def test_a_job_of_many_parts_gets_no_more_threads_than_another(stage):
    stage.submit("a", parts=50, time_limit=100)
    stage.submit("b", time_limit=100)
    stage.join("w", 4)
    stage.finish("w", "a")
    stage.finish("w", "b")
    assert stage.jobs_of("w") == ["a.0", "a.1", "b", "b"]


def test_a_cancelled_job_concludes_from_the_parts_that_ran(stage):
    planned(stage, 3, threads=1)
    stage.finish("w")
    stage.ask(Cancel(job="a"))
    stage.finish("w")
    stage.finish("w")
    (turn,) = stage.held["w"].values()
    assert (turn.id[:2], turn.parts, turn.stage) == (("a", CONCLUSION), 1, None)
    stage.finish("w")
    assert stage.ask(GetResult(job="a")).findings
    assert stage.progress("a").status == stage.progress("a.0").status == "cancelled"


def test_a_part_goes_to_another_worker_when_its_own_dies(stage):
    planned(stage, 2, threads=1)
    (turn,) = stage.held["w"]
    stage.die("w")
    stage.join("other")
    stage.finish("other", solved=True)
    stage.finish("other")
    stage.wait(LEASE_SECONDS + 1)
    stage.finish("other")
    assert list(stage.held["other"]) == [turn]


def test_the_best_so_far_of_a_parent_follows_that_of_its_parts(stage):
    planned(stage, 2, threads=1)
    stage.ask(RefreshInterim(job="a"))
    stage.finish("w")
    assert stage.finish("w").turn[:2] == ("a.0", INTERIM)
    assert stage.finish("w").turn[:2] == ("a", INTERIM)
    ending = stage.ask(GetInterim(job="a"))
    assert ending.summary.status == "running"
    assert stage.store.holds(ending.findings)


def test_a_best_so_far_that_is_slow_to_write_up_takes_a_tenth_of_the_time(stage):
    planned(stage, 1, threads=1)
    seconds = {True: 0, False: 0}
    for _ in range(70):
        stage.ask(RefreshInterim(job="a"))
        (turn,) = stage.held["w"]
        writing_up = turn[:2] == ("a", INTERIM)
        spent = 2 if writing_up else 1
        stage.wait(spent)
        stage.finish("w", seconds=spent)
        seconds[writing_up] += spent
    assert seconds[True] / sum(seconds.values()) == pytest.approx(0.1, abs=0.025)


@pytest.mark.parametrize("workers", [1, 3])
def test_hundreds_of_parts_start_from_what_an_earlier_stage_found(workers):
    with Client(workers=workers) as client:
        job = client.submit(line_job(StagedJob, checks=300, generations=60, seed=1))
        result = job.result(timeout=120)
        last = client.job(f"{job.id}.301").result()
        assert job.progress().parts_ended == 302
    assert result.status == "finished"
    assert (result.slope, result.intercept) == pytest.approx((3, -2), abs=1e-3)
    assert (last.slope, last.evaluations, last.job["seed"]) == (result.slope, 1, 1)
    assert last.error == pytest.approx(abs(result.slope + result.intercept - 1))  # the last row alone


def test_a_part_whose_start_was_rolled_back_has_one_lease():
    leases, turn, first, second = Leases(), TurnId("a.0", 0, 0), Worker("first"), Worker("second")
    for worker in (first, second):
        leases.grant(turn, worker, 0)
    leases.release(turn, first)
    assert (first.leases, leases.of("a.0")[0].worker) == ({}, second)


def test_parts_divide_their_work_among_the_threads_that_each_will_get(stage):
    stage.submit("a", parts=4, time_limit=1000)
    stage.join("w", threads=16)
    stage.finish("w")
    shares = sorted(
        (turn.id.job, turn.id.archipelago, turn.archipelagos) for turn in stage.held["w"].values()
    )
    assert shares == [(f"a.{part}", number, 4) for part in range(4) for number in range(4)]
