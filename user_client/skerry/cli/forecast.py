"""`skerry forecast`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from skerry.cli import options
from skerry.cli.searching import searching

if TYPE_CHECKING:
    from skerry_shared.protocol.jobs import Job


@click.command()
@click.option("--column", metavar="COL", help="The column to forecast; not needed if there is only one.")
@click.option(
    "--horizon", type=int, metavar="H", help="How many rows ahead; with --known, all that are given."
)
@click.option("--id", metavar="COL", help="The column that tells many series apart.")
@click.option(
    "--known",
    callback=options.comma_list,
    metavar="A,B",
    help="Columns that are known ahead, in last rows where the target is empty.",
)
@click.option(
    "--season", metavar="N[,M]", help="The seasons, in rows.  [default: from the stamps and the data]"
)
@click.option(
    "--floor",
    metavar="X|none",
    help="The least value that the series can take.  [default: 0 for counts and amounts]",
)
@click.option("--level", metavar="80,95", help="Further bands, in percent, beside the one of 90.")
@click.option("--keep-spikes", is_flag=True, help="Take lone, far values as they are.")
@click.option(
    "--with",
    "channels",
    callback=options.comma_list,
    metavar="auto|A,B",
    help="Other columns to match on as well; `auto` picks those that help.",
)
@click.option(
    "--backtest", type=int, default=0, metavar="N", help="Test on N rolling origins, unseen in tuning."
)
@click.option(
    "--gene",
    "genes",
    multiple=True,
    metavar="NAME=VALUE",
    help="Fix a gene to a value, to choices (a|b) or to a range (50..400). Give it once for each gene.",
)
@options.time
@searching
def forecast(genes: tuple[str, ...], channels: Sequence[str] = (), **settings: Any) -> "Job":
    """Forecast one series or many, with prediction intervals."""
    from skerry_shared.models.forecast.genome.restrictions import parsed_pairs
    from skerry_shared.models.forecast.job import ForecastJob

    names = list(channels)
    return ForecastJob(channels="auto" if names == ["auto"] else names, genes=parsed_pairs(genes), **settings)
