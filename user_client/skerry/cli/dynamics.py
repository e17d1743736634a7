"""`skerry dynamics`."""

from typing import TYPE_CHECKING, Any

import click

from skerry.cli.fit import parameters
from skerry.cli.searching import searching

if TYPE_CHECKING:
    from skerry_shared.protocol.jobs import Job


@click.command()
@click.option("--time", metavar="COL", help="The times, which may be uneven.  [default: the dates]")
@click.option("--columns", metavar="A,B", help="The measured states.  [default: all other columns]")
@click.option("--inputs", metavar="A,B", help="Columns that drive the system, and have no equation.")
@click.option("--group", metavar="COL", help="Rows that share a label are one trajectory.")
@click.option("--horizon", type=int, metavar="H", help="Steps to forecast.  [default: a quarter of the rows]")
@click.option("--model", metavar="EQUATIONS", help="Fit these, such as \"x' = -a*x; y' = a*x - b*y\".")
@click.option("--initial", metavar="X=1,Y=0", help="With --model: initial values that are known.")
@click.option("--initial-time", type=float, metavar="T", help="When they hold.  [default: the first row]")
@parameters
@click.option("--loss", metavar="NAME", help="With --model: any loss of `skerry fit`.")
@click.option(
    "--sigma", metavar="COL", help="With --model: each row's standard deviation, taken as absolute."
)
@click.option("--weights", metavar="COL", help="With --model: a column that weighs each row.")
@click.option("--define", metavar="TEXT", help="Functions of your own, such as hill(u)=u^2/(1+u^2).")
@click.option(
    "--no-rows", "keep_rows", flag_value=False, default=None, help="Keep the data's rows out of the result."
)
@searching
def dynamics(**settings: Any) -> "Job":
    """Find the differential equations behind series, or fit your own."""
    from skerry_shared.models.dynamics.job import DynamicsJob

    return DynamicsJob(**settings)
