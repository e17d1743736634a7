"""A fitted model, with what the data says about each of its parameters."""

from typing import Self

from pydantic import FiniteFloat, model_validator

from skerry_shared.regression.findings import ExpressionFindings


class FitFindings(ExpressionFindings):
    """Its `formula` is the `model` with the fitted numbers in place."""

    model: str
    parameters: dict[str, FiniteFloat]
    standard_errors: dict[str, float]  # infinite where the data says nothing
    rss: float
    undetermined: list[str] = []

    @model_validator(mode="after")
    def _has_every_error(self) -> Self:
        if self.parameters.keys() != self.standard_errors.keys():
            raise ValueError("every parameter needs a standard error")
        return self
