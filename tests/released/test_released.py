"""What release 0.1.0 (commit 7804496) stored, from generated data. The files are never written again."""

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
            exact = isinstance(values[0], str)
            assert columns[column] == (values if exact else pytest.approx(values, rel=1e-7))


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
def store(tmp_path, monkeypatch):
    (tmp_path / "cluster.sqlite").write_bytes(gzip.decompress((STORED / "cluster.sqlite.gz").read_bytes()))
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
