"""Options that several commands share."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

LOCAL_CLUSTER = "amqp://skerry:skerry@127.0.0.1:5672/"

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value, and nothing else.")

time = click.option(
    "--time",
    metavar="COL[,COL]",
    help="The stamps, their parts (year,month), or `none` for the rows as they stand.  [default: the dates]",
)

cluster_url = click.option(
    "--url",
    envvar="SKERRY_URL",
    default=LOCAL_CLUSTER,
    metavar="URL",
    help="The cluster's broker (also SKERRY_URL). By default, that of `docker compose up`.",
)


def comma_list(_context: click.Context, _option: click.Parameter, value: str | None) -> list[str] | None:
    """Split "A,B" as a row of CSV, so that a name with a comma in it can be quoted."""
    if value is None:
        return None
    return [name.strip() for name in next(csv.reader([value], skipinitialspace=True), []) if name.strip()]


def combined(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


reading = combined(
    click.option("--separator", metavar="SIGN", help="What splits the cells, such as ';', tab or space."),
    click.option("--decimal", metavar="SIGN", help="The decimal mark: '.' or ','."),
    click.option(
        "--header-row", metavar="N", help="The line that names the columns, from 1; 0 if none does."
    ),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, by name or by number from 1."),
    click.option("--encoding", metavar="NAME", help="Of a text file, such as utf-8 or cp1251."),
    click.option(
        "--date-format", metavar="FORMAT", help="Such as %d/%m/%Y, or `excel` or `unix` for serials."
    ),
    click.option(
        "--missing", metavar="A,B", help="What stands for a missing value, such as -999,n.d.; or `none`."
    ),
)

saving = combined(
    click.option(
        "--out",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="Save result.json, report.html and the predictions there.",
    ),
    click.option("--overwrite", is_flag=True, help="Let --out replace an earlier result."),
)

fitting = combined(
    click.option("--weights", metavar="COL", help="A column that weighs each row, such as 1/variance."),
    click.option("--sigma", metavar="COL", help="Each row's standard deviation, taken as absolute."),
    click.option("--group", metavar="COL", help="Rows that share a label get constants of their own."),
    click.option(
        "--loss",
        metavar="NAME",
        help="auto, squared, relative, robust, poisson or binomial; or text in y and the prediction f.",
    ),
    click.option("--define", metavar="TEXT", help="Functions of your own, such as gauss(u)=exp(-u^2)."),
    click.option(
        "--no-rows",
        "keep_rows",
        flag_value=False,
        default=None,
        help="Keep the data's rows out of the result and the report.",
    ),
    click.option(
        "--optimizer",
        default="levenberg-marquardt",
        metavar="NAME",
        help="levenberg-marquardt, coordinate-descent, gradient-descent or nelder-mead.",
    ),
)

search = combined(
    click.option(
        "--seconds", "time_limit", type=float, metavar="S", help="How long to search.  [default: 10]"
    ),
    click.option(
        "--generations", type=int, metavar="G", help="A budget for each island, in place of the clock."
    ),
    click.option(
        "--tolerance",
        type=float,
        metavar="E",
        help="Stop at this error, as a share of the target's standard deviation.  [default: near-exact]",
    ),
    click.option("--workers", type=int, metavar="N", help="Embedded workers.  [default: all cores]"),
    click.option(
        "--migration",
        type=click.Choice(["bank", "ring", "free", "none"], case_sensitive=False),
        help="How islands trade chromosomes.  [default: bank]",
    ),
    click.option(
        "--islands", callback=comma_list, metavar="NAME=VALUE,...", help="Other settings of cooperation."
    ),
    click.option(
        "--seed", type=int, metavar="K", help="With one worker and --generations, it fixes the model."
    ),
    click.option(
        "--url", envvar="SKERRY_URL", metavar="URL", help="Send the job to a cluster (also SKERRY_URL)."
    ),
    click.option(
        "--detach", is_flag=True, help="With --url: print the job's id once it is accepted, and return."
    ),
    reading,
    saving,
    as_json,
)
