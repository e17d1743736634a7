import subprocess

import pytest

import skerry
from tests.cluster.project import Project, wait_for_workers
from tests.containers import engine, free_port


@pytest.fixture(scope="package")
def tls(tmp_path_factory):
    """A folder with a self-signed certificate for the broker."""
    folder = tmp_path_factory.mktemp("tls")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=broker.test"
    names = ["-addext", "subjectAltName=DNS:broker.test"]
    subprocess.run([*request.split(), *names], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="package")
def project(tls):
    """One cluster for all the tests, each of which leaves it as it was: idle, with two workers."""
    engine()
    settings = {"SKERRY_TLS": str(tls), "SKERRY_TLS_PORT": str(free_port())}
    with Project("deploy/tls.yml", "tests/cluster/toy.yml", **settings) as project:
        project.scale(2)
        yield project


@pytest.fixture
def client(project):
    with skerry.Client(project.url) as client:
        client.outage_seconds = 600  # on a busy machine a broker takes minutes to restart
        wait_for_workers(client, 2)
        yield client
        for job in client.jobs():
            if not job.ended:
                client.job(job.id).cancel()
