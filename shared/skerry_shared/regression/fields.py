"""The fields that the jobs and findings of formulas have in common."""

from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from skerry_shared.expression.grammar import MAX_LENGTH, parse
from skerry_shared.limits import MAX_NAME_LENGTH
from skerry_shared.record import Record
from skerry_shared.regression.objectives import LOSSES, loss_formula


def _readable(text: str) -> str:
    parse(text)
    return text


def _a_day(text: str) -> str:
    if np.isnat(np.datetime64(text, "D")):
        raise ValueError("an origin is no date")
    return text


def joined(given: object) -> object:
    """Several formulas or definitions as one text, if they come as a list or a dictionary."""
    if isinstance(given, dict):
        given = [f"{head}={body}" for head, body in given.items()]
    return "; ".join(map(str, given)) if isinstance(given, list | tuple) else given


def _plain_name(loss: str) -> str:
    return loss.strip().lower() if loss.strip().lower() in LOSSES else loss


FormulaText = Annotated[str, AfterValidator(_readable)]
"""Text that is known to parse, so that a damaged file is refused when it is read."""

Label = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
Day = Annotated[str, Field(max_length=32), AfterValidator(_a_day)]
Optimizer: TypeAlias = Literal["levenberg-marquardt", "coordinate-descent", "gradient-descent", "nelder-mead"]
Loss: TypeAlias = Annotated[str, Field(max_length=MAX_LENGTH), AfterValidator(_plain_name)]
Define: TypeAlias = Annotated[Annotated[str, Field(max_length=MAX_LENGTH)] | None, BeforeValidator(joined)]


class RegressionFields(Record):
    """The options that say what an error is, and which functions a formula may call."""

    loss: Loss | None = None  # a name, or a formula in y and f
    sigma: Label | None = None  # a column of absolute standard deviations
    group: Label | None = None  # a column of labels, each with constants of its own
    define: Define = None  # the user's own functions
    origins: dict[Label, Day] = {}  # day 0 of each column of dates, which a resumed job keeps

    @model_validator(mode="after")
    def _has_a_readable_loss(self) -> Self:
        if self.loss is not None and self.loss not in LOSSES:
            loss_formula(self.loss, self.define)
        return self
