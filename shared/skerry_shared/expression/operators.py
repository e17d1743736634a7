"""The one table of operators. None is protected: outside its domain each gives NaN or infinity.

The grammar, the evaluator, the printers, the tape and the formula search take their facts from here, so a new
operator is one entry. Put it last: kernels and stored genomes number operators in this order.
"""

import math
from collections.abc import Callable
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple

import numpy as np

from skerry_shared.errors import InputError, suggestion
from skerry_shared.expression.faddeeva import faddeeva, faddeeva_imag

OPERANDS = ("u", "v")  # as derivatives and recipes call them
EVEN, ODD = 0, 1


class Binding(IntEnum):
    """How tightly a piece of a formula holds together, in Python's order."""

    SUM = 1
    PRODUCT = 2
    SIGN = 3
    POWER = 4
    ATOM = 5


class UnitRule(Enum):
    """How the unit of a result follows from those of the operands."""

    PURE = auto()  # operands and result have none
    SAME = auto()  # operands and result share one
    ANY = auto()  # the operand may have any, and the result has none
    PRODUCT = auto()
    QUOTIENT = auto()
    POWER = auto()
    ROOT = auto()


class Operator(NamedTuple):
    name: str
    function: Callable[..., Any]  # of arrays
    derivatives: tuple[str, ...]  # by each operand, as formulas that are also valid Python
    scalar: Callable[..., float] | None = None  # for the kernels, if Numba cannot compile `function`
    recipe: str = ""  # in other operators, if the tape is to work it out from those
    symbol: str = ""  # without one, it is written as a call
    binding: Binding = Binding.ATOM
    aliases: tuple[str, ...] = ()
    units: UnitRule = UnitRule.PURE
    parity: int | None = None
    period: float | None = None
    price: int = 2  # what it adds to the complexity of a formula
    popularity: int = 0  # how often the search draws it as a function; with 0, only if the user lists it
    # Printed forms, with {} for each operand. By default: \name(u), np.name(u), NAME(u) and sympy.name(u).
    latex: str = ""
    python: str = ""
    spreadsheet: str | None = ""  # None if they have no such function
    sympy: Callable[..., Any] | None = None  # takes the module, then the operands

    @property
    def arity(self) -> int:
        return len(self.derivatives)


def _erf(u: Any) -> Any:
    """Not SciPy's, whose import would delay every search by a quarter of a second."""
    return np.vectorize(math.erf, otypes=[np.float64])(u)


def _sympy_faddeeva(sympy: Any, u: Any, v: Any) -> Any:
    z = u + sympy.I * abs(v)
    return sympy.exp(-(z**2)) * sympy.erfc(-sympy.I * z)


