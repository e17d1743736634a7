import itertools
import os
import subprocess
import sys
import threading

import pytest
from numba.core.compiler_lock import global_compiler_lock
from sklearn.pipeline import make_pipeline

import skerry
from skerry.client import run
from skerry_agents.worker import watchdog
from skerry_agents.worker.stopwatch import Stopwatch
from skerry_shared import blas
from skerry_shared.protocol.rpc import RpcClient
from tests.toy import LineSearcher, line_job


def test_a_closed_pipe_and_a_narrow_code_page_do_not_lose_the_result(tmp_path):
    (tmp_path / "t.csv").write_text("λ,y\n1,2\n2,4\n3,6\n4,8\n", encoding="utf-8")
    command = [sys.executable, "-m", "skerry", "fit", "t.csv", "--target=y", "--model=a*λ", "--generations=1"]
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONIOENCODING": "cp1252"}}
    assert "λ" in subprocess.check_output(command, encoding="utf-8", **options)
    with subprocess.Popen([*command, "--out=saved"], stdout=subprocess.PIPE, **options) as process:
        process.stdout.close()
    assert (tmp_path / "saved/report.html").exists()


def test_an_estimator_never_shows_its_password():
    estimator = skerry.FormulaRegressor(url="amqp://me:hunter@2@host/")
    for shown in (estimator, make_pipeline(estimator)):
        assert "amqp://***@host/" in repr(shown)
        assert "hunter" not in repr(shown) + shown._repr_html_() + str(shown._repr_mimebundle_())
    assert "hunter" in estimator.get_params()["url"]


def test_a_fault_in_setting_up_a_turn_fails_the_job(monkeypatch):
    monkeypatch.setattr(blas, "_libraries", lambda _: 1 / 0)
    assert run(line_job(generations=1), workers=1)["status"] == "failed"


@pytest.mark.parametrize(("hangs", "status"), [(1, "finished"), (2, "failed")])
def test_a_hung_kernel_loses_its_turn_and_the_worker_goes_on(monkeypatch, hangs, status):
    breed, calls, released = LineSearcher.breed, itertools.count(), threading.Event()

    def hanging(*arguments):
        if next(calls) < hangs:
            released.wait()
        return breed(*arguments)

    monkeypatch.setattr(LineSearcher, "breed", hanging)
    monkeypatch.setattr(watchdog, "PATIENCE", 1.0)
    with skerry.Client(workers=1) as client:
        result = client.submit(line_job(generations=3)).result(timeout=60)
        released.set()
        assert result.status == status
        assert client.submit(line_job(generations=3)).result(timeout=60).status == "finished"


def test_a_process_that_stood_still_has_not_hung():
    guard = watchdog.Watchdog(0)
    assert not guard.has_expired(1e6, searching=True, stopped=True)
    expired = [guard.has_expired(1e6 + second, searching=False, stopped=True) for second in range(1, 100)]
    assert expired.index(True) == watchdog.PATIENCE_AFTER_STOP - 1


def test_data_travels_once_however_many_jobs_take_turns(monkeypatch):
    fetched, download = [], RpcClient.download
    monkeypatch.setattr(RpcClient, "download", lambda *both: fetched.append(both[1]) or download(*both))
    with skerry.Client(workers=1) as client:
        tables = [{"x": [0, 1, 2], "y": [0, 1, place]} for place in range(20)]
        jobs = [client.submit(line_job(generations=60).model_copy(update={"data": one})) for one in tables]
        assert {job.result(timeout=120).status for job in jobs} == {"finished"}
    assert len(fetched) == 2 * len(jobs)  # each table, and each job's findings


@pytest.mark.parametrize(("compiling_job", "paused"), [("mine", True), ("another", False)])
def test_only_a_jobs_own_compiling_stops_its_clock(compiling_job, paused):
    def compile_something():
        Stopwatch(compiling_job)
        with global_compiler_lock:
            threading.Event().wait(0.01)

    mine, other = Stopwatch("mine"), threading.Thread(target=compile_something)
    other.start()
    other.join()
    assert (mine.compiled > 0) == paused
