"""Limits and bad requests: each gets a reason, and no agent is the worse for it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skerry_agents.cluster import registry, scheduler
from skerry_agents.migration.agent import MigrationAgent
from skerry_agents.runner import Agent, deliver, serve
from skerry_agents.user import UserAgent
from skerry_agents.worker.agent import WorkerAgent
from skerry_shared.limits import MAX_MESSAGE_BYTES, MAX_REPORT_BYTES, MAX_SPEC_BYTES
from skerry_shared.protocol.bus.local import LocalBus
from skerry_shared.protocol.messages.blobs import Chunk
from skerry_shared.protocol.messages.commands import Cancel, Delete, GetProgress, GetResult, Progress
from skerry_shared.protocol.messages.envelope import USER, Envelope, Post, Refused, decode
from skerry_shared.protocol.messages.turns import Orders, Report, Sync
from tests.agents.stage import submission


def user_agents_answer(message):
    (post,) = deliver(UserAgent(), Post(USER, message).encode("client"), 0)
    return post.message


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"kind": "shell"}, "there is no kind of job 'shell'"),
        ({"job": {"time_limit": -1}}, "time_limit must be more than 0"),
        ({"job": {"data": "secrets.csv"}}, "may not name its data"),
        ({"notes": ["x" * MAX_SPEC_BYTES]}, "over the limit"),
    ],
)
def test_the_user_agent_checks_a_job(change, reason):
    submit = submission("a")[0]
    bad = submit.spec.model_copy(update=change)
    assert user_agents_answer(submit) == submit
    assert reason in user_agents_answer(submit.model_copy(update={"spec": bad})).reason


def test_the_user_agent_passes_on_only_commands():
    assert "takes no Sync" in user_agents_answer(Sync(worker="w", threads=1)).reason


@given(st.binary(max_size=300), st.integers(0, 300))
def test_no_damage_to_a_message_raises(junk, place):
    raw = Post(USER, Cancel(job="a"), "1").encode("client")
    for agent in (UserAgent(), MigrationAgent()):
        posts = deliver(agent, raw[:place] + junk + raw[place:], 0)
        assert all(isinstance(post.message, Refused | Cancel) for post in posts)


def test_a_refusal_is_never_answered():
    raw = Post(USER, Refused(reason="no")).encode(USER)
    assert deliver(UserAgent(), raw, 0) == deliver(UserAgent(), raw[:-3], 0) == []


def test_the_same_submission_is_accepted_again_and_another_of_its_id_is_not(stage):
    assert stage.submit("a") == stage.submit("a")
    assert "another job already has the id" in stage.submit("a", time_limit=5).reason


def test_open_jobs_are_limited(stage, monkeypatch):
    monkeypatch.setattr(registry, "MAX_OPEN_JOBS", 2)
    stage.submit("a")
    stage.submit("b")
    assert "its limit; wait or cancel some" in stage.submit("c").reason
    assert isinstance(stage.submit("b"), Progress)
    stage.ask(Cancel(job="a"))
    assert isinstance(stage.submit("c"), Progress)


def test_workers_are_limited(stage, monkeypatch):
    monkeypatch.setattr(scheduler, "MAX_WORKERS", 1)
    stage.join("v")
    assert "its limit" in stage.ask(Sync(worker="w", threads=1), "w").reason


@pytest.mark.parametrize("command", [GetProgress, GetResult, Cancel, Delete])
def test_an_unknown_job(stage, command):
    assert "has no job 'nothing'" in stage.ask(command(job="nothing")).reason


def test_an_open_job_and_its_parts_cannot_be_deleted_nor_a_part_cancelled(stage):
    stage.submit("a", parts=2)
    assert "cancel it first" in stage.ask(Delete(job="a")).reason
    assert "only a part" in stage.ask(Delete(job="a.0")).reason
    assert "only a part" in stage.ask(Cancel(job="a.0")).reason


def test_a_search_that_ends_early_on_a_model_that_does_not_hold_has_only_finished(stage):
    stage.submit("a")
    stage.join("w")
    stage.finish("w", solved=True)
    stage.finish("w", holds=False)
    assert stage.progress("a").status == "finished"


def test_a_report_too_large_to_send_fails_its_job(stage):
    class TurnExecutor(list):
        size, compiling = 1, False
        start = list.append

        def collect(self):
            return [Report(turn=turn.id, champions=bytes(MAX_REPORT_BYTES + 1)) for turn in self]

    stage.submit("a")
    stage.join("w")
    worker = WorkerAgent("w", TurnExecutor())
    worker.handle(Envelope(Orders(start=stage.held["w"].popitem()[1])), 0)
    stage.ask(worker.tick(0)[0].message, "w")
    assert "too large to send" in stage.progress("a").failure


def test_a_reply_too_large_to_send_becomes_a_refusal():
    class Verbose(Agent):
        def handle(self, envelope, now):
            return [envelope.reply(Chunk(content=bytes(MAX_MESSAGE_BYTES)))]

    bus, turns = LocalBus(), iter([False, True])
    client, mailbox = bus.open(), bus.open("verbose")
    client.send("verbose", Post("verbose", Cancel(job="a")).encode(client.address))
    serve(Verbose(), mailbox, stopping=lambda: next(turns))
    assert "over the limit" in decode(client.receive(0)).message.reason
