"""`skerry lsystem`."""

from typing import TYPE_CHECKING, Any

import click

from skerry.cli import options
from skerry.cli.searching import searching

if TYPE_CHECKING:
    from skerry_shared.protocol.jobs import Job


@click.command()
@click.option(
    "--columns",
    callback=options.comma_list,
    metavar="A,B",
    help="The series, or several realisations of it.  [default: every column of numbers]",
)
@click.option(
    "--words", is_flag=True, help="DATA is text: one derived word, or successive ones, a line each."
)
@click.option(
    "--path", callback=options.comma_list, metavar="X,Y", help="The rows are the corners of a drawn curve."
)
@click.option(
    "--wrap",
    type=float,
    metavar="P",
    help="The values are headings that wrap around at P, or 0 if not.  [default: 360 or 2π, where they do]",
)
@click.option("--horizon", type=int, metavar="H", help="How many points to continue by.  [default: 20]")
@options.time
@click.option(
    "--fitness",
    type=click.Choice(["likelihood", "equation4"], case_sensitive=False),
    help="How to score a model: by its likelihood, or as the paper does.  [default: likelihood]",
)
@click.option(
    "--method",
    type=click.Choice(["auto", "paper"], case_sensitive=False),
    help="`paper` runs the paper's genetic algorithm alone.  [default: auto]",
)
@searching
def lsystem(**settings: Any) -> "Job":
    """Find the L-system behind a series, a drawing or a word."""
    from skerry_shared.models.lsystem.job import LSystemJob

    return LSystemJob(**settings)