# fmt: off
_TABLE = (
    Operator(
        "add", np.add, ("1", "1"), symbol="+", binding=Binding.SUM, units=UnitRule.SAME,
        latex="{} + {}", sympy=lambda _, u, v: u + v,
    ),
    Operator(
        "sub", np.subtract, ("1", "-1"), symbol="-", binding=Binding.SUM, units=UnitRule.SAME,
        latex="{} - {}", sympy=lambda _, u, v: u - v,
    ),
    Operator(
        "mul", np.multiply, ("v", "u"), symbol="*", binding=Binding.PRODUCT, units=UnitRule.PRODUCT,
        latex=r"{} \, {}", sympy=lambda _, u, v: u * v,
    ),
    Operator(
        "div", np.divide, ("1/v", "-(u/v)/v"), symbol="/", binding=Binding.PRODUCT, units=UnitRule.QUOTIENT,
        latex=r"\frac{{{}}}{{{}}}", sympy=lambda _, u, v: u / v,
    ),
    Operator(
        "pow", np.power, ("v*u**(v - 1)", "u**v*log(u)"), symbol="**", binding=Binding.POWER, aliases=("^",),
        units=UnitRule.POWER, latex="{{{}}}^{{{}}}", spreadsheet="POWER({},{})", sympy=lambda _, u, v: u**v,
    ),
    Operator(
        "neg", np.negative, ("-1",), symbol="-", binding=Binding.SIGN, units=UnitRule.SAME, parity=ODD,
        latex="-{}", sympy=lambda _, u: -u,
    ),
    Operator("sqrt", np.sqrt, ("0.5/sqrt(u)",), units=UnitRule.ROOT, latex=r"\sqrt{{{}}}"),
    Operator("exp", np.exp, ("exp(u)",), popularity=15),
    Operator("log", np.log, ("1/u",), aliases=("ln",), popularity=7, spreadsheet="LN({})"),
    Operator("sin", np.sin, ("cos(u)",), parity=ODD, period=math.tau, popularity=12),
    Operator("cos", np.cos, ("-sin(u)",), parity=EVEN, period=math.tau, popularity=12),
    # As a quotient, so that the tape sees its poles like any others.
    Operator(
        "tan", np.tan, ("1/cos(u)**2",), recipe="sin(u)/cos(u)", parity=ODD, period=math.pi, popularity=2
    ),
    Operator("tanh", np.tanh, ("1 - tanh(u)**2",), parity=ODD, popularity=4),
    Operator(
        "abs", np.abs, ("sign(u)",), units=UnitRule.SAME, parity=EVEN, popularity=1,
        latex=r"\left|{}\right|", sympy=lambda _, u: abs(u),
    ),
    Operator(
        "asin", np.arcsin, ("1/sqrt(1 - u*u)",), aliases=("arcsin",), parity=ODD, popularity=2,
        latex=r"\arcsin\left({}\right)",
    ),
    Operator(
        "atan", np.arctan, ("1/(1 + u*u)",), aliases=("arctan",), parity=ODD, popularity=2,
        latex=r"\arctan\left({}\right)",
    ),
    Operator(
        "acos", np.arccos, ("-1/sqrt(1 - u*u)",), aliases=("arccos",),
        latex=r"\arccos\left({}\right)",
    ),
    Operator(
        "cot", lambda u: 1 / np.tan(u), ("-1/sin(u)**2",), recipe="cos(u)/sin(u)", aliases=("ctan",),
        parity=ODD, period=math.pi, python="(1/np.tan({}))", spreadsheet="(1/TAN({}))",
    ),
    Operator("sinh", np.sinh, ("cosh(u)",), recipe="(exp(u) - exp(-u))/2", parity=ODD, popularity=1),
    Operator("cosh", np.cosh, ("sinh(u)",), recipe="(exp(u) + exp(-u))/2", parity=EVEN, popularity=1),
    Operator(
        "min", np.minimum, ("step(v - u)", "1 - step(v - u)"), units=UnitRule.SAME,
        sympy=lambda sympy, u, v: sympy.Min(u, v),
    ),
    Operator(
        "max", np.maximum, ("step(u - v)", "1 - step(u - v)"), units=UnitRule.SAME,
        sympy=lambda sympy, u, v: sympy.Max(u, v),
    ),
    Operator(
        "sign", np.sign, ("0",), units=UnitRule.ANY, parity=ODD, latex=r"\operatorname{{sgn}}\left({}\right)"
    ),
    # 1 from zero on, and 0 before.
    Operator(
        "step", lambda u: np.minimum(np.sign(u) + 1.0, 1.0), ("0",), aliases=("heaviside",),
        units=UnitRule.ANY, latex=r"\operatorname{{step}}\left({}\right)", python="np.heaviside({}, 1)",
        spreadsheet="IF({}>=0,1,0)", sympy=lambda sympy, u: sympy.Heaviside(u, 1),
    ),
    Operator(
        "erf", _erf, ("2/sqrt(pi)*exp(-u*u)",), scalar=math.erf, parity=ODD,
        latex=r"\operatorname{{erf}}\left({}\right)", python="scipy.special.erf({})",
    ),
    Operator(
        "faddeeva", faddeeva,
        (
            "2*(abs(v)*faddeeva_imag(u, v) - u*faddeeva(u, v))",
            "2*sign(v)*(u*faddeeva_imag(u, v) + abs(v)*faddeeva(u, v) - 1/sqrt(pi))",
        ),
        latex=r"\operatorname{{Re}} w\left({}, {}\right)", spreadsheet=None,
        python="scipy.special.wofz({} + 1j*np.abs({})).real",
        sympy=lambda sympy, u, v: sympy.re(_sympy_faddeeva(sympy, u, v), evaluate=False),
    ),
    Operator(
        "faddeeva_imag", faddeeva_imag,
        (
            "2*(1/sqrt(pi) - u*faddeeva_imag(u, v) - abs(v)*faddeeva(u, v))",
            "2*sign(v)*(abs(v)*faddeeva_imag(u, v) - u*faddeeva(u, v))",
        ),
        latex=r"\operatorname{{Im}} w\left({}, {}\right)", spreadsheet=None,
        python="scipy.special.wofz({} + 1j*np.abs({})).imag",
        sympy=lambda sympy, u, v: sympy.im(_sympy_faddeeva(sympy, u, v), evaluate=False),
    ),
)
# fmt: on

OPERATORS = {operator.name: operator for operator in _TABLE}
WAVES = tuple(operator.name for operator in _TABLE if operator.period)
SPELLINGS = {
    **{operator.symbol: operator.name for operator in _TABLE if operator.symbol and operator.arity == 2},
    **{spelling: operator.name for operator in _TABLE for spelling in (operator.name, *operator.aliases)},
}


def operator_named(spelling: str) -> Operator:
    """The operator that a user means by a name or a sign, in any letter case."""
    name = SPELLINGS.get(spelling.strip().lower())
    if name is None:
        raise InputError(f"there is no operator {spelling[:50]!r}; {suggestion(spelling[:50], OPERATORS)}")
    return OPERATORS[name]
