import shutil
import sqlite3
from contextlib import closing

import pytest

from skerry_agents.cluster import store as store_module
from skerry_agents.cluster.agent import ClusterAgent
from skerry_agents.cluster.store import RESERVE_BYTES, SCHEMA_VERSION, Store
from skerry_shared.errors import SkerryError
from skerry_shared.limits import CHUNK_BYTES
from skerry_shared.protocol.kinds import KINDS
from skerry_shared.protocol.messages.blobs import Blob, PutChunk
from skerry_shared.protocol.messages.commands import Cancel, Delete, GetResult, ListJobs
from skerry_shared.protocol.messages.envelope import Done
from tests.agents.stage import Stage, submission


def test_jobs_and_results_outlive_the_process(tmp_path):
    first = Stage(tmp_path)
    first.submit("ended")
    first.submit("open")
    first.join("w")
    first.finish("w", solved=True)
    first.finish("w")
    first.finish("w")
    ending, jobs = first.ask(GetResult(job="ended")), first.ask(ListJobs())
    first.store.close()
    second = Stage(tmp_path)
    with closing(second.store):
        assert (second.ask(GetResult(job="ended")), second.ask(ListJobs())) == (ending, jobs)
        assert second.progress("open").evaluations == 10


def test_a_newer_schema_is_refused(tmp_path):
    Store(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "cluster.sqlite")) as db:
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    with pytest.raises(SkerryError, match=f"has schema {SCHEMA_VERSION + 1}.*upgrade skerry"):
        Store(tmp_path)


def test_a_file_that_is_no_store_is_refused_and_kept(tmp_path):
    (tmp_path / "cluster.sqlite").write_text("someone's notes " * 100)
    with pytest.raises(SkerryError, match="not a database"):
        Store(tmp_path)
    assert (tmp_path / "cluster.sqlite").read_text().startswith("someone's notes")


def test_two_agents_cannot_share_a_store(tmp_path):
    Store(tmp_path).close()
    with closing(Store(tmp_path)), pytest.raises(SkerryError, match="another cluster agent is using it"):
        Store(tmp_path)


def test_a_job_that_this_release_cannot_read_fails_alone(stage, monkeypatch):
    stage.submit("old")
    stage.submit("in-parts", parts=2)
    monkeypatch.delitem(KINDS, "line")
    monkeypatch.delitem(KINDS, "staged")
    stage.agent = ClusterAgent(stage.store)
    stage.wait(10)
    for job in ("old", "in-parts"):
        assert stage.progress(job).status == "failed"
        assert "this release cannot read the job" in stage.progress(job).failure


def test_data_counts_only_when_it_matches_its_hash(stage):
    content = bytes(CHUNK_BYTES) + b"tail"
    blob = Blob.of(content)
    stage.ask(PutChunk(blob=blob, index=1, content=b"fail"))
    stage.ask(PutChunk(blob=blob, index=0, content=content[:CHUNK_BYTES]))
    assert not stage.store.holds(blob)
    stage.ask(PutChunk(blob=blob, index=1, content=b"tail"))
    assert stage.store.holds(blob)


def test_data_goes_with_the_last_job_that_uses_it(stage):
    data = submission("a")[0].spec.data
    for job in "ab":
        stage.submit(job)
        stage.ask(Cancel(job=job))
    stage.ask(Delete(job="a"))
    assert stage.store.holds(data)
    stage.ask(Delete(job="b"))
    assert not stage.store.holds(data)


def test_a_deleted_job_stays_deleted_across_a_restart(stage):
    stage.submit("a")
    stage.ask(Cancel(job="a"))
    stage.ask(Delete(job="a"))
    stage.agent = ClusterAgent(stage.store)
    assert stage.ask(Delete(job="a")) == Done()
    assert "was deleted" in stage.submit("a").reason


def test_an_abandoned_upload_is_swept_away(stage, monkeypatch):
    stage.submit("a")
    orphan = stage.upload(b"never claimed")
    monkeypatch.setattr(store_module, "ORPHAN_SECONDS", -1)
    stage.store.sweep()
    assert not stage.store.holds(orphan)
    assert stage.store.holds(submission("a")[0].spec.data)


def test_a_job_that_would_eat_the_disks_reserve_is_refused_before_its_upload(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=RESERVE_BYTES + 10)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    stage = Stage(tmp_path)
    with closing(stage.store):
        refusal = stage.ask(submission("a")[0])
    assert "disk is too full" in refusal.reason
    assert not refusal.bad_input


def test_jobs_are_listed_in_pages_without_their_parts(stage, monkeypatch):
    monkeypatch.setattr(store_module, "PAGE", 2)
    for job in "cab":
        stage.submit(job, parts=2)
    first = stage.ask(ListJobs())
    second = stage.ask(ListJobs(after=first.next))
    assert ([job.id for job in first.jobs + second.jobs], second.next) == (["c", "a", "b"], None)
