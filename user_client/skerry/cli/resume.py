"""`skerry resume`."""

from pathlib import Path
from typing import Any

import click

from skerry.cli import options
from skerry.cli.searching import divided


@click.command()
@click.argument("earlier", metavar="ID|RESULT.json")
@click.argument("data", required=False)
@options.search
def resume(earlier: str, data: str | None, **arguments: Any) -> None:
    """Go on with an earlier search.

    Give a saved result and its DATA, or the id of a job on a cluster.
    """
    from skerry.report import folder

    run, budget = divided(**arguments)
    start = earlier if run.url and not Path(earlier).exists() else folder.load(Path(earlier))
    if not (run.url or data):
        raise click.UsageError("a result does not hold its data; name the data file after it")
    run.to_its_end(lambda client: client.prepare_resumed(start, data, **budget))
