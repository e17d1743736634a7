"""`skerry export`, which writes a saved formula or fit as code for other programs."""

from pathlib import Path

import click


@click.command()
@click.argument("saved", metavar="RESULT.json", type=click.Path(path_type=Path))
@click.option(
    "--as", "form", type=click.Choice(["python", "spreadsheet", "latex"]), default="python", show_default=True
)
@click.option("--cells", metavar="COL=B2,...", help="Each column's cell.  [default: A2, B2 and so on]")
@click.option("--target", metavar="COL", help="Which of several targets.")
def export(saved: Path, form: str, cells: str | None, target: str | None) -> None:
    """Print a formula or fit as Python, or for a spreadsheet."""
    from skerry.report import folder
    from skerry_shared.errors import InputError, listed, suggestion
    from skerry_shared.expression.export.sources import columns_of
    from skerry_shared.expression.export.to_latex import to_latex
    from skerry_shared.expression.export.to_spreadsheet import cells_for, read_cells
    from skerry_shared.expression.grammar import parse
    from skerry_shared.regression.findings import ExpressionFindings

    if cells is not None and form != "spreadsheet":
        raise InputError("only a spreadsheet has cells; add --as spreadsheet, or leave --cells out")
    result = folder.load(saved)
    if not isinstance(found := result.found(), ExpressionFindings):
        raise InputError(f"the result of a {result.kind} job cannot be exported; give a formula's or a fit's")
    targets: dict[str, ExpressionFindings] = getattr(found, "targets", {}) or {found.target: found}
    if target is None and len(targets) > 1:
        raise InputError(f"the result has several targets ({listed(list(targets))}); name one with --target")
    if target is not None:
        if target not in targets:
            raise InputError(f"the result has no target {target[:50]!r}; {suggestion(target[:50], targets)}")
        found = targets[target]

    if form == "python":
        click.echo(found.python(), nl=False)
    elif form == "latex":
        click.echo(to_latex(parse(found.formula)))
    else:
        places = cells_for(columns_of(parse(found.formula), found.sources()), read_cells(cells or ""))
        click.echo(found.spreadsheet(places))
        if places and not cells:
            legend = ", ".join(f"{column!r} in {cell}" for column, cell in places.items())
            click.echo(f"skerry: it takes {legend}", err=True)
