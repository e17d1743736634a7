"""A formula as people read it: the pick, the Pareto front around it, and how the user's own formulas did."""

from collections.abc import Iterator
from dataclasses import replace

from skerry.views import regression
from skerry.views.blocks import Block, Chart, Grid, Remark, Trace
from skerry.views.formula_knowledge import knowledge_blocks
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import SHORT, number_text, to_text
from skerry_shared.models.formula.findings import FormulaFindings
from skerry_shared.protocol.results import Result

TABLE_DIGITS = 4
MOST_GROUPS = 40  # that are listed


def blocks(result: Result) -> Iterator[Block]:
    for found in _each_target(result):
        yield regression.equation(found.target, found.formula, _digits(found))
        yield from knowledge_blocks(found, _digits(found))
        if found.groups:
            yield _groups(found)
        yield _front(found)
        if found.starts:
            yield Grid(
                "Starting formulas",
                ("as given", "error", "fitted", "error"),
                [
                    (_short(one.formula, found), one.error, _short(one.fitted, found), one.fitted_error)
                    for one in found.starts
                ],
            )
        yield Remark(f"Errors are root mean squares over {found.rows:,} rows; {_validation(found)}.")
        if any(member.score for member in found.front):
            yield Remark(
                "The pick has the lowest score: its leave-one-out misfit plus a price for size, in nats."
            )
        yield from map(Remark, found.remarks)


def charts(result: Result) -> Iterator[Chart]:
    targets = _each_target(result)
    for found in targets:
        sizes, errors = [member.size for member in found.front], [member.error for member in found.front]
        traces = [
            Trace("all rows", sizes, errors, "steps"),
            Trace(_left_out(found), sizes, [member.held_out_error for member in found.front], "points"),
        ]
        front = Chart("The Pareto front", "size", "error", traces, log_y=min(errors) > 0)
        for chart in (*regression.charts(found), front):
            yield replace(chart, title=f"{found.target}: {chart.title}") if len(targets) > 1 else chart


def _each_target(result: Result) -> list[FormulaFindings]:
    found = result.found(FormulaFindings)
    return list(found.targets.values()) or [found]


def _front(found: FormulaFindings) -> Grid:
    rows = [
        (
            one.size,
            one.error,
            one.held_out_error,
            one.score and round(one.score, 1),
            _short(one.formula, found),
        )
        for one in found.front
    ]
    picked = next((row for row, member in enumerate(found.front) if member.formula == found.formula), None)
    header = ("size", "error", f"{_left_out(found)} error", "score", "formula")
    return Grid("The best formula of each size", header, rows, marked=picked)


def _groups(found: FormulaFindings) -> Grid:
    shown, digits = list(found.groups.items())[:MOST_GROUPS], _digits(found)
    rows = [
        (label, *(number_text(value, digits) for value in own.parameters.values())) for label, own in shown
    ]
    title = (
        "Constants of each group"
        if len(shown) == len(found.groups)
        else f"Constants of the first {len(shown)} groups"
    )
    return Grid(title, (found.group or "", *shown[0][1].parameters), rows)


def _left_out(found: FormulaFindings) -> str:
    return "held-out" if found.held_out_rows else "leave-one-out"


def _validation(found: FormulaFindings) -> str:
    if found.held_out_rows:
        rows = f"{found.held_out_rows:,} rows" + f", in whole groups of {found.held_out_by!r}," * bool(
            found.held_out_by
        )
        return f"held-out errors are on {rows} that neither the search nor the pick saw"
    return "leave-one-out errors test the constants, but not the choice of a formula"


def _digits(found: FormulaFindings) -> int:
    return regression.digits_of(found, found.examples()[0])


def _short(formula: str, found: FormulaFindings) -> str:
    digits = regression.digits_of(found, formula)
    return to_text(parse(formula), TABLE_DIGITS if digits <= SHORT else digits)
