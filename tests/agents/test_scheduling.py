from collections import Counter

from skerry_agents.cluster.agent import ClusterAgent
from skerry_agents.cluster.job import HURRIED_CONCLUSION, MAX_STRIKES
from skerry_agents.cluster.scheduler import LEASE_SECONDS
from skerry_agents.cluster.summaries import MAX_HISTORIES
from skerry_shared.protocol.messages.commands import Cancel, GetResult, ListWorkers
from skerry_shared.protocol.messages.turns import CONCLUSION
from skerry_shared.protocol.results import Improvement
from tests.agents.stage import checkpoint_after


def only_turn(stage, worker):
    (turn,) = stage.held[worker].values()
    return turn


def test_jobs_share_one_worker_in_rotation(stage):
    for job in "abc":
        stage.submit(job, time_limit=1000)
    stage.join("w")
    served = []
    for _ in range(9):
        stage.wait(1)
        served.append(stage.finish("w").turn.job)
    assert "".join(served) == "abcabcabc"


def test_a_new_job_gets_its_share_of_busy_workers_within_a_turn(stage):
    stage.submit("old", time_limit=1000)
    for worker in "uvwx":
        stage.join(worker)
    stage.submit("new", time_limit=1000)
    for worker in "uvwx":
        stage.wait(0.5)
        stage.finish(worker)
    assert Counter(job for worker in "uvwx" for job in stage.jobs_of(worker)) == {"old": 2, "new": 2}


def test_a_repeated_report_counts_once(stage):
    stage.submit("a")
    stage.join("w")
    stage.sync("w", stage.finish("w"))
    assert stage.progress("a").evaluations == 10


def test_seconds_that_workers_share_count_once_and_waiting_not_at_all(stage):
    stage.submit("a", time_limit=1000)
    stage.wait(30)
    stage.join("v")
    stage.join("w")
    stage.wait(1)
    stage.finish("v")
    stage.finish("w")
    assert stage.progress("a").seconds == 1


def test_a_dead_workers_turn_goes_to_another_from_its_checkpoint(stage):
    stage.submit("a", time_limit=1000)
    stage.join("dead")
    stage.finish("dead")
    lost = only_turn(stage, "dead")
    stage.die("dead")
    stage.wait(LEASE_SECONDS + 1)
    stage.join("heir")
    assert only_turn(stage, "heir") == lost


def test_the_cluster_agents_own_absence_kills_no_worker(stage):
    stage.join("w")
    stage.now += 10 * LEASE_SECONDS
    stage.agent.tick(stage.now)
    assert [worker.id for worker in stage.ask(ListWorkers()).workers] == ["w"]


def test_a_restarted_cluster_agent_adopts_running_turns(stage):
    stage.submit("a")
    stage.join("w")
    turn = only_turn(stage, "w")
    stage.agent = ClusterAgent(stage.store)
    stage.wait(1)
    assert (only_turn(stage, "w"), stage.stopped) == (turn, set())
    stage.finish("w")
    assert stage.progress("a").evaluations == 10


def test_one_worker_that_solves_a_job_stops_the_others_at_once(stage):
    stage.submit("a")
    stage.join("v")
    stage.join("w")
    stage.finish("v", solved=True)
    assert stage.stopped == {only_turn(stage, "w").id}


def test_a_report_that_comes_after_the_conclusion_began_shows_no_best_that_the_findings_lack(stage):
    stage.submit("a")
    stage.join("v")
    stage.join("slow")
    stage.finish("v", solved=True)
    stage.wait(1)
    best = Improvement(text="late", error=0, cost=-99, seconds=0, evaluations=0, island=2)
    stage.finish("slow", improvements=[best])
    stage.finish("v")
    assert stage.ask(GetResult(job="a")).summary.improvements == []


def test_a_cancel_cuts_a_long_conclusion_short(stage):
    stage.submit("a", time_limit=1000)
    stage.join("w")
    stage.finish("w", solved=True)
    leisurely = only_turn(stage, "w")
    stage.ask(Cancel(job="a"))
    assert (leisurely.id.archipelago, stage.stopped) == (CONCLUSION, {leisurely.id})
    stage.finish("w", findings=None)
    assert only_turn(stage, "w").seconds == HURRIED_CONCLUSION
    stage.finish("w")
    ending = stage.ask(GetResult(job="a"))
    assert ending.summary.status == "cancelled"
    assert ending.findings


