"""Bounds on parameters, and the checks of what a user says about them."""

import math
from collections.abc import Collection, Mapping
from typing import TypeAlias

from skerry_shared.errors import InputError, suggestion

Bounds: TypeAlias = Mapping[str, tuple[float | None, float | None]]


def limits(bounds: Bounds, name: str) -> tuple[float, float]:
    lower, upper = bounds.get(name, (None, None))
    return -math.inf if lower is None else lower, math.inf if upper is None else upper


def check_named(
    parameters: Collection[str], guess: Mapping[str, float], bounds: Bounds, shared: Collection[str]
) -> None:
    """Each name must be a parameter, and its guess must lie within its bounds."""
    for name in [*guess, *bounds, *shared]:
        lower, upper = limits(bounds, name)
        if name not in parameters:
            raise InputError(f"the model has no parameter {name!r}; {suggestion(name, parameters)}")
        if not lower <= upper or lower == math.inf or upper == -math.inf:
            raise InputError(f"no number lies within the bounds of {name}; give the lower one first")
        if name in guess and not lower <= guess[name] <= upper:
            raise InputError(f"the guess for {name} lies outside its bounds; move one or the other")
