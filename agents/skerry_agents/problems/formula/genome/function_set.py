"""The function set: a kind of gene for each function in the table of operators, and the user's own."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.formula.genome.genes import COLUMN, EXP, GROUP, KINDS, TERM
from skerry_agents.problems.formula.genome.search_space import (
    DECK,
    DROPS_UNIT,
    KEEPS_UNIT,
    NO_INSTRUCTION,
    TAKES_NUMBERS,
    Function,
)
from skerry_agents.regression.lowering import set_recipe
from skerry_agents.regression.recipes import Recipe
from skerry_agents.regression.tape import INSTRUCTIONS
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import definitions
from skerry_shared.expression.operators import OPERATORS, Operator, UnitRule
from skerry_shared.expression.tree import Expression, Name, apply

GROUP_POPULARITY = 7
LISTED_POPULARITY = 10  # of a function that the user defines, or lists though it is not drawn by default
DEFINED_PRICE = 2
REACH, NARROW_REACH = 3.0, 0.5  # of a typical argument; the second, if the function ends before the first
UNIT_RULES = {UnitRule.SAME: KEEPS_UNIT, UnitRule.ANY: DROPS_UNIT}


class Primitive(NamedTuple):
    name: str
    arity: int
    call: Callable[..., Expression]
    operator: Operator | None = None  # none for one of the user's

    @property
    def popularity(self) -> int:
        return (self.operator and self.operator.popularity) or LISTED_POPULARITY

    @property
    def price(self) -> int:
        return self.operator.price if self.operator else DEFINED_PRICE

    @property
    def parity(self) -> int | None:
        return self.operator.parity if self.operator else None

    @property
    def keeps_unit(self) -> bool:
        """Then a positive factor can be taken out of all its arguments at once."""
        return self.operator is not None and self.operator.units is UnitRule.SAME


# Roots, like the operators that have a symbol, are in the form of the genome itself.
_BUILT_IN = [
    Primitive(name, operator.arity, partial(apply, name), operator)
    for name, operator in OPERATORS.items()
    if not operator.symbol and operator.units is not UnitRule.ROOT
]
KIND_OF = {primitive.name: kind for kind, primitive in enumerate(_BUILT_IN, EXP)}


@lru_cache(maxsize=16)
def function_set(define: str | None) -> dict[int, Primitive]:
    """By kind. The user's are numbered from the last kind down, so that a new operator moves none."""
    own = [
        Primitive(name, len(given.arguments), given.__call__) for name, given in definitions(define).items()
    ]
    return dict(enumerate(_BUILT_IN, EXP)) | {KINDS - 1 - place: one for place, one in enumerate(own)}


@lru_cache(maxsize=16)
def lowered_function_set(define: str | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each kind's Function, and the Recipes that those refer to."""
    primitives = function_set(define)
    spliced = [kind for kind, one in primitives.items() if one.name not in INSTRUCTIONS]
    functions, recipes = np.zeros(KINDS, Function.dtype), np.zeros(len(spliced), Recipe.dtype)
    functions[[TERM, COLUMN, GROUP]] = (True, False, 1, REACH, KEEPS_UNIT, NO_INSTRUCTION, 0)
    for kind, primitive in primitives.items():
        function, operator = functions[kind], primitive.operator
        names = [str(place) for place in range(primitive.arity)]
        body = primitive.call(*map(Name, names))
        function.arity, function.periodic = primitive.arity, bool(operator and operator.period)
        function.reach = (
            NARROW_REACH if math.isnan(evaluate(body, dict.fromkeys(names, REACH), 1)[0]) else REACH
        )
        function.unit_rule = UNIT_RULES.get(operator.units, TAKES_NUMBERS) if operator else TAKES_NUMBERS
        function.instruction = INSTRUCTIONS.get(primitive.name, NO_INSTRUCTION)
        if kind in spliced:
            function.recipe = spliced.index(kind)
            set_recipe(recipes[function.recipe], body, names)
    return functions, recipes


def deck(kinds: Iterable[int], define: str | None) -> NDArray[np.int64]:
    """Brackets and these kinds, each about as often as it is popular."""
    popularity = {GROUP: GROUP_POPULARITY} | {kind: function_set(define)[kind].popularity for kind in kinds}
    cards = np.repeat(list(popularity), list(popularity.values()))
    return cards[np.arange(DECK) * len(cards) // DECK]
