"""`skerry fit`."""

from typing import TYPE_CHECKING, Any

import click

from skerry.cli import options
from skerry.cli.searching import searching

if TYPE_CHECKING:
    from skerry_shared.protocol.jobs import Job


def _assignments(texts: tuple[str, ...]) -> dict[str, str]:
    parts = (part.partition("=") for text in texts for part in text.split(",") if part.strip())
    return {name.strip(): value for name, _, value in parts}


def named_numbers(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, float]:
    try:
        return {name: float(value) for name, value in _assignments(texts).items()}
    except ValueError:
        raise click.BadParameter("write it as b1=500,b2=1e-4, with a point for decimals") from None


def _bounds(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, tuple[float | None, float | None]]:
    def interval(text: str) -> tuple[float | None, float | None]:
        lower, upper = (float(end) if end.strip() else None for end in text.split(":"))
        return lower, upper

    try:
        return {name: interval(value) for name, value in _assignments(texts).items()}
    except ValueError:
        raise click.BadParameter("write it as b1=0:500,b2=0: and leave an open end empty") from None


parameters = options.combined(
    click.option(
        "--guess", multiple=True, callback=named_numbers, metavar="A=1,B=2", help="Where to look first."
    ),
    click.option(
        "--bounds",
        multiple=True,
        callback=_bounds,
        metavar="A=0:5,B=0:",
        help="Limits on parameters. Equal ends hold one fixed.",
    ),
    click.option(
        "--shared", default="", metavar="A,B", help="With --group: parameters common to all groups."
    ),
    click.option(
        "--derive",
        multiple=True,
        metavar="NAME=FORMULA",
        help='Quantities of the parameters, such as "half_life=log(2)/k", with ; between several.',
    ),
)


@click.command()
@click.option("--target", required=True, metavar="COL", help="The column that the model should give.")
@click.option(
    "--model",
    required=True,
    metavar="FORMULA",
    help='Such as "b1*(1-exp(-b2*x))". Names that are not columns are its parameters.',
)
@parameters
@options.fitting
@searching
def fit(**settings: Any) -> "Job":
    """Fit a model that you give, with no need for starting values."""
    from skerry_shared.models.fit.job import FitJob

    return FitJob(**settings)
