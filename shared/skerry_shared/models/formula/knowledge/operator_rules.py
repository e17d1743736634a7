"""The user's rules for operators, from text: what each costs, and how deep it may be nested in another."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skerry_shared.errors import InputError
from skerry_shared.expression.grammar import definitions
from skerry_shared.expression.operators import OPERATORS, WAVES, operator_named

MAX_PRICE = 20
MAX_NESTING_RULES = 32


class Nesting(NamedTuple):
    inner: frozenset[str]
    outer: frozenset[str]
    most: int


def items(text: str | None) -> Iterator[str]:
    return filter(None, map(str.strip, re.split("[,;]", text or "")))


def _operators(word: str, define: str | None) -> frozenset[str]:
    """One operator, one of the user's functions, every `wave`, or `any` function."""
    if word in definitions(define):
        return frozenset({word})
    if word.lower() == "wave":
        return frozenset(WAVES)
    if word.lower() == "any":
        return frozenset(name for name, one in OPERATORS.items() if not one.symbol) | set(definitions(define))
    name = operator_named(word).name
    return frozenset({"add" if name in ("sub", "neg") else name})  # a sign is part of a coefficient


def read_prices(text: str | None, define: str | None) -> dict[str, int]:
    """Such as `wave=5,div=1`. Of two prices for an operator, the later holds."""
    prices: dict[str, int] = {}
    for item in items(text):
        found = re.fullmatch(r"(\S+?)\s*=\s*([0-9]{1,2})", item)
        if not found or int(found[2]) > MAX_PRICE:
            raise InputError(f"{item[:50]!r} is no price; write sin=5, with a whole number up to {MAX_PRICE}")
        prices |= dict.fromkeys(_operators(found[1], define), int(found[2]))
    return prices


def read_nesting(text: str | None, define: str | None) -> list[Nesting]:
    """Such as `wave in wave=0, any in any=1`. With no number, the limit is 0."""
    rules = []
    for item in items(text):
        found = re.fullmatch(r"(\S+)\s+in\s+([^\s=]+)\s*(?:=\s*([0-9]))?", item)
        if not found:
            raise InputError(f"{item[:50]!r} is no limit on nesting; write wave in wave=0, or exp in any=1")
        inner, outer = _operators(found[1], define), _operators(found[2], define)
        if {"add", "mul"} & (inner | outer):
            raise InputError(f"{item[:50]!r} limits sums or products; limit functions, /, sqrt or pow")
        rules.append(Nesting(inner, outer, int(found[3] or 0)))
    if len(rules) > MAX_NESTING_RULES:
        raise InputError(f"there are over {MAX_NESTING_RULES} limits on nesting; give fewer")
    return rules
