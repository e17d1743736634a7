"""A search that is signalled, killed or loses its terminal leaves its best model on disk."""

import json
import os
import signal
import subprocess
import sys
import threading

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from skerry import embedded
from skerry.cli.main import run
from skerry.report import folder
from skerry_shared.blas import single_threaded_blas
from tests.containers import eventually
from tests.every_kind import write_table

posix = pytest.mark.skipif(os.name != "posix", reason="Windows has other signals")


@pytest.fixture
def search(tmp_path):
    """Starts an endless search in its own process, and returns it once its best so far is on disk."""
    x, y = np.random.default_rng(0).normal(size=(2, 200))
    write_table(tmp_path / "data.csv", {"x": x, "y": 3 * x + y})
    started = []

    def start(command=("formula", "--target=y"), **options):
        arguments = [*command, "data.csv", "--seconds=3600", "--workers=1", "--out=out", "--json"]
        options = {"stdout": subprocess.DEVNULL, **options}
        started.append(
            subprocess.Popen([sys.executable, "-m", "skerry", *arguments], cwd=tmp_path, **options)
        )
        eventually(lambda: (tmp_path / "out/result.json").exists() or started[-1].poll() is not None, 600)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def saved(tmp_path):
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == sorted(folder.FILES)
    return folder.load(tmp_path / "out")


@posix
def test_sigterm_acts_as_ctrl_c_and_an_ignored_sighup_stays_ignored(search, tmp_path):
    process = search(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    process.send_signal(signal.SIGHUP)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(3)
    assert folder.load(tmp_path / "out").status == "running"
    process.terminate()
    assert process.wait(120) == 130
    assert saved(tmp_path).status == "cancelled"


@posix
def test_closing_the_terminal_saves_the_search(search, tmp_path):
    window, terminal = os.openpty()

    def log_in():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        os.login_tty(terminal)

    process = search(preexec_fn=log_in)
    os.close(terminal)
    os.close(window)
    assert process.wait(120) == 130
    assert saved(tmp_path).status == "cancelled"


@pytest.mark.parametrize("command", [("formula", "--target=y"), ("discover", "--column=y", "--horizon=3")])
def test_a_killed_search_is_resumed_from_its_best_so_far(search, tmp_path, capsys, command):
    search(command).kill()
    best = folder.load(tmp_path / "out")
    arguments = [
        str(tmp_path / "out"),
        str(tmp_path / "data.csv"),
        "--generations=1",
        "--workers=1",
        "--json",
    ]
    assert run(["resume", *arguments]) == 0
    resumed = json.loads(capsys.readouterr().out)
    assert best.status == "running"
    if best.kind == "formula":
        assert resumed["error"] <= best.error * 1.001 < 1.2
    else:
        assert best.unfinished
        assert resumed["job"]["restart"]["options"].keys() == {"formula of time"}


def test_an_earlier_report_that_cannot_be_removed_never_lies_beside_a_new_result(tmp_path, monkeypatch):
    def refuse(path, missing_ok):
        if path.name == folder.PREDICTIONS:
            raise PermissionError

    for name in folder.FILES:
        (tmp_path / name).write_text("earlier")
    monkeypatch.setattr(type(tmp_path), "unlink", refuse)
    result = folder.Result(id="a", kind="fit", status="finished", seconds=0, evaluations=0, workers=1)
    assert folder.save_result(result, tmp_path, overwrite=True).parent == tmp_path
    assert (tmp_path / folder.RESULT).read_text() == "earlier"


def test_blas_gets_its_threads_back_whichever_worker_leaves_last():
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    def second():
        with single_threaded_blas():
            entered.set()
            left.wait()
            seen.append(threads())

    entered, left, seen = threading.Event(), threading.Event(), []
    setter = threading.Thread(target=lambda: seen.append(threadpool_limits(2, "blas")))
    setter.start()
    setter.join()
    other = threading.Thread(target=second)
    with single_threaded_blas():
        other.start()
        entered.wait()
    left.set()
    other.join()
    assert (seen[1], threads()) == ({1}, {2})
    seen[0].restore_original_limits()


@pytest.mark.parametrize(("asked", "count"), [(None, 6), (-1, 6), (-2, 5), (-9, 1), (8, 8)])
def test_all_cores_are_those_of_the_quota(monkeypatch, asked, count):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 6)
    assert embedded.worker_count(asked) == count
