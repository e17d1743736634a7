"""`skerry discover`."""

from typing import TYPE_CHECKING, Any

import click

from skerry.cli import options
from skerry.cli.searching import searching

if TYPE_CHECKING:
    from skerry_shared.protocol.jobs import Job


@click.command()
@click.option("--column", metavar="COL", help="The series.  [default: the only column of numbers]")
@click.option("--horizon", type=int, required=True, metavar="H", help="How many rows to forecast.")
@options.time
@searching
def discover(**arguments: Any) -> "Job":
    """Find which kind of process a series is, and forecast it."""
    from skerry_shared.models.discover.job import DiscoverJob

    return DiscoverJob(**arguments)
