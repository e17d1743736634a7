"""The cluster as users start and use it."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

import skerry
from skerry.cli.main import run
from skerry_shared.errors import NoBrokerError
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.protocol.bus import connect
from tests.client.test_dashboard import watch_and_cancel_in_a_browser
from tests.cluster.project import AGENTS, SERVICES, extra_container, shell, wait_for_workers
from tests.cluster.samples import SORTS, small_jobs
from tests.containers import ROOT, engine, eventually
from tests.toy import line_job

pytestmark = pytest.mark.docker

ENDLESS = 3600


def test_it_starts_healthy_and_quietly(project, client):
    for service in SERVICES:
        assert project.container(service).health == "healthy"
    assert not re.search(r"warning|error|traceback", project.logs(), re.IGNORECASE), project.logs()


def test_the_broker_reads_no_settings_from_the_checkout(project):
    """Its user could not, in a clone made under a strict umask."""
    mounts = project.container("rabbitmq").attrs["Mounts"]
    assert [mount["Destination"] for mount in mounts if mount["Type"] == "bind"] == ["/tls"]


def test_it_is_safe_by_default(project):
    plain = ["docker", "compose", "--env-file", os.devnull, "config", "--format=json"]
    unset = {name: value for name, value in os.environ.items() if not name.startswith("SKERRY_")}
    services = json.loads(subprocess.check_output(plain, cwd=ROOT, env=unset))["services"]
    assert set(services) == set(SERVICES)
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert sorted((port["host_ip"], port["published"]) for port in ports) == [
        ("127.0.0.1", "5672"),
        ("127.0.0.1", "8572"),
    ]
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    assert [mount["type"] for mount in mounts] == ["volume"]
    for agent in AGENTS:
        assert shell(project.container(agent), "id", "-u").strip() != "0"


@pytest.mark.parametrize("password", ["", "skerry"])
def test_wider_publishing_is_refused_without_a_password(project, password):
    attempt = ("run", "--rm", "--no-deps", "rabbitmq")  # `run` publishes no port, whatever happens
    done = project.compose(*attempt, check=False, SKERRY_BIND="0.0.0.0", SKERRY_PASSWORD=password)
    assert done.returncode == 1
    assert "set a SKERRY_PASSWORD of your own" in done.stderr


@pytest.mark.parametrize(
    ("setting", "refusal"),
    [
        ("SKERRY_SWARM=skerry_rabbitmq", "set a SKERRY_PASSWORD"),
        ("RABBITMQ_DEFAULT_PASS=clé", "outside ASCII"),
    ],
)
def test_swarm_without_a_password_and_a_password_that_cannot_work_are_refused(project, setting, refusal):
    done = project.compose(
        "run", "--rm", "--no-deps", "-e", setting, "rabbitmq", check=False, SKERRY_PASSWORD=""
    )
    assert done.returncode == 1
    assert refusal in done.stderr


@pytest.mark.parametrize("service", [("rabbitmq", 5672), ("dashboard", 8572)])
def test_a_service_on_loopback_sends_nothing_that_could_be_forwarded(project, service):
    """Linux's IP_MINTTL, option 21, makes a socket deaf to packets with less time to live."""
    if re.search("linuxkit|microsoft|orbstack", engine().info()["KernelVersion"], re.IGNORECASE):
        pytest.skip("a desktop engine keeps loopback ports to its machine by itself")
    probe = f"""
import socket
for least in (1, 2):
    with socket.socket() as client:
        client.setsockopt(socket.IPPROTO_IP, 21, least)
        client.settimeout(2)
        print(client.connect_ex({service}) == 0)
"""
    assert shell(project.container("user"), "python", "-c", probe).split() == ["True", "False"]


def test_a_second_cluster_agent_is_refused(project, client):
    done = project.compose(
        "run", "--rm", "--no-deps", "cluster", "agent", "cluster", "--state=/tmp/other", check=False
    )
    assert done.returncode == 1
    assert "another cluster agent" in done.stderr
    assert client.submit(line_job(generations=1)).result(120).found()


@pytest.mark.browser
def test_the_dashboard_shows_a_job_and_its_report(project, client):
    watch_and_cancel_in_a_browser(client, project.dashboard)


def test_the_example_finds_keplers_law(project):
    script = [sys.executable, ROOT / "examples/client.py"]
    printed = subprocess.check_output(script, env={**os.environ, "SKERRY_URL": project.url}, text=True)
    law = parse(re.search(r"period_years = (.*)", printed)[1])
    (distance,) = law.names()
    distances = np.array([0.25, 4.0, 100.0])
    assert evaluate(law, {distance: distances}, 3) == pytest.approx(distances**1.5, rel=0.02)


