"""`skerry formula`."""

from typing import TYPE_CHECKING, Any

import click

from skerry.cli import options
from skerry.cli.formula_knowledge import knowledge_options
from skerry.cli.searching import searching

if TYPE_CHECKING:
    from skerry_shared.protocol.jobs import Job


@click.command()
@click.option(
    "--target", required=True, metavar="COL", help="The column that the formula should give, or several."
)
@click.option(
    "--features",
    callback=options.comma_list,
    metavar="A,B",
    help="The columns that it may use.  [default: all others]",
)
@click.option(
    "--labels",
    callback=options.comma_list,
    metavar="A,B",
    help='The columns whose numbers only name groups, or "" for none.  [default: as they appear]',
)
@click.option("--start", metavar='"F1; F2"', help="Your own formulas, to begin from and to score.")
@click.option("--operators", metavar="+,-,*,/,sin", help="The only ones that it may use.  [default: all]")
@click.option("--max-size", type=int, metavar="N", help="The most numbers, names and operators in it.")
@knowledge_options
@options.fitting
@searching
def formula(**settings: Any) -> "Job":
    """Find a formula for a column of a table, by symbolic regression."""
    from skerry_shared.models.formula.job import FormulaJob

    return FormulaJob(**settings)
