"""Faults that users of similar tools report, tried on every kind of job through the command line."""

import json
import math
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import skerry
import skerry_agents
import skerry_shared
from skerry.cli import progress
from skerry.cli.main import run
from tests.every_kind import HORIZON, KINDS, QUICK, command, forecast, wave, write_table

each_kind = pytest.mark.parametrize("kind", KINDS)

NAMES = [
    ("sin", "exp"),
    ("E", "I"),
    ("pi", "e"),
    ("lambda", "class"),
    ("2x", "1"),
    ("温度", "Время"),
    ("y", "t"),
    ("lag1", "forecast"),
    ("speed (m/s)", "share, in %"),
    ("[bold]a`b", 'say "hi" \\'),
]


@pytest.fixture
def search(tmp_path, capsys):
    """Run a quick search on `columns`, and return its exit status with the result or the complaint."""

    def search(kind, columns, *options, x="x", y="y"):
        data = write_table(tmp_path / "data.csv", columns)
        status = run([*command(kind, data, x, y), *(options or QUICK), "--json"])
        printed = capsys.readouterr()
        if status == 2:
            assert (printed.out, printed.err.count("\n")) == ("", 1)
            return status, printed.err
        (tmp_path / "result.json").write_text(printed.out)
        return status, json.loads(printed.out)

    return search


@pytest.mark.parametrize(
    ("kind", "x", "y"),
    [(kind, *pair) for kind in KINDS for pair in (NAMES if kind in ("formula", "fit") else NAMES[-4:])],
)
def test_a_name_is_only_a_label(search, tmp_path, capsys, kind, x, y):
    status, result = search(kind, wave(x, y), x=x, y=y)
    assert status == 0, result
    data = [] if kind in ("lsystem", "dynamics") else [str(tmp_path / "data.csv")]
    assert run(["predict", str(tmp_path / "result.json"), *data, "--json"]) == 0
    predicted = json.loads(capsys.readouterr().out)
    if kind in ("formula", "fit"):
        np.testing.assert_allclose(predicted["prediction"], wave()["y"], atol=0.25)
    else:
        column, values = forecast(result, y)
        np.testing.assert_allclose(predicted[column], values, rtol=1e-9)


@each_kind
def test_one_row_gives_its_own_value_or_asks_for_more(search, kind):
    status, result = search(kind, {"x": [2], "y": [3]})
    if status == 0:
        assert kind in ("formula", "fit")
        assert result["error"] < 1e-9
    else:
        assert status == 2
        assert "row" in result or "at least" in result


@pytest.mark.parametrize("level", [0, 1e9 + 0.5])
@each_kind
def test_a_constant_target_is_matched_exactly(search, kind, level):
    status, result = search(kind, {**wave(), "y": [level] * 120})
    if kind == "dynamics":
        assert "never changes, so it has no rate to find" in result
        return
    assert status == 0, result
    if kind in ("formula", "fit"):
        assert result["error"] <= 1e-9 * max(level, 1)
    else:
        assert result["forecast"] == pytest.approx([level] * HORIZON, rel=1e-12)


@each_kind
def test_one_column_is_enough_for_a_series_only(search, kind):
    status, result = search(kind, {"y": wave()["y"]})
    assert status == (2 if kind in ("formula", "fit", "dynamics") else 0), result


@pytest.mark.parametrize("migration", ["ring", "none"])
@each_kind
def test_one_worker_with_any_migration(search, kind, migration):
    status, result = search(kind, wave(), *QUICK, "--migration", migration, "--islands", "variety=false")
    assert (status, result["workers"]) == (0, 1)


@each_kind
def test_ctrl_c_keeps_the_best_and_the_next_search_works(search, tmp_path, monkeypatch, kind):
    @contextmanager
    def impatient():
        yield lambda state: state.evaluations and signal.raise_signal(signal.SIGINT)

    noise = {"x": np.arange(300.0), "y": np.random.default_rng(0).normal(size=300)}
    with monkeypatch.context() as patch:
        patch.setattr(progress, "live_progress", impatient)
        status, result = search(kind, noise, "--seconds", "3600", "--out", str(tmp_path / "out"))
    assert status == 130
    assert math.isfinite(result["error"] if kind in ("formula", "fit") else forecast(result)[1][0])
    assert json.loads((tmp_path / "out" / "result.json").read_text()) == result
    assert search(kind, wave())[0] == 0


@each_kind
def test_a_mistyped_column_or_option_gets_a_suggestion(search, kind):
    assert "did you mean 'pressure'?" in search(kind, wave(y="pressure"), y="presure")[1]
    assert "--seconds" in search(kind, wave(), "--secnds", "1")[1]


@each_kind
def test_with_no_home_folder_and_standard_input_left_unread(tmp_path, kind):
    data = write_table(tmp_path / "data.csv", wave())
    saving = kind == "fit"  # once is enough
    with data.open("rb") as unread:
        done = alone([*command(kind, data), *QUICK, *["--out", "out"] * saving], tmp_path, stdin=unread)
        assert os.lseek(unread.fileno(), 0, os.SEEK_CUR) == 0
    assert (done.returncode, done.stderr) == (0, "Saved in out\n" * saving)
    assert (tmp_path / "out" / "report.html").exists() == saving


@pytest.mark.slow
@each_kind
def test_a_read_only_install_with_no_home_folder(tmp_path, kind):
    for package in (skerry, skerry_agents, skerry_shared):
        source = Path(package.__file__).parent
        shutil.copytree(source, tmp_path / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in list(tmp_path.glob("skerry*/**/")):
        (folder / "__pycache__").touch()  # a file in its place stops even the superuser
    done = alone([*command(kind, write_table(tmp_path / "data.csv", wave())), *QUICK], tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


def alone(arguments, folder, **options):
    """Run in a new process, which prefers any copy of skerry in `folder` and has no home."""
    environment = {"PATH": os.environ["PATH"], "HOME": os.devnull}
    program = [sys.executable, "-m", "skerry", *arguments]
    return subprocess.run(program, cwd=folder, env=environment, capture_output=True, text=True, **options)
