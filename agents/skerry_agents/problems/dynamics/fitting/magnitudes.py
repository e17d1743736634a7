"""The likely size of each parameter and hidden state, by balancing the terms of the equations.

Each term of a rate is taken to change its state by about its own size within one time scale, and the argument
of a function to be about 1. In logarithms these are linear equations, which are solved by least squares.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from skerry_shared.expression.operators import OPERATORS, UnitRule
from skerry_shared.expression.tree import Apply, Expression, Name, Number
from skerry_shared.models.dynamics.system import System
from skerry_shared.record import Floats

FIRM, WEAK, FAINT = 10.0, 1e-2, 1e-4  # the weights of what is known, what is likely, and what breaks ties


class Magnitudes:
    """A size is a row: its logarithm's coefficient on that of each unknown, on the time scale's, and on 1."""

    def __init__(self, system: System, parameters: Sequence[str], sizes: Mapping[str, float]) -> None:
        """`sizes` are those of the columns, and of any parameters that the user has said something of."""
        self._names = [*system.rates, *parameters]
        self._sizes = {name: size for name, size in sizes.items() if size > 0}
        *unknowns, duration, self._unit = np.eye(len(self._names) + 2)
        self._unknowns = dict(zip(self._names, unknowns, strict=True))
        self._balances = [FAINT * unknown for unknown in unknowns]

        measured = [math.log(self._sizes[name]) for name in system.channels if name in self._sizes]
        for name, unknown in self._unknowns.items():
            if name in self._sizes:
                self._balances.append(FIRM * (unknown - self._fixed(self._sizes[name])))
            elif name in system.rates and measured:
                self._balances.append(WEAK * (unknown - np.mean(measured) * self._unit))
        for state, rate in system.rates.items():
            self._balance(rate, self._unknowns[state] - duration)
            self._balance(system.initial[state], self._unknowns[state], 0.3 if state in self._sizes else 1.0)
        for name, output in system.outputs.items():
            self._balance(output, self._fixed(self._sizes.get(name, 1.0)), FIRM)
        matrix = np.array(self._balances)
        self._solution = np.linalg.lstsq(matrix[:, :-2], -matrix[:, -2:], rcond=None)[0]
        self._states = len(system.rates)

    def states(self, duration: float) -> Floats:
        return np.exp(self._logarithms(duration)[: self._states])

    def parameters(self, duration: float) -> Floats:
        return np.exp(self._logarithms(duration)[self._states :])

    def _logarithms(self, duration: float) -> Floats:
        return np.asarray(self._solution @ [math.log(duration), 1]).clip(-300, 300)

    def _fixed(self, size: float) -> Floats:
        return np.asarray(math.log(size) * self._unit)

    def _balance(self, node: Expression, size: Floats, weight: float = 1.0) -> None:
        if isinstance(node, Apply) and OPERATORS[node.operator].units is UnitRule.SAME:
            for operand in node.operands:
                self._balance(operand, size, weight)
        elif node != Number(0):
            self._balances.append(weight * (self._size(node) - size))

    def _size(self, node: Expression) -> Floats:
        match node:
            case Number(value):
                return self._fixed(abs(value) or 1.0)
            case Name(name):
                return self._unknowns.get(name, self._fixed(self._sizes.get(name, 1.0)))
            case Apply("pow", (base, Number(power))):
                return power * self._size(base)
            case Apply("pow", (base, power)):
                self._balance(power, self._fixed(2.0), FIRM)
                return 2 * self._size(base)
        assert isinstance(node, Apply)
        rule, sizes = OPERATORS[node.operator].units, [self._size(operand) for operand in node.operands]
        if rule in (UnitRule.PRODUCT, UnitRule.QUOTIENT):
            return sizes[0] + (sizes[1] if rule is UnitRule.PRODUCT else -sizes[1])
        if rule is UnitRule.ROOT:
            return sizes[0] / 2
        if rule is UnitRule.SAME:
            self._balances.append(sizes[0] - sizes[-1])
            return np.asarray(np.mean(sizes, axis=0))
        self._balances += sizes if rule is UnitRule.PURE else []
        return self._fixed(1.0)