def test_every_kind_runs_on_the_kernels_in_the_image(project, client):
    for _, job in zip(SORTS, small_jobs(time_limit=1), strict=False):
        assert client.submit(job).result(600).found()
    for worker in project.containers("worker"):
        assert not [change for change in worker.diff() if change["Path"].endswith((".nbc", ".nbi"))]


def test_workers_join_and_leave_a_running_job(project, client, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    job = client.submit(line_job(time_limit=ENDLESS))
    eventually(lambda: job.progress().workers == 2)
    assert run(["scale", "3", "--project", project.name]) == 0
    eventually(lambda: job.progress().workers == 3)
    before = project.logs("cluster")
    assert run(["scale", "0", "--project", project.name]) == 0
    wait_for_workers(client, 0)
    farewells = project.logs("cluster").removeprefix(before)
    assert (farewells.count(" left"), farewells.count("silent")) == (3, 0)
    handed_back = job.progress().evaluations
    assert run(["scale", "2", "--project", project.name]) == 0
    eventually(lambda: job.progress().evaluations > handed_back and job.progress().workers == 5)
    assert capsys.readouterr().out.endswith(f"The cluster {project.name} has 2 workers.\n")
    assert run(["scale", "2", "--project", "no-such-project"]) == 2
    workers = project.containers("worker")
    project.up()
    assert project.containers("worker") == workers


def test_jobs_and_results_outlive_down_and_up(project, client):
    ended = client.submit(line_job(generations=5)).result(120)
    running = client.submit(line_job(time_limit=ENDLESS))
    before = eventually(lambda: running.progress().evaluations)
    project.compose("down")
    project.scale(2)
    with skerry.Client(project.url) as newcomer:
        assert newcomer.job(ended.id).result(120) == ended
    eventually(lambda: running.progress().evaluations > before)
    running.cancel()
    assert running.result(120).slope == pytest.approx(3)


def test_large_data_travels_once_to_each_worker(project, client):
    def received(container):
        return int(shell(container, "cat", "/sys/class/net/eth0/statistics/rx_bytes"))

    values = np.random.default_rng(0).normal(size=(432_000, 16))
    table = {f"c{number}": column for number, column in enumerate(values.T)}
    holders = [*project.containers("worker"), project.container("cluster")]
    before = [received(holder) for holder in holders]
    for seed in range(2):
        job = client.submit(skerry.FormulaJob(data=table, target="c0", time_limit=ENDLESS, seed=seed))
        eventually(lambda job=job: job.progress().workers == 2 and job.progress().seconds > 1)
        job.cancel()
        assert job.result(120).found()
    for holder, earlier in zip(holders, before, strict=True):
        assert values.nbytes < received(holder) - earlier < 1.5 * values.nbytes


def test_a_worker_on_another_network_needs_only_a_tls_url(project, client, tls):
    broker = project.container("rabbitmq")
    with ExitStack() as stack:
        elsewhere = engine().networks.create(f"{project.name}-elsewhere", internal=True)
        stack.callback(elsewhere.remove)
        elsewhere.connect(broker, aliases=["broker.test", "impostor.test"])
        stack.callback(elsewhere.disconnect, broker)

        def remote_worker(host):
            url = f"amqps://skerry:{project.password}@{host}/"
            options = {
                "network": elsewhere.name,
                "hostname": "remote",
                "environment": {"SKERRY_URL": url, "SSL_CERT_FILE": "/authority.pem"},
                "volumes": [f"{tls / 'cert.pem'}:/authority.pem:ro"],
            }
            return stack.enter_context(extra_container(project.image, None, **options))

        misled, remote = remote_worker("impostor.test"), remote_worker("broker.test")
        wait_for_workers(client, 3)
        x, y = np.random.default_rng(0).normal(size=(2, 200))
        client.submit(skerry.FormulaJob(data={"x": x, "y": y}, target="y", time_limit=ENDLESS))
        eventually(lambda: any(one.id.startswith("remote") and one.evaluations for one in client.workers()))
        eventually(lambda: b"untrusted certificate (Hostname mismatch" in misled.logs())
        assert project.password.encode() not in misled.logs() + remote.logs()
        remote.stop()
    port = broker.ports["5671/tcp"][0]["HostPort"]
    with pytest.raises(NoBrokerError, match=r"untrusted certificate.*SSL_CERT_FILE"):
        connect(f"amqps://skerry:{project.password}@127.0.0.1:{port}/").open()
