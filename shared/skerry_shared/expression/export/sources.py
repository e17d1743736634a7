"""Where the names of an exported formula get their values, if not straight from a column of numbers."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple, TypeAlias

from skerry_shared.expression.tree import Expression


class ByLabel(NamedTuple):
    """A number for each label of a column: the 0 or 1 of an indicator, or a constant of each group."""

    column: str
    numbers: Mapping[str, float]


class DaysSince(NamedTuple):
    column: str
    origin: date


Sources: TypeAlias = Mapping[str, ByLabel | DaysSince]


def by_label(column: str, numbers: Mapping[str, Mapping[str, float]]) -> Sources:
    """From each label's numbers by name."""
    names = next(iter(numbers.values()), {})
    return {name: ByLabel(column, {label: own[name] for label, own in numbers.items()}) for name in names}


def columns_of(formula: Expression, sources: Sources) -> list[str]:
    """Those that it needs, in order of first appearance."""
    return list(dict.fromkeys(sources[name].column if name in sources else name for name in formula.names()))
