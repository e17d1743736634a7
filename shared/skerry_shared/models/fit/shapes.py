"""Named line shapes and sigmoids, which expand to formulas and bring derived quantities with them."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from skerry_shared.errors import InputError
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.tree import Expression, Name


class Shape(NamedTuple):
    parameters: tuple[str, ...]
    formula: str  # in x and the parameters
    widths: tuple[str, ...] = ()  # these are never negative
    derived: tuple[tuple[str, str], ...] = ()


_GAUSSIAN_FWHM = math.sqrt(8 * math.log(2))

SHAPES = {
    "gaussian": Shape(
        ("area", "centre", "sigma"),
        "area*exp(-((x - centre)/sigma)^2/2)/(sigma*sqrt(2*pi))",
        ("sigma",),
        (("height", "area/(sigma*sqrt(2*pi))"), ("fwhm", f"{_GAUSSIAN_FWHM}*sigma")),
    ),
    "lorentzian": Shape(
        ("area", "centre", "gamma"),
        "area/(1 + ((x - centre)/gamma)^2)/(pi*gamma)",
        ("gamma",),
        (("height", "area/(pi*gamma)"), ("fwhm", "2*gamma")),
    ),
    "voigt": Shape(
        ("area", "centre", "sigma", "gamma"),
        "area*faddeeva((x - centre)/(sigma*sqrt(2)), gamma/(sigma*sqrt(2)))/(sigma*sqrt(2*pi))",
        ("sigma", "gamma"),
        (
            ("height", "area/(sigma*sqrt(2*pi))*faddeeva(0, gamma/(sigma*sqrt(2)))"),
            # Olivero and Longbothum's approximation, good to 0.02%.
            ("fwhm", f"1.0692*gamma + sqrt(0.8664*gamma^2 + ({_GAUSSIAN_FWHM}*sigma)^2)"),
        ),
    ),
    "logistic": Shape(("top", "midpoint", "rate"), "top/(1 + exp((midpoint - x)*rate))"),
    "hill": Shape(("top", "half", "n"), "top/(1 + (half/x)^n)", ("half",)),
}


def _trees(name: str) -> tuple[Expression, dict[str, Expression]]:
    return parse(SHAPES[name].formula), {key: parse(text) for key, text in SHAPES[name].derived}


class Expansion:
    """Expands the shapes of one model, which it numbers in their order, and keeps what they bring."""

    def __init__(self) -> None:
        self.named: list[str] = []  # the parameters of shapes that were given only their x
        self.widths: list[str] = []
        self.derived: dict[str, Expression] = {}
        self._count = 0

    @property
    def functions(self) -> dict[str, Callable[..., Expression]]:
        return {name: partial(self._expanded, name, *_trees(name)) for name in SHAPES}

    def _expanded(
        self,
        name: str,
        formula: Expression,
        derived: dict[str, Expression],
        x: Expression,
        *arguments: Expression,
    ) -> Expression:
        shape = SHAPES[name]
        self._count += 1
        if not arguments:
            names = [f"{parameter}{self._count}" for parameter in shape.parameters]
            self.named += names
            arguments = tuple(map(Name, names))
        if len(arguments) != len(shape.parameters):
            raise InputError(f"write {name}(x), or {name}(x, {', '.join(shape.parameters)})")
        given = dict(zip(shape.parameters, arguments, strict=True))
        self.widths += [width.name for key in shape.widths if isinstance(width := given[key], Name)]
        self.derived |= {f"{key}{self._count}": tree.substituted(given) for key, tree in derived.items()}
        return formula.substituted({"x": x, **given})
