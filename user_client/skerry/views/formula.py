"""A formula as people read it: the pick, the front around it, and how the user's own formulas did."""

from collections.abc import Iterator
from typing import cast

from skerry.views import fit
from skerry.views.blocks import Block, Chart, Grid, Remark, Trace
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import to_text
from skerry_shared.models.formula.findings import FormulaFindings
from skerry_shared.protocol.results import Result

TABLE_DIGITS = 4


def blocks(result: Result) -> Iterator[Block]:
    found = cast(FormulaFindings, result.found())
    yield fit.equation(found.target, found.formula)
    yield Grid(
        "The best formula of each size",
        ("size", "error", "held-out error", "formula"),
        [
            (member.size, member.error, member.held_out_error, _short(member.formula))
            for member in found.front
        ],
        marked=next((row for row, member in enumerate(found.front) if member.formula == found.formula), None),
    )
    if found.starts:
        yield Grid(
            "Starting formulas",
            ("as given", "error", "fitted", "error"),
            [(_short(one.formula), one.error, _short(one.fitted), one.fitted_error) for one in found.starts],
        )
    held_out = (
        f"on {found.held_out_rows:,} rows that the search never saw"
        if found.held_out_rows
        else "with each row left out of the fit in turn"
    )
    yield Remark(f"Errors are root mean squares over {found.rows:,} rows; held-out errors are {held_out}.")
    yield from map(Remark, found.remarks)


def charts(result: Result) -> Iterator[Chart]:
    front = cast(FormulaFindings, result.found()).front
    sizes = [member.size for member in front]
    traces = [
        Trace("all rows", sizes, [member.error for member in front], "steps"),
        Trace("held out", sizes, [member.held_out_error for member in front], "points"),
    ]
    yield from fit.charts(result)
    yield Chart("The front", "size", "error", traces, log_y=all(member.error > 0 for member in front))


def _short(formula: str) -> str:
    return to_text(parse(formula), TABLE_DIGITS)
