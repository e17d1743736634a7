"""The project's own Compose file, run under a name, a port and a password of its own."""

import os
import secrets
import subprocess
import tempfile
import warnings
from contextlib import contextmanager
from pathlib import Path

from tests.containers import ROOT, engine, eventually, free_port

AGENTS = ("user", "cluster", "migration", "worker")
SERVICES = ("rabbitmq", *AGENTS, "dashboard")


class Project:
    def __init__(self, *overrides, **settings):
        """`overrides` are further Compose files, and `settings` their variables."""
        self.name = f"skerry-test-{secrets.token_hex(3)}"
        self.password = f"{secrets.token_hex(6)}/+="
        port = free_port()
        self.url = f"amqp://skerry:{self.password}@127.0.0.1:{port}/"
        # An image named in SKERRY_IMAGE is taken as it is; any other is built from this checkout.
        self._builds = "SKERRY_IMAGE" not in os.environ
        self.image = os.environ.get("SKERRY_IMAGE", "skerry-test")
        self._files = [f"--file={file}" for file in ("docker-compose.yml", *overrides)]
        self._folder = (
            tempfile.TemporaryDirectory()
        )  # so that `skerry scale` leaves the checkout's .env alone
        (settings_file := Path(self._folder.name, ".env")).touch()
        self._files.append(f"--env-file={settings_file}")
        own = {"SKERRY_IMAGE": self.image, "SKERRY_PASSWORD": self.password, "SKERRY_PORT": str(port)}
        own["SKERRY_DASHBOARD_PORT"] = str(free_port())
        self.dashboard = f"http://127.0.0.1:{own['SKERRY_DASHBOARD_PORT']}"
        self._settings = {"SKERRY_BIND": "", "SKERRY_THREADS": "", **own, **settings}

    def __enter__(self):
        try:
            self.up(*["--build"] * self._builds)
        except BaseException as error:
            error.add_note(self.logs()[-3000:])
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        # An old engine can miscount a network's endpoints and refuse to remove it: no fault of the cluster.
        done = self.compose("down", "--volumes", "--remove-orphans", "--timeout=0", check=False)
        self._folder.cleanup()
        if done.returncode:
            warnings.warn(f"{self.name} was not wholly removed: {done.stderr}", stacklevel=1)

    def compose(self, *arguments, check=True, **settings):
        command = ["docker", "compose", "--progress=quiet", "-p", self.name, *self._files, *arguments]
        environment = {**os.environ, **self._settings, **settings}
        done = subprocess.run(
            command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=3600
        )
        assert not (check and done.returncode), done.stdout[-3000:] + done.stderr[-3000:]
        return done

    def up(self, *arguments):
        self.compose("up", "--detach", "--wait", *arguments)

    def scale(self, workers):
        self.up("--no-recreate", f"--scale=worker={workers}")

    def containers(self, service):
        labels = [f"com.docker.compose.project={self.name}", f"com.docker.compose.service={service}"]
        return sorted(engine().containers.list(all=True, filters={"label": labels}), key=lambda one: one.name)

    def container(self, service):
        return self.containers(service)[0]

    def logs(self, *services):
        return self.compose("logs", "--no-color", *services).stdout

    @property
    def network(self):
        return engine().networks.get(f"{self.name}_default")

    def queues(self):
        listing = ["rabbitmqctl", "--silent", "list_queues", "name"]
        return shell(self.container("rabbitmq"), *listing, user="rabbitmq").split()


def shell(container, *command, user=""):
    code, output = container.exec_run(list(command), user=user)
    assert code == 0, output
    return output.decode()


def vitals(container):
    """The resident megabytes and the threads of a container's main process."""
    status = dict(line.split(":", 1) for line in shell(container, "cat", "/proc/1/status").splitlines())
    return {"megabytes": int(status["VmRSS"].split()[0]) / 1000, "threads": int(status["Threads"])}


@contextmanager
def extra_container(image, command, **options):
    """A container beside the project's."""
    container = engine().containers.create(image, command, **options)
    try:
        container.start()
        yield container
    finally:
        container.remove(force=True, v=True)


def wait_for_workers(client, count):
    eventually(lambda: len(client.workers()) == count)