def test_a_cancelled_job_ends_even_with_no_worker_left(stage):
    stage.submit("a")
    stage.join("w")
    stage.finish("w")
    stage.die("w")
    stage.ask(Cancel(job="a"))
    stage.wait(LEASE_SECONDS + 1)
    assert stage.progress("a").ended


def test_a_job_that_kills_workers_fails_and_its_neighbour_on_them_does_not(stage):
    stage.submit("deadly")
    stage.submit("innocent", time_limit=1e6)
    deaths = 0
    stage.join("w0", threads=4)
    for _ in range(300):
        worker = f"w{deaths}"
        if "deadly" in stage.jobs_of(worker):
            stage.die(worker)
            stage.wait(LEASE_SECONDS + MAX_STRIKES)
            deaths += 1
            stage.join(f"w{deaths}", threads=4)
        elif stage.held[worker]:
            stage.finish(worker)
    assert deaths == MAX_STRIKES
    assert "workers in a row died" in stage.progress("deadly").failure
    assert stage.progress("innocent").status == "running"


def test_workers_that_are_lost_together_or_that_leave_fail_no_job(stage):
    stage.submit("a", time_limit=1e6)
    names = [f"w{number}" for number in range(3 * MAX_STRIKES)]
    for name in names:
        stage.join(name)
    for name in names:
        stage.die(name)
    stage.wait(LEASE_SECONDS + 1)
    for name in names:
        stage.join(name)
        stage.threads[name] = 0
        stage.finish(name, checkpoint=None)
        stage.die(name)
        stage.wait(LEASE_SECONDS + 1)
    assert stage.progress("a").status == "running"


def test_a_damaged_report_fails_its_job_and_frees_its_worker(stage):
    stage.submit("a")
    stage.submit("b")
    stage.join("w")
    stage.finish("w", champions=b"damaged")
    assert "damaged champions" in stage.progress("a").failure
    assert stage.jobs_of("w") == ["b"]


def test_a_result_describes_a_bounded_number_of_islands_and_always_the_winner(stage):
    stage.submit("a", time_limit=1e6)
    stage.join("w", threads=MAX_HISTORIES)
    for turn in list(stage.held["w"].values()):
        checkpoint = checkpoint_after(turn)
        for island in checkpoint.islands:
            island.history.evaluations = 1000 - island.history.number
        best = Improvement(text="", error=0, cost=-turn.id.archipelago, seconds=0, evaluations=0, island=511)
        stage.finish("w", checkpoint=checkpoint, improvements=[best])
    stage.die("w")
    stage.ask(Cancel(job="a"))
    stage.wait(LEASE_SECONDS + 1)
    described = [island.number for island in stage.ask(GetResult(job="a")).summary.islands]
    assert described == [*range(MAX_HISTORIES - 1), 511]


def test_a_lost_order_is_repeated_but_not_for_a_heartbeat_that_crossed_it(stage):
    stage.submit("a")
    stage.join("w")
    _, lost = stage.held["w"].popitem()
    stage.sync("w")
    assert not stage.held["w"]
    stage.wait(2)
    assert only_turn(stage, "w") == lost


def test_under_generations_archipelagos_learn_of_each_other_only_between_rounds(stage):
    stage.submit("a", generations=100, cooperation={"archipelagos": 2})
    stage.join("w", threads=3)
    assert [turn[1:] for turn in stage.held["w"]] == [(0, 0), (1, 0)]
    stage.finish("w")
    assert [turn[1:] for turn in stage.held["w"]] == [(1, 0)]
    stage.finish("w", interrupted=True)
    (again,) = stage.held["w"].values()
    assert (again.id[1:], again.champions) == ((1, 0), b"")
    stage.finish("w")
    assert [turn[1:] for turn in stage.held["w"]] == [(0, 1), (1, 1)]
    assert all(turn.champions for turn in stage.held["w"].values())


def test_every_share_of_the_work_is_begun_before_any_gets_a_second_turn(stage):
    stage.join("w", threads=4)
    stage.submit("old", time_limit=1000)
    stage.submit("new", time_limit=1000)
    stage.finish("w", "old")
    stage.finish("w", "new")
    (second,) = [turn for turn in stage.held["w"].values() if turn.id.job == "new"]
    assert (second.id, second.archipelagos) == (("new", 1, 0), 2)
