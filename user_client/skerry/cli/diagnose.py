"""`skerry diagnose`."""

from typing import Any

import click

from skerry.cli import options


@click.command()
@click.argument("data")
@click.option("--column", metavar="COL", help="The series; not needed if there is only one.")
@options.time
@click.option("--degree", type=click.IntRange(0, 30), metavar="N", help="Fix the polynomial trend's degree.")
@click.option("--pieces", type=click.IntRange(1, 1000), metavar="N", help="Fix the spline trend's pieces.")
@options.reading
@options.as_json
def diagnose(as_json: bool, **arguments: Any) -> None:
    """Describe a series: its trend, steps, seasons, chaos and noise."""
    import json

    from skerry.diagnose import diagnosis, view
    from skerry.views.terminal import show

    found = diagnosis.diagnose(**arguments)
    if as_json:
        click.echo(json.dumps(found.model_dump()))
    else:
        show(view.blocks(found))
