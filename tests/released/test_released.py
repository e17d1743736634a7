"""What releases 0.1.0 (commit 7804496) and 0.2.0 stored, from generated data. No file is written again."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import skerry
from skerry import embedded
from skerry.cli.main import run
from skerry_agents.cluster.store import Store
from tests.containers import eventually

STORED = Path(__file__).parent / "0.1.0"
EXPECTED = json.loads((STORED / "expected.json").read_text())
QUICK = ["--generations", "2", "--workers", "1", "--seed", "2"]


@pytest.fixture(autouse=True)
def _among_the_files(monkeypatch):
    monkeypatch.chdir(STORED)


def printed(capsys, *arguments):
    assert run([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_result_predicts_the_same_numbers(name, capsys):
    for asked in EXPECTED[name]["predictions"]:
        columns = printed(capsys, "predict", f"{name}.json", *asked["arguments"])
        for column, values in asked["columns"].items():
            if isinstance(values[0], str):
                assert columns[column] == values
            else:  # libraries round differently, and chaos doubles the difference at every step
                growth = 2 if name == "forecast-chaos" else 1
                near = [pytest.approx(value, rel=1e-7 * growth**step) for step, value in enumerate(values)]
                assert columns[column] == near


@pytest.mark.parametrize("name", EXPECTED)
def test_a_result_opens_whole_and_draws_its_report(name, tmp_path):
    text = Path(f"{name}.json").read_text()
    stored, opened = json.loads(text), skerry.Result.from_json(text).to_dict()
    assert stored.keys() <= opened.keys()
    plain = {
        key: value for key, value in stored.items() if isinstance(value, str | float) and key != "format"
    }
    assert {key: opened[key] for key in plain} == plain
    assert run(["report", f"{name}.json", "--out", str(tmp_path / "report.html")]) == 0
    assert "<svg" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["formula", "fit", "forecast-seasonal", "lsystem"])
def test_a_result_is_resumed(name, capsys):
    earlier = json.loads(Path(f"{name}.json").read_text())
    later = printed(capsys, "resume", f"{name}.json", EXPECTED[name]["data"], *QUICK)
    assert later["status"] in ("solved", "finished")
    assert later["error"] <= 1.2 * earlier["error"]


@pytest.fixture
def store(request, tmp_path, monkeypatch):
    packed = STORED.parent / getattr(request, "param", "0.1.0") / "cluster.sqlite.gz"
    (tmp_path / "cluster.sqlite").write_bytes(gzip.decompress(packed.read_bytes()))
    monkeypatch.setattr(embedded, "Store", lambda: Store(tmp_path))
    return tmp_path / "cluster.sqlite"


def all_results():
    with skerry.Client(workers=2) as client:
        return [client.job(job.id).result(timeout=600) for job in client.jobs()]


def test_jobs_that_were_cancelled_before_the_upgrade_end_with_their_models(store):
    with closing(sqlite3.connect(store)) as db, db:
        db.execute("UPDATE open_jobs SET state = json_set(state, '$.outcome', 'cancelled')")
    _, formula, forecast, lsystem, discover, queued = all_results()
    assert {one.status for one in (formula, forecast, lsystem, discover, queued)} == {"cancelled"}
    assert formula.error == pytest.approx(0.0494, rel=0.05)  # as the store has it
    assert lsystem.job["start"]["rules"] == {"f": "+gffgf", "g": "ffff-f-fgg--"}
    assert lsystem.asked().start.path(144).points == 144
    assert len(forecast.forecast) == len(discover.forecast) == 6
    assert discover.unfinished
    assert (formula.evaluations, queued.findings) == (27_927, None)


def test_a_store_keeps_its_results_and_finishes_its_open_jobs(store):
    results = all_results()
    assert [result.kind for result in results] == ["fit", "formula", "forecast", "lsystem", "discover", "fit"]
    assert {result.status for result in results} <= {"solved", "finished"}
    ended, formula, forecast, lsystem, discover, queued = results
    assert queued.parameters == pytest.approx(ended.parameters, rel=1e-4)
    assert formula.job["start"] == "0.988476 + 2.48154*z*exp(-0.329752*x)"
    assert formula.error < 0.1
    assert lsystem.findings is not None
    assert np.abs(np.subtract(forecast.forecast, discover.forecast)).max() < 10


@pytest.mark.parametrize("store", ["0.2.0"], indirect=True)
def test_open_jobs_of_schema_2_go_on_from_their_checkpoints(store):
    with closing(sqlite3.connect(store)) as db:
        before = {job: json.loads(state) for job, state in db.execute("SELECT * FROM open_jobs")}
    with closing(Store(store.parent)) as migrated:
        jobs = migrated.open_jobs().values()
    waiting = {job.id: [str(n) for n, one in job.archipelagos.items() if one.report] for job in jobs}
    assert waiting == {job: list(state["round"]) for job, state in before.items() if "." not in job}
    (dynamics,) = [job for job in jobs if job.spec.kind == "dynamics"]
    assert (dynamics.searching, dynamics.state.concluding, dynamics.parts) == (True, False, {})
    before[dynamics.id]["evaluations"] = 0  # it starts again
    assert any(waiting.values())

    with skerry.Client(workers=2) as client:
        handles = [client.job(job.id) for job in client.jobs()]
        for job in [job for job in handles if job.id in before and job.progress().time_limit]:
            eventually(lambda job=job: job.progress().evaluations > before[job.id]["evaluations"], 600)
            job.cancel()
        results = [job.result(600) for job in handles]
    kinds = ["fit", "fit", "formula", "forecast", "lsystem", "lsystem", "panel", "dynamics"]
    assert [(one.kind, one.failure) for one in results] == [(kind, None) for kind in kinds]
    assert results[0].parameters == pytest.approx(results[1].parameters, rel=0.1, abs=0.01)
    assert {island.generations for island in results[1].islands} == {60}
    assert all(result.findings for result in results)
    for result in [result for result in results if result.id in before]:
        earlier = [one["text"] for one in before[result.id]["improvements"]]
        assert [one.text for one in result.improvements[: len(earlier)]] == earlier
