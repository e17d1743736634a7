"""A fitted model as people read it: the curve, and the parameters with their errors."""

import math
from collections.abc import Iterator
from typing import cast

import numpy as np

from skerry.views.blocks import Block, Chart, Grid, Headline, Remark, Trace
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.export_latex import to_latex
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import SHORT, number_text, quoted, to_text
from skerry_shared.expression.tree import Name
from skerry_shared.models.fit.findings import FitFindings
from skerry_shared.protocol.results import Result
from skerry_shared.regression.findings import ExpressionFindings

CURVE_POINTS = 1000
MOST_DIGITS = 12


def blocks(result: Result) -> Iterator[Block]:
    found = cast(FitFindings, result.found())
    digits = {name: _digits(value, found.standard_errors[name]) for name, value in found.parameters.items()}
    most = max(digits.values(), default=SHORT)
    yield equation(found.target, found.formula, most)
    rows = [
        (name, number_text(value, digits[name]), _error_text(found, name))
        for name, value in found.parameters.items()
    ]
    yield Grid("Parameters", ("parameter", "value", "standard error"), rows)
    yield Remark(f"Error (RMS) {found.error:.4g}, sum of squares {found.rss:.6g}, on {found.rows:,} rows.")
    yield from map(Remark, found.remarks)


def equation(target: str, formula: str, digits: int = SHORT) -> Headline:
    right = parse(formula)
    return Headline(
        f"{quoted(target)} = {to_text(right, digits)}",
        f"{to_latex(Name(target))} = {to_latex(right, digits)}",
    )


def charts(result: Result) -> Iterator[Chart]:
    found = cast(ExpressionFindings, result.found())
    formula = parse(found.formula)
    measured = found.sample[found.target]
    fitted = evaluate(formula, found.sample, len(measured))
    if len(formula.names()) == 1:
        (label,) = formula.names()
        across = found.sample[label]
        dense = np.union1d(across, np.linspace(across.min(), across.max(), CURVE_POINTS))
        curve = Trace("model", dense, evaluate(formula, {label: dense}, len(dense)))
    else:
        label, across = f"fitted {found.target}", fitted
        curve = Trace("model", np.sort(fitted), np.sort(fitted))
    yield Chart("Fit", label, found.target, [Trace("data", across, measured, "points"), curve])
    yield Chart("Residuals", label, "data - model", [Trace("residual", across, measured - fitted, "points")])


def _digits(value: float, error: float) -> int:
    """Enough digits to show the first two of the error, as a narrow peak far from zero needs."""
    if not 0 < error < abs(value):
        return SHORT
    return min(max(SHORT, math.ceil(math.log10(abs(value)) - math.log10(error)) + 2), MOST_DIGITS)


def _error_text(found: FitFindings, name: str) -> str:
    error = found.standard_errors[name]
    if name in found.undetermined:
        return "not determined"
    return number_text(error, 3) if math.isfinite(error) else "unknown"
