import csv
import io
import json
import random
import subprocess
import sys

import numpy as np
import pytest

from skerry.cli.main import run
from skerry.client import Client
from skerry.report import folder
from skerry.report.predictions import as_csv, predict
from skerry.views import full
from skerry_shared.errors import InputError
from tests.damage import DAMAGE, places
from tests.every_kind import HORIZON, QUICK, command, forecast, wave, write_table

OF_TABLES = ("formula", "fit")


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_predictions_are_saved_for_each_row_or_future_day(saved):
    assert sorted(path.name for path in saved.out.iterdir()) == sorted(folder.FILES)
    rows = rows_of((saved.out / "predictions.csv").read_text())
    if saved.kind in OF_TABLES:
        np.testing.assert_allclose([float(row["prediction"]) for row in rows], wave()["y"], atol=0.25)
    else:
        assert [row["day"] for row in rows] == [f"2024-03-{day + 1:02}" for day in range(HORIZON)]
        column, values = forecast(json.loads((saved.out / "result.json").read_text()), saved.y)
        np.testing.assert_allclose([float(row[column]) for row in rows], values, rtol=1e-9)


def test_a_new_process_predicts_the_same_from_the_result_alone(saved, tmp_path):
    arguments = ["predict", str(saved.out / "result.json")]
    if saved.kind in OF_TABLES:  # in another order and letter case, and without the target
        columns = {"other": range(120), saved.x.upper(): wave()["x"]}
        arguments.append(str(write_table(tmp_path / "new.csv", columns)))
    script = (
        "import sys; from skerry.cli.main import run; run(sys.argv[1:]); assert 'numba' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    kept = rows_of((saved.out / "predictions.csv").read_text())
    assert [row | own for row, own in zip(kept, rows_of(printed), strict=True)] == kept


def test_a_horizon_is_for_series_only(saved, capsys):
    status = run(["predict", str(saved.out), "--horizon", "9", "--json"])
    printed = capsys.readouterr()
    if saved.kind in OF_TABLES:
        assert (status, "leave out --horizon" in printed.err) == (2, True)
    else:
        assert json.loads(printed.out)["day"][-1] == "2024-03-09"


def test_a_report_is_drawn_again_the_same_and_replaces_nothing_unasked(saved, tmp_path):
    arguments = ["report", str(saved.out / "result.json"), "--out", str(path := tmp_path / "page.html")]
    path.write_text("mine")
    assert (run(arguments), path.read_text()) == (2, "mine")
    assert run([*arguments, "--overwrite"]) == 0
    assert path.read_bytes() == (saved.out / "report.html").read_bytes()


def test_each_of_several_targets_has_its_predictions_saved(tmp_path):
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 40))
    data = write_table(tmp_path / "data.csv", {"a": a, "b": b, "u": 2 * a, "v": 3 * b})
    assert run(["formula", str(data), "--target", "u,v", *QUICK, "--out", str(tmp_path / "out")]) == 0
    rows = rows_of((tmp_path / "out" / "predictions.csv").read_text())
    assert {*"abuv"} < rows[0].keys()
    for name, values in {"u prediction": 2 * a, "v prediction": 3 * b, "v residual": 0}.items():
        np.testing.assert_allclose([float(row[name]) for row in rows], values, atol=1e-6)


@pytest.fixture
def fit(tmp_path):
    return [*command("fit", write_table(tmp_path / "data.csv", wave())), *QUICK]


@pytest.mark.parametrize("taken", [*folder.FILES, ""])
def test_a_taken_folder_is_refused_before_the_search(fit, tmp_path, monkeypatch, taken):
    path = tmp_path / "out" / taken
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    monkeypatch.delattr(Client, "send")
    assert run([*fit, "--out", str(tmp_path / "out")]) == 2
    assert path.read_text() == "mine"


def test_overwriting_spares_other_files_and_the_targets_of_links(fit, tmp_path):
    (tmp_path / "result.json").write_text("earlier")
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "report.html").symlink_to(tmp_path / "notes.txt")
    assert run([*fit, "--out", str(tmp_path), "--overwrite"]) == 0
    assert folder.load(tmp_path).kind == "fit"
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_two_runs_that_share_a_folder_both_keep_their_results(saved, tmp_path):
    (tmp_path / "result.json").write_text("the other run's")
    place = folder.save(folder.load(saved.out), tmp_path, None)
    assert (tmp_path / "result.json").read_text() == "the other run's"
    assert folder.load(place).kind == saved.kind


def test_a_name_stays_text_in_a_spreadsheet():
    text = as_csv({"=HYPERLINK(1)": ["a"], " @x": [-1.5], "a,b\rc": [None]})
    assert text == "'=HYPERLINK(1),' @x,\"a,b c\"\na,-1.5,\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:200], "is not JSON"),
        (lambda text: "[" * 100_000, "is not JSON"),
        (lambda text: "[1]", "is not a result"),
        (lambda text: text.replace('"format": 2', '"format": 99'), "newer format 99; upgrade"),
        (lambda text: text.replace('"kind": "', '"kind": "new-', 1), "no kind of job"),
        (lambda text: text.replace('"evaluations": ', '"evaluations": ' + "9" * 20, 1), "is damaged"),
        (lambda text: text.replace('"job": {', '"job": {"x": 1, ', 1), "is damaged"),
    ],
)
def test_a_damaged_or_newer_file_gets_one_line(saved, tmp_path, capsys, change, message):
    (path := tmp_path / "result.json").write_text(change((saved.out / "result.json").read_text()))
    assert run(["predict", str(path)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def damaged(text, rng):
    fields = json.loads(text)
    container, key = rng.choice(list(places(fields)))
    container[key] = damage = rng.choice(DAMAGE)
    if damage == "delete":
        del container[key]
    return json.dumps(fields), f"{key} = {damage!r:.20}"


def test_whatever_is_damaged_a_result_is_used_or_refused(saved, tmp_path):
    rng, path, crashes, used = random.Random(0), tmp_path / "result.json", set(), 0
    for _ in range(150):
        text, damage = damaged((saved.out / "result.json").read_text(), rng)
        path.write_text(text)
        try:
            result = folder.load(path)
            used += bool(as_csv(predict(result)) and list(full(result)))
        except InputError:
            pass
        except Exception as error:
            crashes.add(f"{damage}: {error!r:.200}")
    assert not crashes
    assert used


def test_a_model_of_months_refuses_data_by_the_day(tmp_path, capsys):
    for unit in "MD":
        stamps = (np.datetime64("2020-01", unit) + np.arange(60)).astype("datetime64[D]")
        (tmp_path / unit).write_text(
            "day,y\n" + "".join(f"{day},{row % 6}\n" for row, day in enumerate(stamps))
        )
    run(["forecast", str(tmp_path / "M"), "--column=y", "--horizon=2", "--generations=1", "--json"])
    (tmp_path / "result.json").write_text(capsys.readouterr().out)
    assert run(["predict", str(tmp_path / "result.json"), str(tmp_path / "D")]) == 2
    assert "steps of 1 month" in capsys.readouterr().err
