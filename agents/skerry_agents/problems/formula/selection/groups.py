"""Anti-unification: the form that the groups' formulas share, with a name for each constant that differs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count

from skerry_shared.expression.tree import ONE, Apply, Expression, Name, Number, apply
from skerry_shared.models.formula.inputs import GroupConstants


def common_form(
    formulas: Mapping[str, Expression], taken: Collection[str]
) -> tuple[Expression, GroupConstants]:
    """The constants are c1, c2 and so on, but for names that are `taken`. Unlike forms raise ValueError."""
    names: Iterator[str] = (name for number in count(1) if (name := f"c{number}") not in taken)
    constants: dict[str, dict[str, float]] = {label: {} for label in formulas}

    def unified(nodes: Sequence[Expression]) -> Expression:
        if all(node == nodes[0] for node in nodes):
            return nodes[0]
        if len(values := [node.value for node in nodes if isinstance(node, Number)]) == len(nodes):
            name = next(names)
            for own, value in zip(constants.values(), values, strict=True):
                own[name] = value
            return Name(name)
        if any(map(_has_coefficient, nodes)):  # one of 1 is not written
            nodes = [node if _has_coefficient(node) else ONE * node for node in nodes]
        (operator,) = {node.operator if isinstance(node, Apply) else "" for node in nodes}
        if not operator:
            raise ValueError("the formulas differ in their columns")
        return apply(operator, *map(unified, zip(*(node.operands for node in nodes), strict=True)))

    return unified(list(formulas.values())), constants


def _has_coefficient(node: Expression) -> bool:
    return isinstance(node, Apply) and node.operator == "mul" and isinstance(node.operands[0], Number)
