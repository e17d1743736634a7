"""Workers' child processes: when they start, what they compute, and how they end."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest

import skerry
from skerry import embedded
from skerry.client import run
from skerry_agents.worker import machine, watchdog
from skerry_agents.worker.processes import pool, process
from skerry_shared.limits import MIB
from tests.containers import eventually
from tests.toy import LineJob, StagedJob, line_job

posix = pytest.mark.skipif(os.name != "posix", reason="Windows has other signals")

IN_ROUNDS = {"generations": 100, "seed": 1, "cooperation": {"archipelagos": 3}}


@pytest.fixture
def pools(monkeypatch):
    """The process pools of the clients that a test opens."""
    made = []
    monkeypatch.setattr(
        embedded, "ProcessPool", lambda *a, **k: made.append(pool.ProcessPool(*a, **k)) or made[-1]
    )
    return made


@pytest.fixture
def client(pools):
    """Two workers, whose one child process is ready."""
    with skerry.Client(workers=2) as opened:
        pools[0].start()
        eventually(lambda: any(one.ready for one in pools[0].processes))
        yield opened


def children():
    return [one for one in psutil.Process().children() if process.START in one.cmdline()]


def essence(result):
    return result.found(), result.islands, result.evaluations


def test_a_process_gives_the_result_that_a_thread_gives(client, pools):
    x = np.linspace(0, 1, 200_000)
    for job in (
        line_job(**IN_ROUNDS),
        line_job(StagedJob, generations=9, seed=2, checks=6),
        LineJob(data={"x": x, "y": x * x}, generations=1, seed=3),
    ):
        before = pools[0].processes[0].data
        assert essence(client.submit(job).result(60)) == essence(run(job, workers=1))
    assert pools[0].processes[0].data != before


def test_a_process_trades_migrants_and_stops_when_told(client):
    job = client.submit(line_job(time_limit=600, cooperation={"archipelagos": 1}))
    next(progress for progress in job.watch(60) if progress.seconds > 1)
    job.cancel()
    result = job.result(60)
    assert result.status == "cancelled"
    assert sum(island.immigrants for island in result.islands) > 0


@pytest.mark.parametrize("mishap", ["kill", "suspend"])
def test_a_killed_or_frozen_process_changes_no_result(client, pools, monkeypatch, mishap):
    job = line_job(**IN_ROUNDS)
    expected, (child,) = run(job, workers=1), children()
    child.suspend()  # so that it cannot finish first
    handle = client.submit(job)
    eventually(lambda: pools[0].processes[0].turns)
    if mishap == "kill":
        child.kill()
    else:
        monkeypatch.setattr(watchdog, "PATIENCE", 2.0)
    assert essence(handle.result(60)) == essence(expected)
    eventually(lambda: not child.is_running())


def test_an_easy_job_starts_no_process(pools):
    assert run(line_job(generations=1), workers=64).status == "finished"
    assert not pools[0]._processes


def test_a_long_job_gets_all_its_workers_and_closing_ends_their_processes(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(pool, "MOST_THREADS", 2)
    with skerry.Client(workers=3) as client:
        job = client.submit(line_job(time_limit=600))
        assert next(progress for progress in job.watch(120) if progress.workers == 3)
        assert len(children()) == 3
        assert {child.nice() for child in children()} == {getattr(psutil, "IDLE_PRIORITY_CLASS", 19)}
    assert not children()


@pytest.mark.parametrize("obstacle", ["no memory", "no interpreter", "a broken one"])
def test_threads_stand_in_for_processes_that_cannot_start(monkeypatch, tmp_path, obstacle):
    monkeypatch.setattr(pool, "MOST_THREADS", 2)
    monkeypatch.setattr(pool, "START_SECONDS", 0.01)
    if obstacle == "no memory":
        monkeypatch.setattr(machine, "free_bytes", lambda: 100 * MIB)
    elif obstacle == "no interpreter":
        monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    else:
        monkeypatch.setenv("PYTHONMALLOC", "unknown")
    with skerry.Client(workers=3) as client:
        job = client.submit(line_job(time_limit=600))
        assert next(progress for progress in job.watch(60) if progress.workers == 3)
        assert not children()


def test_a_table_too_large_to_copy_stays_in_this_process(client, pools, monkeypatch):
    monkeypatch.setattr(pool, "TABLE_COPIES", 10**15)
    assert client.submit(line_job(**IN_ROUNDS)).result(60).status == "finished"
    assert pools[0].processes[0].data is None


def test_a_large_table_gets_all_its_workers_as_threads_first(pools, monkeypatch):
    for name, value in {"MOST_THREADS": 2, "LARGE_TABLE_BYTES": 0, "LOADED_BYTES_A_SECOND": 1e-3}.items():
        monkeypatch.setattr(pool, name, value)
    with skerry.Client(workers=3) as client:
        job = client.submit(line_job(time_limit=600))
        assert next(progress for progress in job.watch(60) if progress.workers == 3)
        assert not pools[0].processes


def test_a_users_files_do_not_replace_the_standard_library_of_a_process(monkeypatch, tmp_path):
    for name in ("random.py", "scripts/select.py", "sitecustomize.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("import os; os._exit(3)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", "scripts", *sys.path])
    child = process.WorkerProcess(["line"])
    monkeypatch.undo()
    eventually(lambda: child.ready or child.ended)
    assert child.ready
    child.kill()
    child.join()


SCRIPT = """
import skerry
from skerry_agents.worker.processes import pool, process
from tests.toy import line_job

pool.MOST_THREADS, pool.START_SECONDS = 2, 0.01
with skerry.Client(workers=3) as client:
    job = client.submit(line_job(time_limit=600))
    result, interrupted = job.finish(lambda progress: progress.workers == 3 and print("all", flush=True))
    print(result.status)
"""


@posix
@pytest.mark.parametrize("ending", ["Ctrl-C", "kill -9"])
def test_a_script_needs_no_guard_and_its_processes_end_with_it(ending):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable], cwd=root, text=True, process_group=0, **pipes) as script:
        script.stdin.write(SCRIPT)
        script.stdin.close()
        assert script.stdout.readline() == "all\n"
        family = psutil.Process(script.pid).children()
        assert len(family) == 3
        if ending == "Ctrl-C":
            os.killpg(script.pid, signal.SIGINT)
            assert script.stdout.read().split()[-1] == "cancelled"
        else:
            script.kill()
        assert script.stderr.read() == ""  # it returns only when all who share the pipe have ended


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": "4096", "job/step/memory.max": "max"}),
        ("4:memory:/unseen\n2:cpu,cpuacct:/job", {"memory/memory.limit_in_bytes": "4096"}),
    ],
)
def test_the_memory_limit_of_a_container_or_a_batch_job_holds(monkeypatch, tmp_path, membership, files):
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    assert machine.free_bytes() > 4096
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert machine.free_bytes() < 4096
