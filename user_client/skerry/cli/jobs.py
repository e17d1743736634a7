"""The commands that follow jobs on a cluster."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from skerry.cli import options

if TYPE_CHECKING:
    from skerry.client import Client
    from skerry_shared.protocol.messages.commands import Progress

on_cluster = options.combined(options.cluster_url, options.as_json)
on_job = options.combined(click.argument("job", metavar="ID"), on_cluster)


@click.command()
@on_cluster
def jobs(url: str, as_json: bool) -> None:
    """List the jobs, oldest first."""
    with _client(url) as client:
        found = client.jobs()
    if as_json:
        click.echo(json.dumps([job.model_dump(mode="json") for job in found]))
    else:
        _tabulate(found)


@click.command()
@on_job
def status(job: str, url: str, as_json: bool) -> None:
    """Show how a job stands."""
    with _client(url) as client:
        _describe(client.job(job).progress(), as_json)


@click.command()
@on_job
def watch(job: str, url: str, as_json: bool) -> None:
    """Follow a job until it ends. Ctrl-C leaves it running."""
    from skerry.cli.presenting import present
    from skerry.cli.progress import live_progress

    with _client(url) as client:
        with live_progress() as show:
            for progress in client.job(job).watch():
                show(progress)
        present(client.job(job).result(), as_json)


@click.command()
@on_job
@options.saving
def result(job: str, url: str, as_json: bool, out: Path | None, overwrite: bool) -> None:
    """Print a job's result, waiting for it if need be."""
    from skerry.cli.presenting import present

    if out:
        from skerry.report import folder

        folder.check(out, overwrite)
    with _client(url) as client:
        present(client.job(job).result(), as_json, out, overwrite)


@click.command()
@on_job
def cancel(job: str, url: str, as_json: bool) -> None:
    """Stop a job. Its result keeps the best model so far."""
    with _client(url) as client:
        _describe(client.job(job).cancel(), as_json)


@click.command()
@on_job
def delete(job: str, url: str, as_json: bool) -> None:
    """Remove an ended job, with its data and its result."""
    with _client(url) as client:
        client.job(job).delete()
    click.echo(json.dumps({"id": job, "deleted": True}) if as_json else f"Deleted job {job}.")


@click.command()
@on_cluster
def workers(url: str, as_json: bool) -> None:
    """List the workers."""
    with _client(url) as client:
        found = client.workers()
    if as_json:
        click.echo(json.dumps([worker.model_dump() for worker in found]))
    else:
        from skerry.views.blocks import Grid
        from skerry.views.terminal import show

        rows = [(one.id, one.threads, one.evaluations, ", ".join(one.jobs)) for one in found]
        show([Grid("", ("worker", "threads", "candidates", "jobs"), rows)])


def _client(url: str) -> "Client":
    from skerry.client import Client

    return Client(url or options.LOCAL_CLUSTER)


def _describe(progress: "Progress", as_json: bool) -> None:
    if as_json:
        click.echo(progress.model_dump_json())
        return
    from skerry.views.blocks import Remark
    from skerry.views.terminal import show

    _tabulate([progress])
    if progress.best:
        show([Remark(f"Best so far: {progress.best.text}")])
    if progress.failure:
        show([Remark(f"Failure: {progress.failure}")])


def _tabulate(found: Sequence["Progress"]) -> None:
    from skerry.views.blocks import Grid
    from skerry.views.terminal import show

    header = ("id", "kind", "status", "seconds", "candidates", "workers", "error")
    rows = [
        (
            job.id,
            job.kind,
            job.status,
            round(job.seconds, 1),
            job.evaluations,
            job.workers,
            job.best.error if job.best else None,
        )
        for job in found
    ]
    show([Grid("", header, rows)])
