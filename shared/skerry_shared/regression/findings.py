"""What the findings of a formula search and of a fit have in common."""

import math
from collections.abc import Mapping
from datetime import date
from typing import Any, Self

import numpy as np
from pydantic import FiniteFloat, model_validator

from skerry_shared.data.category import Category
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.export.sources import DaysSince, Sources
from skerry_shared.expression.export.to_python import to_python
from skerry_shared.expression.export.to_spreadsheet import to_spreadsheet
from skerry_shared.expression.grammar import parse
from skerry_shared.protocol.findings import Findings
from skerry_shared.record import Floats, PackedFloats
from skerry_shared.regression.fields import Day, FormulaText
from skerry_shared.regression.objectives import AnyObjective


class ExpressionFindings(Findings):
    formula: FormulaText
    error: float  # root mean square, in the target's units
    target: str
    rows: int
    remarks: list[str] = []
    loss: str = "squared"
    objective: AnyObjective | None = None  # the fitted model of the errors
    weights: str | None = None  # this and the next two are the job's columns
    sigma: str | None = None
    group: str | None = None

    # `sampled` gives the rest.
    sample: dict[str, PackedFloats] = {}  # some rows of the target, the inputs and any weights, for charts
    sample_labels: dict[str, list[str]] = {}  # the same rows of columns of labels
    spans: dict[
        str, tuple[FiniteFloat, FiniteFloat]
    ] = {}  # in place of a sample: round limits of each column
    levels: dict[str, list[str]] = {}  # and the labels that occur
    origins: dict[str, Day] = {}  # of inputs that are dates: the date of day 0

    @model_validator(mode="after")
    def _has_its_sample(self) -> Self:
        lengths = {*map(len, self.sample.values()), *map(len, self.sample_labels.values())}
        if len(lengths) > 1 or 0 in lengths or self.target not in (self.sample or self.spans):
            raise ValueError("the sample lacks rows or columns")
        return self

    @classmethod
    def from_format_1(cls, fields: dict[str, Any], job: dict[str, Any]) -> dict[str, Any]:
        return {"loss": job.get("loss") or "squared", **fields}

    @property
    def inputs(self) -> list[str]:
        """The columns of numbers that predictions need."""
        others = (self.target, self.weights, self.sigma)
        used = parse(self.formula).names()
        return [name for name in self.sample or self.spans if name not in others or name in used]

    def sample_table(self) -> Table:
        if not self.sample:
            raise InputError("this result holds no rows of data; give DATA to predict")
        categories = {name: Category.of(texts) for name, texts in self.sample_labels.items()}
        return Table(self.sample, "the saved sample", categories=categories, origins=self.origins)

    def table_to_predict(self, table: Table | None, horizon: int | None) -> Table:
        """`table` with its dates as the model counts them, or else the sample."""
        if horizon is not None:
            raise InputError("a formula has no horizon; give a table of its inputs instead")
        if table is None:
            return self.sample_table()
        return table.with_days([name for name in self.origins if name in self.inputs], self.origins)

    def python(self) -> str:
        """The source of a module whose function `predict` takes the columns."""
        return to_python(parse(self.formula), self.sources())

    def spreadsheet(self, cells: Mapping[str, str] | None = None) -> str:
        """A formula on the given cell for each column, or else on A2, B2 and so on."""
        return to_spreadsheet(parse(self.formula), cells, self.sources())

    def sources(self) -> Sources:
        """The names in the formula that are not columns of numbers."""
        return {name: DaysSince(name, date.fromisoformat(origin)) for name, origin in self.origins.items()}

    def weights_in(self, table: Table) -> Floats | None:
        """Each row's weight, if the job had any and `table` has that column."""
        name = self.sigma or self.weights
        if name is None or name not in table.columns:
            return None
        with np.errstate(all="ignore"):
            return table.columns[name] ** (-2.0 if self.sigma else 1.0)

    def predictions(self, table: Table | None = None, horizon: int | None = None) -> dict[str, Floats]:
        table, formula = self.table_to_predict(table, horizon), parse(self.formula)
        inputs = {name: table.columns[table.resolve(name)] for name in formula.names()}
        return {"prediction": evaluate(formula, inputs, table.rows)}


def sampled(table: Table, keep_rows: bool) -> dict[str, Any]:
    """The fields of findings that describe `table`: a few thousand rows of the columns that were used."""
    origins = {"origins": dict(table.origins)}
    if keep_rows:
        texts = {name: np.array(own.labels)[own.codes].tolist() for name, own in table.categories.items()}
        return {"sample": dict(table.columns), "sample_labels": texts, **origins}
    spans = {name: _round_limits(column) for name, column in table.columns.items()}
    return {"spans": spans, "levels": {name: own.labels for name, own in table.categories.items()}, **origins}


def _round_limits(column: Floats) -> tuple[float, float]:
    """Limits that give no row away: each has one digit, or as many as the width between them needs."""
    low, high = float(column.min()), float(column.max())
    width = high / 2 - low / 2 or abs(high) or 1.0
    steps = [
        10.0 ** math.floor(math.log10(max(min(width, abs(end) or width), 1e-300))) for end in (low, high)
    ]
    return math.floor(low / steps[0]) * steps[0], min(math.ceil(high / steps[1]) * steps[1], 1e308)
