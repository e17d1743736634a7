"""A system of first-order differential equations, and its text."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Self

from skerry_shared.errors import InputError
from skerry_shared.expression.grammar import MAX_DEPTH, parse
from skerry_shared.expression.printing import quoted, to_text
from skerry_shared.expression.rewriting.simplification import fold_signs
from skerry_shared.expression.tree import Expression, Name

MAX_STATES = 32
MAX_STATEMENTS = 200
MAX_SIZE = 2_000  # nodes, with every named quantity written out
EXAMPLE = "x' = a*x - b*x*y; y' = c*x*y - d*y"

_NAME = r"""(?:"(?:[^"]|"")*+"|`(?:[^`]|``)*+`|[^\s'′’"`=;()/*+,^-]++)"""
_HEAD = re.compile(
    rf"(?:d\s*+(?P<leibniz>{_NAME})\s*/\s*d{_NAME}"
    rf"|(?P<name>{_NAME})\s*+(?:(?P<primes>['′’]+)\s*+(?:\(\s*t\s*\))?|(?P<initial>\(\s*0\s*\)))?)\s*="
)
_BODY = re.compile(r"""(?:"[^"]*+"|`[^`]*+`|(?<![\w)])'[^']*+'|[^;\n])*+""")
_BETWEEN = re.compile(r"[\s;]*")


def initial_name(state: str) -> str:
    """The parameter that stands for an initial value which is not given."""
    return f"{state}(0)"


@dataclass(frozen=True)
class System:
    rates: Mapping[str, Expression]  # by state
    outputs: Mapping[str, Expression] = field(default_factory=dict)  # measured functions of the states
    given: Mapping[str, Expression] = field(default_factory=dict)  # initial values

    @property
    def channels(self) -> list[str]:
        """All that a simulation gives, and that may have been measured."""
        return [*self.rates, *self.outputs]

    @property
    def initial(self) -> dict[str, Expression]:
        return {state: self.given.get(state, Name(initial_name(state))) for state in self.rates}

    def names(self) -> list[str]:
        formulas = [*self.rates.values(), *self.outputs.values(), *self.given.values()]
        return list(dict.fromkeys(name for formula in formulas for name in formula.names()))

    def parameters(self, known: Collection[str]) -> list[str]:
        """The names that are neither states nor `known`, and then the initial values that are not given."""
        free = [initial_name(state) for state in self.rates if state not in self.given]
        return [name for name in self.names() if name not in {*self.rates, *known, *free}] + free

    def renamed(self, names: Mapping[str, str]) -> Self:
        trees = {old: Name(new) for old, new in names.items()}
        return type(self)(
            *(
                {names.get(name, name): formula.substituted(trees) for name, formula in part.items()}
                for part in (self.rates, self.outputs, self.given)
            )
        )

    def equations(self, values: Mapping[str, float]) -> dict[str, str]:
        """The text of each rate, with these values in place of their names."""
        return {state: to_text(fold_signs(rate.substituted(values))) for state, rate in self.rates.items()}

    def text(self) -> str:
        parts = {"'": self.rates, "": self.outputs, "(0)": self.given}
        return "; ".join(
            f"{quoted(name)}{mark} = {to_text(formula)}"
            for mark, part in parts.items()
            for name, formula in part.items()
        )


def parse_system(text: str, define: str | None = None) -> System:
    """From rates (`x' = ...` or `dx/dt = ...`), initial values (`x(0) = ...`) and quantities (`c = x/v`)."""
    rates: dict[str, Expression] = {}
    quantities: dict[str, Expression] = {}
    given: dict[str, Expression] = {}
    for count, (head, body) in enumerate(_statements(text)):
        name = _state_name(head["leibniz"] or head["name"])
        if len(head["primes"] or "") > 1:
            raise InputError(f"{name[:50]} has a second derivative; use two states, as in x' = v; v' = -k*x")
        part = rates if head["leibniz"] or head["primes"] else given if head["initial"] else quantities
        if name in part or (part is not given and (name in rates or name in quantities)):
            raise InputError(f"{name[:50]!r} has two equations; keep one")
        if count == MAX_STATEMENTS or (part is rates and len(rates) == MAX_STATES):
            raise InputError(
                f"a model may have {MAX_STATES} states and {MAX_STATEMENTS} equations; shorten it"
            )
        part[name] = parse(body, define)
    if not rates:
        raise InputError(f"the model has no differential equation; write it as {EXAMPLE}")
    quantities = _written_out(quantities)
    rates, given = (
        {name: _limited(formula.substituted(quantities)) for name, formula in part.items()}
        for part in (rates, given)
    )
    for state, formula in given.items():
        if state not in rates:
            raise InputError(f"{state[:50]!r} has an initial value but no equation; add {state[:50]}' = ...")
        for other in (name for name in formula.names() if name in rates):
            raise InputError(
                f'{state}(0) uses the state {other}; write "{initial_name(other)}", with the quotes'
            )
    return System(rates, quantities, given)


def _statements(text: str) -> Iterator[tuple[re.Match[str], str]]:
    place = 0
    while (place := _end(_BETWEEN, text, place)) < len(text):
        if not (head := _HEAD.match(text, place)):
            raise InputError(f"cannot read the equation {text[place : place + 40]!r}; write it as {EXAMPLE}")
        place = _end(_BODY, text, head.end())
        yield head, text[head.end() : place]


def _end(pattern: re.Pattern[str], text: str, place: int) -> int:
    match = pattern.match(text, place)
    return match.end() if match else place


def _state_name(text: str) -> str:
    if not isinstance(node := parse(text), Name):
        raise InputError(f"{text[:50]!r} cannot name a state; use letters, or put a column's name in quotes")
    return node.name


def _written_out(quantities: dict[str, Expression]) -> dict[str, Expression]:
    """Each in terms of none of the others."""
    uses = {name: [other for other in own.names() if other in quantities] for name, own in quantities.items()}
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        name = error.args[1][0][:50]
        raise InputError(f"{name!r} is defined by itself; for a rate, write {name}' = ...") from None
    done: dict[str, Expression] = {}
    for name in order:
        done[name] = _limited(quantities[name].substituted(done))
    return {name: done[name] for name in quantities}


def _limited(formula: Expression) -> Expression:
    if formula.size > MAX_SIZE or formula.depth > MAX_DEPTH:
        raise InputError(f"an equation has over {MAX_SIZE:,} nodes or {MAX_DEPTH} levels; shorten it")
    return formula
