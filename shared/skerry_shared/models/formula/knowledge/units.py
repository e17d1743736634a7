"""Units of measurement: read with Pint on the client, and carried by a job as exponents and scales."""

import math
import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from skerry_shared.errors import InputError
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.tree import Apply, Expression, Name, Number
from skerry_shared.record import Floats, Record

if TYPE_CHECKING:
    from pint import UnitRegistry

MAX_UNIT_LENGTH = 100  # characters
MAX_POWER = 24
DECIMALS = 9  # of an exponent: the rest is rounding
NO_UNIT = ("", "-", "1", "none")

Exponents = Annotated[dict[str, Annotated[float, Field(allow_inf_nan=False)]], Field(max_length=256)]


class Unit(Record):
    powers: Exponents = {}  # of its parts as the user wrote them: km and h
    dimension: Exponents = {}  # of the base quantities: length and time
    log_scale: float = Field(default=0.0, allow_inf_nan=False)  # of its size in SI units

    def __mul__(self, other: "Unit") -> "Unit":
        return Unit(
            powers=_added(self.powers, other.powers),
            dimension=_added(self.dimension, other.dimension),
            log_scale=self.log_scale + other.log_scale,
        )

    def __pow__(self, exponent: float) -> "Unit":
        return Unit(
            powers=_added({}, self.powers, exponent),
            dimension=_added({}, self.dimension, exponent),
            log_scale=self.log_scale * exponent,
        )

    def __truediv__(self, other: "Unit") -> "Unit":
        return self * other**-1

    @property
    def is_one(self) -> bool:
        """As J/(N*m) is, and km/m is not."""
        return not self.dimension and abs(self.log_scale) < 10.0**-DECIMALS

    def __str__(self) -> str:
        def product(sign: int) -> list[str]:
            powers = {part: sign * power for part, power in self.powers.items() if sign * power > 0}
            return [part if power == 1 else f"{part}^{power:.4g}" for part, power in powers.items()]

        top, bottom = "*".join(product(1)) or "1", product(-1)
        return (
            top if not bottom else f"{top}/{bottom[0]}" if len(bottom) == 1 else f"{top}/({'*'.join(bottom)})"
        )


def _added(first: Mapping[str, float], second: Mapping[str, float], times: float = 1.0) -> dict[str, float]:
    sums = {name: first.get(name, 0.0) + times * second.get(name, 0.0) for name in {**first, **second}}
    return {name: power for name, power in sums.items() if round(power, DECIMALS)}


def dimension_matrix(units: list[Unit]) -> Floats:
    """A row for each base quantity that occurs, and a column for each unit."""
    bases = sorted({base for unit in units for base in unit.dimension})
    exponents = [[unit.dimension.get(base, 0.0) for unit in units] for base in bases]
    return np.array(exponents).reshape(len(bases), len(units))


def read_unit(text: str) -> Unit:
    """Such as `km/h`, `kg m s-2`, `W/(m²·K)` or `[USD]/kg`, where brackets mark a unit of the user's own."""
    if len(text) > MAX_UNIT_LENGTH:
        raise InputError(f"the unit is over {MAX_UNIT_LENGTH} characters long; shorten it")
    if text.strip().lower() in NO_UNIT:
        return Unit()
    formula = _as_formula(text)
    if re.search(r"/[^/*()]+\*", formula):
        raise InputError(f"the unit {text!r} can be read in two ways; use brackets, as in J/(kg*K)")
    try:
        tree = parse(formula)
    except InputError:
        raise InputError(f"the unit {text!r} cannot be read; write it like kg*m/s^2") from None
    return _unit_of(tree, text)


@cache
def _registry() -> "UnitRegistry[float]":
    from pint import UnitRegistry

    return UnitRegistry()


def _as_formula(text: str) -> str:
    from pint.util import string_preprocessor

    text = re.sub(r"\s*([/*^·⋅×])\s*", r"\1", text.strip()).replace("%", "percent").replace("⋅", "*")
    text = re.sub(r"(?<=\w)\.(?=[^\W\d])", "*", text)  # kg.m
    text = re.sub(r"(?<=[^\W\d_])(?<![\d.]e)(-?[1-9])(?![\w.\]])", r"^\1", text)  # m2 and s-1, but not 1e3
    text = re.sub(r"(?<=[\w\])])\s+(?=[\w\[(])", "*", string_preprocessor(text))
    text = re.sub(r"\*\*\((-?[\d.]+)\)", r"^\1", text).replace("**", "^").replace("×", "*")
    return re.sub(r"\[\w+\]", r'"\g<0>"', text)


def _unit_of(node: Expression, text: str) -> Unit:
    match node:
        case Number(value) if value > 0:
            return Unit(powers={f"{value:g}": 1} if value != 1 else {}, log_scale=math.log(value))
        case Name(name):
            return _named(name)
        case Apply("mul" | "div" as sign, (first, second)):
            return _unit_of(first, text) * _unit_of(second, text) ** (1 if sign == "mul" else -1)
        case Apply("sqrt", (base,)):
            return _unit_of(base, text) ** 0.5
        case Apply("pow", (base, power)) if not power.names():
            if abs(exponent := float(evaluate(power, {}, 1)[0])) <= MAX_POWER:
                return _unit_of(base, text) ** exponent
    raise InputError(f"the unit {text!r} is no product of small powers; write it like kg*m/s^2")


def _named(name: str) -> Unit:
    from pint import PintError

    if re.fullmatch(r"\[\w+\]", name):
        return Unit(powers={name[1:-1]: 1}, dimension={name[1:-1]: 1})
    try:
        known = _registry().get_name(name)
        dimension: Mapping[str, Any] = _registry().get_dimensionality(known)
        scale: Any = _registry().get_base_units(known, check_nonmult=False)[0]
    except (PintError, ValueError):
        raise InputError(
            f"there is no unit {name!r}; correct it, or write [{name}] for one of your own"
        ) from None
    return Unit(
        powers={name.replace("degree", "°") if name[6:] in ("C", "F") else name: 1},
        dimension={base.strip("[]"): float(power) for base, power in dimension.items()},
        log_scale=math.log(abs(scale)),
    )
