"""A reduction of a problem: the target is a known factor times an unknown function of new variables."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from skerry_shared.expression.tree import ONE, Expression


class Reduction(NamedTuple):
    variables: tuple[Expression, ...]
    factor: Expression = ONE


def product(powers: Iterable[tuple[Expression, float]]) -> Expression:
    factors = [base if power == 1 else base**power for base, power in powers if power]
    return reduce(Expression.__mul__, factors) if factors else ONE
