"""What the searching commands share: the way from a job to a printed result."""

import functools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from skerry.cli import options

if TYPE_CHECKING:
    from skerry.client import Client
    from skerry.preparing import PreparedJob
    from skerry_shared.protocol.jobs import Job
    from skerry_shared.protocol.results import Result


def searching(make_job: Callable[..., "Job"]) -> Callable[..., None]:
    """Turn a function that makes a job into a command that runs it."""

    @click.argument("data")
    @options.search
    @functools.wraps(make_job)
    def command(**arguments: Any) -> None:
        from skerry.preparing import prepare

        run, settings = divided(**arguments)
        prepared = prepare(make_job(**settings))
        run.to_its_end(lambda _: prepared)

    return command


def divided(
    migration: str | None, islands: list[str] | None, **arguments: Any
) -> tuple["Run", dict[str, Any]]:
    """A command's arguments as those of its run and those of its job. The job's defaults fill the rest."""
    run = Run(**{field.name: arguments.pop(field.name) for field in fields(Run)})
    arguments["cooperation"] = _cooperation(migration, islands or []) or None
    return run, {name: value for name, value in arguments.items() if value is not None}


@dataclass(frozen=True)
class Run:
    """Where a job runs and what becomes of its result."""

    url: str | None
    workers: int | None
    detach: bool
    out: Path | None
    overwrite: bool
    as_json: bool

    def __post_init__(self) -> None:
        if self.detach and not self.url:
            raise click.UsageError("--detach needs a cluster to leave the job with; give --url")
        if self.detach and self.out:
            raise click.UsageError("--detach leaves nothing to save yet; give --out to `skerry result` later")
        if self.out:
            from skerry.report import folder

            folder.check(self.out, self.overwrite)

    def to_its_end(self, prepare: Callable[["Client"], "PreparedJob"]) -> None:
        import json

        from skerry.cli.presenting import present
        from skerry.cli.progress import live_progress
        from skerry.cli.signals import as_ctrl_c
        from skerry.client import Client

        out, overwrite = self.out, self.overwrite

        def keep(best: "Result") -> None:
            from skerry.report import folder

            nonlocal out, overwrite
            if out:
                with suppress(OSError):  # the search goes on, and the last attempt to save will tell
                    out, overwrite = folder.save_result(best, out, overwrite), True

        with as_ctrl_c() as interrupter:
            with Client(self.url, self.workers) as client:
                job = client.send(prepared := prepare(client))
                if self.detach:
                    click.echo(json.dumps({"id": job.id, "status": "queued"}) if self.as_json else job.id)
                    return
                with live_progress() as show:
                    result, interrupted = job.finish(show, keep if out else None)
                    interrupter.armed = False  # all that is left is to save
            if not interrupted or result.findings:
                present(result, self.as_json, out, overwrite, prepared.table)
        if interrupted:
            raise KeyboardInterrupt


def _cooperation(migration: str | None, pairs: list[str]) -> dict[str, str]:
    from skerry_shared.errors import suggestion
    from skerry_shared.evolution.island_settings import Cooperation

    settings = {"migration": migration} if migration else {}
    for pair in pairs:
        name, _, value = (part.strip() for part in pair.partition("="))
        name = name.replace("-", "_")
        if name not in Cooperation.model_fields:
            raise click.UsageError(
                f"--islands has no setting {name!r}; {suggestion(name, Cooperation.model_fields)}"
            )
        settings[name] = value
    return settings
