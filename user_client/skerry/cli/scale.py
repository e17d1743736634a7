"""`skerry scale`: the docker SDK finds the running project, and Compose changes it."""

import os
import subprocess
from pathlib import Path
from typing import Any

import click

from skerry_shared.limits import MAX_WORKERS

COMPOSE_LABEL = "com.docker.compose"


@click.command()
@click.argument("count", metavar="N", type=click.IntRange(0, MAX_WORKERS))
@click.option(
    "--project",
    envvar="COMPOSE_PROJECT_NAME",
    metavar="NAME",
    help="Which Compose project, if several clusters run here.",
)
def scale(count: int, project: str | None) -> None:
    """Set the number of workers that `docker compose up` started."""
    from skerry_shared.errors import SkerryError

    agent = _find_agent(project)
    project = agent["Labels"][f"{COMPOSE_LABEL}.project"]
    files = agent["Labels"][f"{COMPOSE_LABEL}.project.config_files"].split(",")
    command = ["docker", "compose", "--progress=quiet", "-p", project, *(f"--file={file}" for file in files)]
    command += ["up", "--detach", "--no-deps", "--no-recreate", f"--scale=worker={count}", "worker"]
    done = subprocess.run(command, env={**os.environ, **_settings(agent)}, capture_output=True, text=True)
    if done.returncode:
        raise SkerryError(f"`docker compose` could not scale {project}: {' '.join(done.stderr.split())}")
    _remember(count, agent["Labels"])
    click.echo(f"The cluster {project} has {count} worker{'s' * (count != 1)}.")


def _remember(count: int, labels: dict[str, str]) -> None:
    """Keep the count where the next `up` reads it, which would otherwise go back to one worker."""
    named = labels.get(f"{COMPOSE_LABEL}.project.environment_file", "").rpartition(",")[2]
    path = Path(named or Path(labels[f"{COMPOSE_LABEL}.project.working_dir"], ".env"))
    try:
        lines = path.read_bytes().splitlines() if path.exists() else []
        kept = [line for line in lines if not line.startswith(b"SKERRY_WORKERS=")]
        path.write_bytes(b"\n".join([*kept, b"SKERRY_WORKERS=%d\n" % count]))
    except OSError as error:
        click.echo(
            f"Cannot write {path} ({error.strerror}), so set SKERRY_WORKERS for the next `up`.", err=True
        )


def _find_agent(project: str | None) -> dict[str, Any]:
    """The configuration of the project's cluster agent, which is there even when no worker is."""
    import docker

    from skerry_shared.errors import InputError, SkerryError, suggestion

    labels = ["skerry.agent", f"{COMPOSE_LABEL}.service=cluster", f"{COMPOSE_LABEL}.oneoff=False"]
    try:
        containers = docker.from_env().containers.list(filters={"label": labels}, ignore_removed=True)
    except docker.errors.DockerException:
        raise SkerryError("no Docker engine answers; start Docker, and check that you may use it") from None
    found = {one.labels[f"{COMPOSE_LABEL}.project"]: one.attrs["Config"] for one in containers}
    if not found:
        raise InputError("no cluster runs on this Docker engine; start one with `docker compose up`")
    if project is None and len(found) > 1:
        raise InputError(f"several clusters run here; give --project with one of {', '.join(sorted(found))}")
    if project is not None and project not in found:
        raise InputError(f"no cluster runs as the project {project!r}; {suggestion(project, found)}")
    return dict(found[project or next(iter(found))])


def _settings(agent: dict[str, Any]) -> dict[str, str]:
    """The settings that the cluster was started with, which this shell may not have."""
    environment = dict(entry.split("=", 1) for entry in agent["Env"] if "=" in entry)
    login = environment.get("SKERRY_URL", "").partition("://")[2].rpartition("@")[0]
    return {
        "SKERRY_IMAGE": agent["Image"],
        "SKERRY_PASSWORD": login.partition(":")[2],
        "SKERRY_THREADS": environment.get("SKERRY_THREADS", ""),
    }
