"""Fitted parameters with their uncertainty, the quantities derived from them, and the delta method."""

import math
from collections.abc import Callable, Collection
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from skerry_shared.errors import InputError, suggestion
from skerry_shared.expression.grammar import MAX_LENGTH, parse
from skerry_shared.expression.tree import Expression
from skerry_shared.record import Floats, Record
from skerry_shared.regression.fields import joined

LEVEL = 0.95  # of the intervals of parameters
MAX_DERIVED = 128
NUDGE = 1e-3  # standard errors, for a central difference


class Estimates(Record):
    """Only the first two fields are in the results of the first release."""

    parameters: dict[str, FiniteFloat]
    standard_errors: dict[str, float]  # infinite where the data says nothing
    intervals: dict[str, tuple[float, float]] = {}  # of parameters and derived quantities
    derived: dict[str, float] = {}
    derived_errors: dict[str, float] = {}
    covariance: list[list[float]] = []
    covariance_root: list[list[float]] = []  # R, where R R' is the covariance; it keeps twice the digits
    freedom: float = math.inf  # the degrees of freedom of the estimate of the noise
    undetermined: list[str] = []
    equivalents: list[dict[str, FiniteFloat]] = []  # other parameters that give the same curve

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        names = self.parameters.keys()
        if any(other.keys() != names for other in (self.standard_errors, *self.equivalents)):
            raise ValueError("every parameter needs a standard error, and a value in each equivalent")
        if self.derived.keys() != self.derived_errors.keys():
            raise ValueError("every derived quantity needs a standard error")
        for matrix in (self.covariance, self.covariance_root):
            if matrix and (len(matrix) != len(names) or len(set(map(len, matrix))) > 1):
                raise ValueError("the covariance needs a row for each parameter")
        return self


def curve_error(curve: Callable[[Floats], Floats], values: Floats, root: Floats) -> Floats:
    """The standard error of `curve(values)`, by the delta method. `root` is a `covariance_root`.

    Both may have a first axis of groups, if `curve` knows what to do with it.
    """
    with np.errstate(all="ignore"):
        middle = curve(values)
        errors = np.zeros_like(middle)
        for direction in np.moveaxis(root, -1, 0):
            above, below = (curve(values + sign * NUDGE * direction) - middle for sign in (1, -1))
            # At a bound, the model may be undefined on one side.
            change = np.where(np.isnan(above), below, np.where(np.isnan(below), above, (above - below) / 2))
            errors = np.hypot(errors, change / NUDGE)
        return errors


Derive = Annotated[Annotated[str, Field(max_length=MAX_LENGTH)] | None, BeforeValidator(joined)]
"""Such as "half_life=log(2)/k; top=a+c". A list of such entries or a dictionary will do too."""


def derived_quantities(
    text: str | None, parameters: Collection[str], read: Callable[[str], Expression] = parse
) -> dict[str, Expression]:
    """The formula of each quantity in the parameters alone. One may use those before it."""
    quantities: dict[str, Expression] = {}
    for entry in filter(str.strip, (text or "").split(";")):
        name, equals, right = (part.strip() for part in entry.partition("="))
        if not equals or not name.isidentifier():
            raise InputError(f"cannot derive {entry.strip()[:50]!r}; write it as half_life=log(2)/k")
        if name in parameters or name in quantities:
            raise InputError(f"the name {name!r} is taken; give the derived quantity another")
        formula = read(right).substituted(quantities)
        if len(quantities) == MAX_DERIVED or formula.size > MAX_LENGTH // MAX_DERIVED:
            limits = f"{MAX_DERIVED} quantities of {MAX_LENGTH // MAX_DERIVED} nodes each"
            raise InputError(f"at most {limits} can be derived; ask for fewer, or shorter")
        for unknown in (other for other in formula.names() if other not in parameters):
            raise InputError(
                f"{name} uses {unknown!r}, which is no parameter; {suggestion(unknown, parameters)}"
            )
        quantities[name] = formula
    return quantities
