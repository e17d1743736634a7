"""What the findings of a formula search and of a fit have in common."""

from typing import Self

from pydantic import model_validator

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.protocol.findings import Findings
from skerry_shared.record import Floats, PackedFloats
from skerry_shared.regression.fields import FormulaText


class ExpressionFindings(Findings):
    formula: FormulaText
    error: float  # root mean square, in the target's units
    target: str
    rows: int
    remarks: list[str] = []
    sample: dict[str, PackedFloats]  # some rows of the target and the formula's inputs, for plots

    @model_validator(mode="after")
    def _has_its_sample(self) -> Self:
        lengths = {len(self.sample.get(name, ())) for name in (self.target, *parse(self.formula).names())}
        if len(lengths) > 1 or 0 in lengths:
            raise ValueError("the sample lacks rows or columns")
        return self

    def predictions(self, table: Table | None = None, horizon: int | None = None) -> dict[str, Floats]:
        if horizon is not None:
            raise InputError("a formula has no horizon; give a table of its inputs instead")
        if table is None:
            table = Table(self.sample)
        formula = parse(self.formula)
        inputs = {name: table.columns[table.resolve(name)] for name in formula.names()}
        return {"prediction": evaluate(formula, inputs, table.rows)}
