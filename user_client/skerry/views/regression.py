"""What the views of a formula and of a fit share: the equation, a table of estimates, and the charts."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.views.blocks import Cell, Chart, Headline, Trace
from skerry_shared.data.category import Category
from skerry_shared.data.table import Table
from skerry_shared.expression.export.to_latex import to_latex
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import SHORT, number_text, quoted, to_text
from skerry_shared.expression.rewriting.rounding import digits_needed
from skerry_shared.expression.tree import Name
from skerry_shared.record import Floats
from skerry_shared.regression.estimates import Estimates
from skerry_shared.regression.findings import ExpressionFindings

CURVE_POINTS = 600
MOST_DIGITS = 12
MOST_COLOURS, MOST_CURVES = 12, 100  # groups that get a colour of their own, and that are drawn at all
MOST_INPUTS = 8  # that get a chart
DECADES = 100.0  # the ratio of the ends of an axis from which it may be logarithmic
ESTIMATE_HEADER = ("parameter", "value", "standard error", "95% interval")


def equation(target: str, formula: str, digits: int = SHORT) -> Headline:
    right = parse(formula)
    return Headline(
        f"{quoted(target)} = {to_text(right, digits)}",
        f"{to_latex(Name(target))} = {to_latex(right, digits)}",
    )


def digits_of(found: ExpressionFindings, formula: str) -> int:
    """The digits that `formula` needs to keep its accuracy, if all its names are columns of numbers."""
    columns = found.sample or {name: np.linspace(*ends, 64) for name, ends in found.spans.items()}
    tree = parse(formula)
    return digits_needed(tree, columns, found.error) if set(tree.names()) <= set(columns) else SHORT


def digits_for(value: float, error: float, least: int = SHORT) -> int:
    """Enough digits to show the first two of the error, as a narrow peak far from zero needs."""
    if not 0 < error < abs(value) < math.inf:
        return least
    return min(max(least, math.ceil(math.log10(abs(value)) - math.log10(error)) + 2), MOST_DIGITS)


def estimate_rows(estimates: Estimates, digits: int = SHORT) -> Iterator[tuple[Cell, ...]]:
    """The parameters to at least `digits`, and then the derived quantities, under ESTIMATE_HEADER."""
    errors = estimates.standard_errors | estimates.derived_errors
    for name, value in (estimates.parameters | estimates.derived).items():
        error, own = errors[name], digits_for(value, errors[name])
        ends = [number_text(end, digits_for(value, error, 4)) for end in estimates.intervals.get(name, ())]
        spread = number_text(error, 3) if math.isfinite(error) else "unknown"
        yield (
            name if name in estimates.parameters else f"{name} (derived)",
            number_text(value, max(own, digits) if name in estimates.parameters else own),
            "not determined" if name in estimates.undetermined else spread,
            " to ".join(ends) if error else "",
        )


def charts(
    found: ExpressionFindings, parts: Mapping[str, ExpressionFindings] | None = None
) -> Iterator[Chart]:
    """The model along each input, and the residuals. `parts` of the model are drawn beside it."""
    plot = _Plot(found)
    if found.sample and len(plot.inputs) != 1:
        yield plot.parity()
    for name in plot.inputs[:MOST_INPUTS]:
        yield plot.along(name, parts or {})
    if found.sample:
        yield from plot.residuals()


class _Plot:
    """Draws only through `predictions`, so it needs to know nothing of the model."""

    def __init__(self, found: ExpressionFindings) -> None:
        self._found = found
        levels = found.levels or {name: list(dict.fromkeys(own)) for name, own in found.sample_labels.items()}
        self._family = found.group if found.group in levels else next(iter(levels), None)
        self._levels = levels
        self._labels = levels[self._family][:MOST_CURVES] if self._family else [""]
        self._columns = found.sample or {name: np.array(ends) for name, ends in found.spans.items()}
        every = np.arange(len(self._columns[found.target]))
        self._rows = dict.fromkeys(self._labels, every)
        if found.sample:
            self._table = found.sample_table()
            self._fitted = found.predictions(self._table)["prediction"]
            if self._family:
                self._rows = self._table.category(self._family).rows_by_label()
        # An input that is constant within each group, as a dose may be, has no curve.
        self.inputs = [
            name
            for name in found.inputs
            if any(np.ptp(self._columns[name][own]) for own in self._rows.values())
        ]

    def along(self, name: str, parts: Mapping[str, ExpressionFindings]) -> Chart:
        """With other inputs, those stay at their medians, and the points are partial residuals."""
        found, across, alone = self._found, self._columns[name], len(self.inputs) == 1
        log_x = _crowds_at_zero(across) and name not in found.origins
        traces, measured = [], self._columns[found.target].copy()
        for label in self._labels:
            rows = self._rows[label]
            if found.sample and (not alone or len(self._levels) > 1):
                there = found.predictions(self._section(name, across[rows], label))["prediction"]
                measured[rows] += there - self._fitted[rows]
            dense = (np.geomspace if log_x else np.linspace)(across.min(), across.max(), self._curve_points)
            dense = dense[(across[rows].min() <= dense) & (dense <= across[rows].max())]
            dense = np.union1d(dense, across[rows])
            section, x = self._section(name, dense, label), self._axis(name, dense)
            curve = found.predictions(section)
            if len(self._labels) == 1:
                for band, prefix in (("a new row, 90%", ""), ("the curve, 95%", "curve_")):
                    if f"{prefix}lower" in curve and (
                        prefix or not (found.objective and found.objective.two_classes)
                    ):
                        traces.append(
                            Trace(band, x, curve[f"{prefix}lower"], "band", curve[f"{prefix}upper"])
                        )
                traces += [
                    Trace(title, x, part.predictions(section)["prediction"], "dashed")
                    for title, part in parts.items()
                ]
            many = len(self._labels) > MOST_COLOURS
            traces.append(
                Trace(label * (not many) or "model", x, curve["prediction"], "faint" if many else "line")
            )
        if found.sample:
            traces = [*self._points(self._axis(name, across), measured, self._sigmas), *traces]
        title = "Fit" if alone else f"Along {name}, with the other inputs at their medians"
        return Chart(title, name, found.target, traces, log_x=log_x, log_y=_crowds_at_zero(measured))

    def parity(self) -> Chart:
        target, measured = self._found.target, self._columns[self._found.target]
        line = Trace("model", np.sort(self._fitted), np.sort(self._fitted), "faint")
        log = _crowds_at_zero(measured) and bool((self._fitted > 0).all())
        traces = [*self._points(self._fitted, measured, self._sigmas), line]
        return Chart("Fit", f"fitted {target}", target, traces, log_x=log, log_y=log)

    def residuals(self) -> Iterator[Chart]:
        """As they are, with any error bars; and weighted, where rows differ in the error to be expected."""
        found, measured = self._found, self._columns[self._found.target]
        name = self.inputs[0] if len(self.inputs) == 1 else f"fitted {found.target}"
        across = self._columns[name] if len(self.inputs) == 1 else self._fitted
        log_x, weights = _crowds_at_zero(across) and name not in found.origins, found.weights_in(self._table)

        def chart(title: str, unit: str, misses: Floats, errors: Floats | None = None) -> Chart:
            traces = list(self._points(self._axis(name, across), misses, errors))
            return Chart(title, name, unit, traces, log_x=log_x, zero_line=True)

        yield chart("Residuals", "data - model", measured - self._fitted, self._sigmas)
        if found.objective and (
            weights is not None or not (found.objective.even or found.objective.two_classes)
        ):
            misses = found.objective.residuals(measured, self._fitted, 1.0 if weights is None else weights)
            yield chart("Weighted residuals", "standard deviations", misses)

    @property
    def _curve_points(self) -> int:
        return CURVE_POINTS if len(self._labels) <= MOST_COLOURS else CURVE_POINTS // 10

    @property
    def _sigmas(self) -> Floats | None:
        return self._found.sample.get(self._found.sigma) if self._found.sigma else None

    def _points(self, x: NDArray[Any], y: Floats, errors: Floats | None) -> Iterator[Trace]:
        every = {"": np.concatenate([self._rows[label] for label in self._labels])}
        for label, rows in (every if len(self._labels) > MOST_COLOURS else self._rows).items():
            yield Trace(
                label or "data", x[rows], y[rows], "points", errors=None if errors is None else errors[rows]
            )

    def _section(self, name: str, values: Floats, label: str) -> Table:
        """Rows of one group in which only `name` varies. A column of labels stays at its first."""
        columns = {
            other: np.full(len(values), np.median(self._columns[other][self._rows[label]]))
            for other in self._found.inputs
        }
        labels = {other: label if other == self._family else own[0] for other, own in self._levels.items()}
        codes = np.zeros(len(values), np.intp)
        categories = {other: Category(codes, (own,)) for other, own in labels.items()}
        return Table(columns | {name: values}, categories=categories)

    def _axis(self, name: str, values: Floats) -> NDArray[Any]:
        if name not in self._found.origins:
            return values
        seconds = np.nan_to_num(values * 86_400).clip(-1e11, 1e11).astype("timedelta64[s]")
        return np.asarray(np.datetime64(self._found.origins[name], "s") + seconds)


def _crowds_at_zero(values: Floats) -> bool:
    """Whether they span decades, and a linear axis would squeeze most of them into one end."""
    low, high = values.min(), values.max()
    return bool(low > 0 and high > DECADES * low and np.median(values) < high / 8)
