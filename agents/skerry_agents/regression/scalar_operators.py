"""Values and derivatives of the operators that have no vectorised loop, compiled from their table.

Numba cannot loop over a list of functions, so the branches are written out as source. Only the table's own
text goes into it.
"""

import math
from collections.abc import Callable
from types import FunctionType
from typing import Any

from skerry_agents.regression.tape import INSTRUCTIONS, SCALAR_OPERATORS
from skerry_shared.expression.operators import OPERANDS, OPERATORS, Operator
from skerry_shared.jit.decorators import subroutine


def _compilable(operator: Operator) -> Callable[..., Any]:
    function = operator.scalar or operator.function
    return subroutine(function) if isinstance(function, FunctionType) else function


def _call(operator: Operator) -> str:
    return f"{operator.name}({', '.join(OPERANDS[: operator.arity])})"


def _switch(signature: str, branches: dict[str, str]) -> Callable[..., float]:
    """A subroutine that returns the formula of the first condition that holds."""
    names = {name: _compilable(operator) for name, operator in OPERATORS.items()}
    scope: dict[str, Any] = {**names, "pi": math.pi, "__name__": __name__}
    cases = [f"    if {condition}: return float({formula})" for condition, formula in branches.items()]
    exec("\n".join([f"def switch({signature}):", *cases, "    return 0.0"]), scope)
    return subroutine(scope["switch"])  # type: ignore[no-any-return]


scalar_value = _switch(
    "operation, u, v",
    {f"operation == {INSTRUCTIONS[operator.name]}": _call(operator) for operator in SCALAR_OPERATORS},
)
_derivative = _switch(
    "operation, operand, u, v",
    {
        f"operation == {INSTRUCTIONS[operator.name]} and operand == {operand}": formula
        for operator in SCALAR_OPERATORS
        for operand, formula in enumerate(operator.derivatives)
    },
)


@subroutine
def scalar_slope(operation: int, operand: int, left: float, right: float) -> float:
    """The derivative by the left (0) or the right (1) operand; 0 if there is none, as for x**b at x = 0."""
    slope = _derivative(operation, operand, left, right)
    return slope if abs(slope) < math.inf else 0.0
