"""`skerry predict` and `skerry report`, which work from a saved result alone."""

from pathlib import Path

import click

from skerry.cli import options
from skerry.cli.fit import named_numbers

_result = click.argument("saved", metavar="RESULT.json", type=click.Path(path_type=Path))
_overwrite = click.option("--overwrite", is_flag=True, help="Let --out replace a file.")


@click.command()
@_result
@click.argument("data", required=False)
@click.option(
    "--horizon", type=click.IntRange(min=1), metavar="H", help="Steps ahead.  [default: as searched]"
)
@click.option("--time", metavar="COL", help="The stamps in DATA, or none.  [default: as searched]")
@click.option(
    "--initial",
    multiple=True,
    callback=named_numbers,
    metavar="X=1,Y=0",
    help="For dynamics: where to start.",
)
@options.reading
@click.option(
    "--out", type=click.Path(path_type=Path), metavar="FILE", help="Write there instead of printing."
)
@_overwrite
@options.as_json
def predict(
    saved: Path,
    data: str | None,
    horizon: int | None,
    time: str | None,
    initial: dict[str, float],
    out: Path | None,
    overwrite: bool,
    as_json: bool,
    **reading: str | None,
) -> None:
    """Predict new rows, or steps ahead, from a saved result.

    A formula or fit predicts each row of DATA. A model of a series goes on from the end of DATA, or else from
    the end of the series that it was found on. Columns are matched by name, and the output is CSV.
    DATA is read with the options that the search was given; `auto` takes one back.
    """
    import json

    from skerry.preparing import arranged, read
    from skerry.report import folder, predictions
    from skerry_shared.protocol.jobs import SeriesJob

    if out:
        folder.check_file(out, overwrite)
    result = folder.load(saved)
    table, job = None, result.asked()
    if data is not None:
        changes = reading | ({"time": time} if isinstance(job, SeriesJob) else {})
        job = type(job)(**result.job | {name: value for name, value in changes.items() if value is not None})
        _, table = arranged(job, read(job, data))
    columns = predictions.predict(result, table, horizon, time, initial)
    text = json.dumps(columns) + "\n" if as_json else predictions.as_csv(columns)
    if out:
        folder.write(out, text)
    else:
        click.echo(text, nl=False)
    if blanks := sum(None in row for row in zip(*columns.values(), strict=True)):
        click.echo(f"skerry: rows left empty, for a missing input or an undefined value: {blanks}", err=True)


@click.command()
@_result
@click.option(
    "--out", type=click.Path(path_type=Path), default="report.html", show_default=True, metavar="FILE"
)
@_overwrite
def report(saved: Path, out: Path, overwrite: bool) -> None:
    """Draw a saved result as one HTML file."""
    from skerry.report import folder, page

    html = page.report(folder.load(saved))
    already_there = (
        out.is_file() and out.stat().st_size == len(html.encode()) and out.read_bytes() == html.encode()
    )
    if not already_there:
        folder.check_file(out, overwrite)
        folder.write(out, html)
    click.echo(out)
