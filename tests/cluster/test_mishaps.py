"""Bad messages, bad jobs and a full disk each give a clear error, and the cluster goes on."""

import json
import random
from contextlib import closing

import pika
import pytest

from skerry_shared.errors import SkerryError
from skerry_shared.limits import MAX_MESSAGE_BYTES
from skerry_shared.protocol.bus import broker, connect
from skerry_shared.protocol.messages.envelope import CLUSTER, MIGRATION, USER, VERSION, decode
from tests.cluster.project import AGENTS, extra_container, shell, wait_for_workers
from tests.containers import ROOT, eventually
from tests.toy import line_job

pytestmark = pytest.mark.docker


def solves_a_line(client):
    return client.submit(line_job(time_limit=600, tolerance=1e-3)).result(300).status == "solved"


def restarts(project):
    return sum(one.attrs["RestartCount"] for agent in AGENTS for one in project.containers(agent))


def test_bad_messages_on_every_queue(project, client):
    def message(body=b"{}", **header):
        fields = {"version": VERSION, "type": "Submit", "reply_to": listener.address, **header}
        return json.dumps(fields).encode() + b"\n" + body

    restarted = restarts(project)
    with closing(connect(project.url).open()) as listener:
        answered = {
            "protocol version 99": message(version=99),
            "unknown type": message(type="Shell"),
            "is invalid": message(b"[" * 100_000),
            "over the limit": message(bytes(MAX_MESSAGE_BYTES)),
        }
        unanswered = [b"", b"null\n", random.Random(0).randbytes(5000), message(reply_to="x" * 300)]
        queues = set(project.queues()) - {listener.address}
        assert queues > {USER, CLUSTER, MIGRATION}
        with pika.Connection(broker.parameters(project.url)) as connection:  # the bus would not send them all
            channel = connection.channel()
            for queue in (USER, CLUSTER, MIGRATION):
                for reason, raw in answered.items():
                    channel.basic_publish("", queue, raw)
                    assert reason in decode(listener.receive(60)).message.reason
            for queue in queues:  # the workers' and the client's among them
                for raw in (*unanswered, *answered.values()):
                    channel.basic_publish("", queue, raw)
            channel.queue_declare("", exclusive=True)  # answered once the broker has taken all of the above
    assert solves_a_line(client)
    assert restarts(project) == restarted
    assert "Refused: a message has no valid header" in project.logs("worker")
    assert "Traceback" not in project.logs()
    assert project.password not in project.logs()


def test_a_job_that_raises_fails_alone(project, client):
    restarted = restarts(project)
    result = client.submit(line_job(fault="breeding")).result(120)
    assert (result.status, result.failure) == ("failed", "ZeroDivisionError: asked to fail while breeding")
    assert solves_a_line(client)
    assert restarts(project) == restarted


def test_workers_that_a_job_crashes_come_back_and_serve_others(project, client):
    restarted = restarts(project)
    deadly = client.submit(line_job(fault="crash"))
    eventually(lambda: restarts(project) > restarted)
    assert solves_a_line(client)
    deadly.cancel()
    assert deadly.result(120).status == "cancelled"


@pytest.mark.slow
def test_a_job_that_keeps_crashing_workers_is_failed(client):
    result = client.submit(line_job(fault="crash")).result(600)
    assert result.status == "failed"
    assert "workers in a row died on this job" in result.failure
    assert solves_a_line(client)


def test_a_full_disk_refuses_new_jobs_and_loses_none(project, client):
    def fill(leaving):
        shell(small, "rm", "-f", "/var/lib/skerry/filler")
        free = int(shell(small, "df", "--output=avail", "-B1", "/var/lib/skerry").split()[1])
        shell(small, "fallocate", "--length", str(free - leaving), "/var/lib/skerry/filler")

    usual = project.container("cluster")
    options = {
        "network": project.network.name,
        "environment": usual.attrs["Config"]["Env"],
        "volumes": [f"{ROOT}/tests/toy.py:/toy/sitecustomize.py:ro"],
        "tmpfs": {"/var/lib/skerry": "size=100m,uid=10001"},
    }
    usual.stop()
    try:
        with extra_container(project.image, ["agent", "cluster"], **options) as small:
            wait_for_workers(client, 2)
            job = client.submit(line_job(time_limit=5))
            fill(leaving=0)
            eventually(lambda: b"cannot write its store (database or disk is full)" in small.logs())
            assert not job.progress().ended
            fill(leaving=20_000_000)
            with pytest.raises(SkerryError, match="disk is too full for this job; free space"):
                client.submit(line_job())
            assert job.result(120).slope == pytest.approx(3)
            job.delete()
            fill(leaving=80_000_000)
            assert solves_a_line(client)
    finally:
        usual.start()
