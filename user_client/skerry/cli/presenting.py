"""Prints a result, and saves it if asked."""

from pathlib import Path

import click

from skerry_shared.data.table import Table
from skerry_shared.protocol.results import Result


def present(
    result: Result,
    as_json: bool,
    out: Path | None = None,
    overwrite: bool = False,
    table: Table | None = None,
) -> None:
    """A closed pipe does not keep the model from being saved, nor a full disk from being printed."""
    try:
        _print(result, as_json)
    finally:
        if out:
            _save(result, out, overwrite, table)
    result.raise_if_failed()


def _print(result: Result, as_json: bool) -> None:
    if as_json:
        click.echo(result.to_json())
    elif result.status != "failed" or result.findings:
        from skerry.views import brief
        from skerry.views.terminal import show

        show(brief(result))


def _save(result: Result, out: Path, overwrite: bool, table: Table | None) -> None:
    from skerry.report import folder

    result.found()
    click.echo(f"Saved in {folder.save(result, out, table, overwrite)}", err=True)
