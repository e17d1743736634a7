import json
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skerry_agents.cluster.agent import ClusterAgent
from skerry_agents.cluster.configuring import FRUITLESS_EPOCHS
from skerry_agents.migration.agent import MigrationAgent
from skerry_agents.runner import deliver
from skerry_agents.user import UserAgent
from skerry_shared.evolution.island_settings import Cooperation
from skerry_shared.evolution.population import DESCRIPTOR_LENGTH
from skerry_shared.protocol.messages.blobs import Blob, GetChunk, PutChunk
from skerry_shared.protocol.messages.commands import Cancel, Delete, GetProgress, GetResult, ListJobs
from skerry_shared.protocol.messages.envelope import USER, MalformedError, Message, Post, Refused, decode
from skerry_shared.protocol.messages.migration import Exchange, GenePool
from skerry_shared.protocol.messages.turns import Report, Sync, TurnId
from skerry_shared.protocol.results import Improvement
from tests.agents.stage import Stage, champions, checkpoint_after, submission
from tests.damage import DAMAGE, places

SUBMIT = submission("abc")[0]
SYNC = Sync(worker="w", threads=1, report=Report(turn=TurnId("abc", 0, 0), champions=b"\x00\xff"))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize("message", [SUBMIT, SYNC])
def test_a_message_reads_back(message):
    assert decode(Post(USER, message, "7").encode("me")) == (message, "7", "me")


@given(st.binary(max_size=200) | st.just(b'{"version":1,"type":"Submit"}\n' + b"[" * 100_000))
def test_garbage_is_malformed(raw):
    with pytest.raises(MalformedError):
        decode(raw)


def test_another_version_is_told_so():
    (post,) = deliver(UserAgent(), b'{"version":1,"id":"7","reply_to":"me","new":1}\n{}', 0)
    assert (post.address, post.id) == ("me", "7")
    assert "version 1" in post.message.reason


def busy_stage():
    """A cluster with a job that has ended, and one whose turn a worker holds."""
    stage = Stage()
    stage.submit("ended")
    stage.join("w")
    stage.finish("w", solved=True)
    stage.finish("w")
    stage.submit("open")
    return stage


def requests(stage):
    """One of each message that the stage or a migration agent would act on."""
    (turn,) = stage.held["w"].values()
    blob, bred = Blob.of(b"data"), champions()
    checkpoint = checkpoint_after(turn)
    checkpoint.islands[0].fruitless = FRUITLESS_EPOCHS
    found = Improvement(text="x", error=1, cost=0, seconds=0, evaluations=1, island=0)
    report = Report(turn=turn.id, checkpoint=checkpoint, champions=bred, improvements=[found])
    pool = GenePool(epoch=0, recruiting=True, staleness=0, diversity=1, centre=[0] * DESCRIPTOR_LENGTH)
    trade = {"cooperation": Cooperation(), "pool": pool, "emigrants": bred, "credit": {1: 1}}
    return [
        SUBMIT,
        Sync(worker="w", threads=1, held=[turn.id], report=report),
        Exchange(job="open", island=0, seed=0, wanted=2, **trade),
        PutChunk(blob=blob, index=0, content=b"data"),
        GetChunk(blob=turn.spec.data, index=0),
        GetProgress(job="open"),
        GetResult(job="ended"),
        Cancel(job="open"),
        Delete(job="ended"),
        ListJobs(),
    ]


@settings(max_examples=300)
@given(st.sampled_from(sorted(Message.types)), st.sampled_from(DAMAGE) | JSON, st.data())
def test_no_damaged_message_stops_an_agent(name, value, data):
    stage = busy_stage()
    bodies = {type(message).__name__: json.loads(message.model_dump_json()) for message in requests(stage)}
    spots = [(kind, body, *place) for kind, body in bodies.items() for place in places(body)]
    own_name, fields, container, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    container[key] = value
    with closing(stage.store):
        for type_name in (name, own_name):
            raw = f'{{"version":1,"type":"{type_name}","reply_to":"me"}}\n{json.dumps(fields)}'.encode()
            for agent in (UserAgent(), MigrationAgent(), stage.agent):
                replies = [decode(post.encode("")).message for post in deliver(agent, raw, stage.now)]
                assert all(reply.bad_input for reply in replies if isinstance(reply, Refused))
        stage.agent = ClusterAgent(stage.store)  # what was stored must read back
        assert "open" in [job.id for job in stage.ask(ListJobs()).jobs]
