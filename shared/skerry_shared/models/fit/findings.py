"""A fitted model, with what the data says about each of its parameters, and its bands."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from skerry_shared.data.category import NO_LABEL, Rows
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError, listed
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.export.sources import Sources, by_label
from skerry_shared.expression.grammar import parse
from skerry_shared.record import Floats
from skerry_shared.regression.bands import bands
from skerry_shared.regression.estimates import Estimates, curve_error
from skerry_shared.regression.fields import FormulaText
from skerry_shared.regression.findings import ExpressionFindings


class GroupFit(Estimates):
    """One group's parameters, the shared ones among them."""

    formula: str
    rows: int
    error: float
    noise: float = 1.0  # its scatter, as a multiple of that of the findings' objective


class FitFindings(Estimates, ExpressionFindings):
    """Its `formula` is the `model` with the fitted numbers in place.

    With `groups`, its own estimates are those of the shared parameters, and the others keep their names.
    """

    model: FormulaText
    rss: float
    r_squared: float | None = None
    aic: float | None = None
    chi_squared: float | None = None  # or the deviance, where the size of the errors is known
    parameter_count: int | None = None  # of all groups, less those that are fixed or cannot be told apart
    interval_method: str | None = None
    usual_weight: float = Field(default=1.0, gt=0)  # of a new row that comes without one
    adequate: bool = True  # it meets the tolerance or, without one, is an optimum that leaves only noise
    groups: dict[str, GroupFit] = {}

    @model_validator(mode="after")
    def _has_its_groups(self) -> Self:
        shapes = {(*own.parameters, np.shape(own.covariance_root)) for own in self.groups.values()}
        if len(shapes) > 1 or bool(self.groups) != (self.group is not None):
            raise ValueError("the groups are missing, or differ in their parameters")
        return self

    @property
    def holds(self) -> bool:
        return self.adequate

    @property
    def fits(self) -> list[Estimates]:
        return [*self.groups.values()] or [self]

    def sources(self) -> Sources:
        parameters = {label: own.parameters for label, own in self.groups.items()}
        return {**super().sources(), **by_label(self.group or "", parameters)}

    def curve(self, table: Table) -> Floats:
        """The model's value at each row. It is NaN for a label that the fit has not seen."""
        table = self.table_to_predict(table, None)
        return self._curve(table, self._codes(table), self._values())

    def predictions(self, table: Table | None = None, horizon: int | None = None) -> dict[str, Floats]:
        table = self.table_to_predict(table, horizon)
        if self.objective is None or not self.fits[0].covariance_root:  # a result of the first release
            return super().predictions(table)
        codes, values, fits = self._codes(table), self._values(), self.fits
        roots = np.array([own.covariance_root for own in fits])
        given = self.weights_in(table)
        weights = self.usual_weight if given is None else np.where(given > 0, given, self.usual_weight)
        noise = np.array([own.noise for own in self.groups.values()] or [1.0])[codes]
        curve = self._curve(table, codes, values)
        errors = curve_error(lambda points: self._curve(table, codes, points), values, roots)
        freedom = np.array([own.freedom for own in fits])[codes]
        with np.errstate(all="ignore"):
            return {"prediction": curve, **bands(self.objective, curve, errors, weights / noise**2, freedom)}

    def _values(self) -> Floats:
        return np.array([list(own.parameters.values()) for own in self.fits])

    def _codes(self, table: Table) -> Rows:
        if self.group is None:
            return np.zeros(1, np.intp)
        codes = table.category(self.group).codes_among(self.groups)
        if table.rows and (codes == NO_LABEL).all():
            raise InputError(
                f"column {self.group!r} of {table.source} has none of the fit's labels; "
                f"use {listed(list(self.groups), 5)}"
            )
        return codes

    def _curve(self, table: Table, codes: Rows, values: Floats) -> Floats:
        model = parse(self.model)
        point = dict(zip(self.fits[0].parameters, values[codes].T, strict=True))
        point |= {name: table.columns[table.resolve(name)] for name in model.names() if name not in point}
        return np.where(codes == NO_LABEL, np.nan, evaluate(model, point, table.rows))
