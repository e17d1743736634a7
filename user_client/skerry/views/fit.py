"""A fitted model as people read it: the curve, and the parameters with their errors."""

from collections.abc import Iterator
from itertools import islice

from skerry.views import regression
from skerry.views.blocks import Block, Cell, Chart, Grid, Remark
from skerry.views.regression import ESTIMATE_HEADER, digits_for, digits_of, equation, estimate_rows
from skerry_shared.errors import listed
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import SHORT, number_text, to_text
from skerry_shared.expression.tree import Apply, Expression
from skerry_shared.models.fit.findings import FitFindings
from skerry_shared.protocol.results import Result
from skerry_shared.regression.estimates import Estimates
from skerry_shared.regression.findings import ExpressionFindings
from skerry_shared.regression.objectives import LOSSES

MOST_LINES = 50  # of a table of groups
MOST_EQUIVALENTS = 3
MOST_PARTS = 10


def blocks(result: Result) -> Iterator[Block]:
    found = result.found(FitFindings)
    groups = dict(islice(found.groups.items(), MOST_LINES))
    needed = max(
        digits_of(found, formula) for formula in [own.formula for own in groups.values()] or [found.formula]
    )
    shown = [digits_for(value, found.standard_errors[name]) for name, value in found.parameters.items()]
    yield equation(found.target, found.formula, max([needed, *shown]))
    if rows := list(estimate_rows(found, needed)):
        yield Grid("Shared parameters" if groups else "Parameters", ESTIMATE_HEADER, rows, leads=True)
    if groups and len(found.fits[0].parameters) > len(found.parameters):
        yield _group_grid(found, needed)
    yield Remark(_goodness(found))
    yield from map(Remark, found.remarks)
    yield from _equivalents(found)


def charts(result: Result) -> Iterator[Chart]:
    found = result.found(FitFindings)
    yield from regression.charts(found, {} if found.groups else _parts(found))


def _group_grid(found: FitFindings, digits: int) -> Grid:
    """A line for each estimate if they are few, and otherwise for each group."""
    shared = {row[0] for row in estimate_rows(found)}
    tables = {
        label: [row for row in estimate_rows(own, digits) if row[0] not in shared]
        for label, own in islice(found.groups.items(), MOST_LINES)
    }
    lines = [(label, *row) for label, rows in tables.items() for row in rows]
    if len(lines) <= MOST_LINES / 2:
        return Grid(f"Parameters by {found.group}", (str(found.group), *ESTIMATE_HEADER), lines, leads=True)
    title = f"Parameters by {found.group}, with their standard errors"
    if len(tables) < len(found.groups):
        title += f" ({len(tables)} of {len(found.groups):,}; --out saves them all)"
    header = (str(found.group), *(str(row[0]) for row in next(iter(tables.values()))), "rows")
    cells: list[tuple[Cell, ...]] = [
        (
            label,
            *(f"{row[1]} ± {row[2]}" if str(row[2])[0].isdigit() else f"{row[1]} ({row[2]})" for row in rows),
            found.groups[label].rows,
        )
        for label, rows in tables.items()
    ]
    return Grid(title, header, cells, leads=True)


def _goodness(found: FitFindings) -> str:
    figures = [f"Error (RMS) {found.error:.4g}"]
    if found.chi_squared is None:
        figures.append(f"sum of squares {found.rss:.6g}")
    else:
        name, freedom = (
            "chi-squared" if found.sigma else "deviance",
            found.rows - (found.parameter_count or 0),
        )
        figures.append(f"{name} {found.chi_squared:.6g} on {freedom:,} degrees of freedom")
    if found.r_squared is not None and found.aic is not None:
        figures += [
            f"R² {found.r_squared:.{SHORT if found.r_squared < 0.99999 else 10}g}",
            f"AIC {found.aic:.6g}",
        ]
    text = f"{', '.join(figures)}, on {found.rows:,} rows."
    if found.objective and found.loss != "squared":
        text += (
            f" The loss is {found.loss}" + f": {found.objective.description}" * (found.loss in LOSSES) + "."
        )
    return text


def _equivalents(found: FitFindings) -> Iterator[Remark]:
    """Those of the first fit that has any, by the values in which they differ."""
    fits: dict[str, Estimates] = {f" in the group {label}": own for label, own in found.groups.items()} or {
        "": found
    }
    for where, fit in islice(((where, own) for where, own in fits.items() if own.equivalents), 1):
        own, *others = (
            {name: number_text(value, SHORT) for name, value in values.items()}
            for values in (fit.parameters, *fit.equivalents)
        )
        changes = [
            f"({', '.join(f'{name} = {text}' for name, text in other.items() if text != own[name])})"
            for other in others
            if sorted(other.values()) != sorted(own.values())
        ]
        if changes:
            yield Remark(f"Other values give the same curve{where}: {listed(changes, MOST_EQUIVALENTS)}.")
        else:
            yield Remark("Some parameters can trade values and give the same curve.")


def _parts(found: FitFindings) -> dict[str, ExpressionFindings]:
    """The terms of a sum that have a shape of their own, as peaks do, by their first parameters."""
    inputs, parts = set(found.inputs), {}
    for term in _signed_terms(parse(found.model)):
        names = [name for name in term.names() if name in found.parameters]
        if len(names) > 1 and inputs & set(term.names()):
            fields = {name: getattr(found, name) for name in ("error", "target", "rows", "sample", "spans")}
            formula = to_text(term.substituted(found.parameters))
            parts[f"term with {names[0]}"] = ExpressionFindings(formula=formula, **fields)
    return parts if 1 < len(parts) <= MOST_PARTS else {}


def _signed_terms(node: Expression) -> list[Expression]:
    match node:
        case Apply("add" | "sub" as operator, (left, right)):
            return [
                *_signed_terms(left),
                *(-term if operator == "sub" else term for term in _signed_terms(right)),
            ]
    return [node]
