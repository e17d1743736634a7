"""Text to trees, by an LALR(1) grammar. Nothing that is read is ever run."""

import math
from collections.abc import Callable
from functools import cache, lru_cache, partial
from types import SimpleNamespace
from typing import TYPE_CHECKING

from skerry_shared.errors import InputError, suggestion
from skerry_shared.expression.operators import OPERATORS, SPELLINGS
from skerry_shared.expression.tree import PI, Expression, Name, Number, apply

if TYPE_CHECKING:
    from lark import Lark, Token

MAX_LENGTH = 50_000  # characters
MAX_DEPTH = 200  # operators within operators; each term of a sum adds one

CONSTANTS = {"pi": PI, "π": PI}

# A name takes in every foreign character that is not a sign or a space, and is checked afterwards.
GRAMMAR = r"""
formulas: sum? (";" sum?)*

?sum: product
    | sum "+" product -> add
    | sum _MINUS product -> sub
?product: signed
    | product _TIMES signed -> mul
    | product _OVER signed -> div
?signed: power
    | "+" signed
    | _MINUS signed -> neg
?power: atom
    | atom _RAISED signed -> pow
?atom: NUMBER -> number
    | NAME -> name
    | QUOTED -> quoted
    | NAME "(" sum ("," sum)* ")" -> call
    | "(" sum ")"

_MINUS: /[-−–]/
_TIMES: /[*×·⋅]/
_OVER: /[\/÷]/
_RAISED.2: /\*\*|\^/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
NAME: /([A-Za-z_]|[^\x00-\x7f\s−–×·⋅÷])([A-Za-z_0-9]|[^\x00-\x7f\s−–×·⋅÷])*/
QUOTED: /"([^"]|"")*"|'([^']|'')*'|`([^`]|``)*`/

%ignore /\s+/
"""

_SHORTHANDS: dict[str, Callable[[Expression], Expression]] = {
    "log10": lambda operand: apply("log", operand) / apply("log", 10),
    "log2": lambda operand: apply("log", operand) / apply("log", 2),
    "sinh": lambda operand: (apply("exp", operand) - apply("exp", -operand)) / 2,
    "cosh": lambda operand: (apply("exp", operand) + apply("exp", -operand)) / 2,
}
_FUNCTIONS = [*(name for name in SPELLINGS if name.isalpha()), *_SHORTHANDS]
_QUOTE_IT = "put a column's name in quotes"
_CURES = {
    **dict.fromkeys("\"'`", "close the quote"),
    **dict.fromkeys("[]{}", f"use round brackets, or {_QUOTE_IT}"),
    "=": "give only the right-hand side",
    ",": "write decimals with a point, and put ';' between formulas",
}
_EXCERPT = 20  # characters shown on each side of a fault


class _MistakeError(Exception):
    """Its arguments are the position, the cause and the cure."""


def parse(text: str) -> Expression:
    """The tree of one formula."""
    formulas = parse_list(text)
    if len(formulas) > 1:
        raise InputError(f"there are {len(formulas)} formulas where one is needed; remove the ';'")
    return formulas[0]


@lru_cache(maxsize=256)
def parse_list(text: str) -> tuple[Expression, ...]:
    """The trees of one or more formulas with `;` between them."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula is over {MAX_LENGTH:,} characters long; shorten it")
    try:
        formulas = _read(text)
    except _MistakeError as mistake:
        position, cause, cure = mistake.args
        excerpt = text[max(position - _EXCERPT, 0) : position + _EXCERPT]
        raise InputError(f"the formula {cause} at character {position + 1} ({excerpt!r}); {cure}") from None
    if not formulas:
        raise InputError("the formula is empty; write one such as a*x + b")
    return formulas


def _read(text: str) -> tuple[Expression, ...]:
    from lark import UnexpectedCharacters, UnexpectedToken

    try:
        formulas: tuple[Expression, ...] = _parser().parse(text)  # type: ignore[assignment]
    except UnexpectedCharacters as error:
        cure = _CURES.get(error.char, f"remove it, or {_QUOTE_IT}")
        raise _MistakeError(error.pos_in_stream, f"has a stray {error.char!r}", cure) from None
    except UnexpectedToken as error:
        position = len(text) if error.token.type == "$END" else error.token.start_pos
        raise _MistakeError(position, *_diagnosis(error.token, "NUMBER" in error.expected)) from None
    return formulas


def _diagnosis(token: "Token", operand_due: bool) -> tuple[str, str]:
    if operand_due and token != ")":
        return "lacks a number or a name", "add one, or remove the sign before it"
    if operand_due:
        return "has nothing before ')'", "add a number or a name, or remove the bracket"
    if token.type in ("$END", "SEMICOLON"):
        return "lacks a ')'", "close every bracket"
    if token == ")":
        return "has a ')' too many", "remove it, or add its '('"
    if token == ",":
        return "has a stray ','", _CURES[","]
    return "lacks an operator", f"write * for a product, or {_QUOTE_IT}"


@cache
def _parser() -> "Lark":
    from lark import Lark

    # Each rule builds its node as soon as it is reduced, so deep brackets cost no recursion.
    rules = SimpleNamespace(
        formulas=tuple,
        number=_number,
        name=_name,
        quoted=_quoted,
        call=_call,
        **{name: partial(_operation, name) for name, operator in OPERATORS.items() if operator.symbol},
    )
    return Lark(GRAMMAR, start="formulas", parser="lalr", lexer="basic", transformer=rules)


def _number(tokens: list["Token"]) -> Expression:
    (token,) = tokens
    if math.isinf(float(token)):
        raise _MistakeError(token.start_pos, "has too large a number", "keep numbers under 1e308")
    return Number(float(token))


def _name(tokens: list["Token"]) -> Expression:
    (token,) = tokens
    if not token.isidentifier():
        cure = f"write powers as x^2, or {_QUOTE_IT}"
        raise _MistakeError(token.start_pos, "has a sign within a name", cure)
    return CONSTANTS.get(token, Name(str(token)))


def _quoted(tokens: list["Token"]) -> Expression:
    (token,) = tokens
    return Name(token[1:-1].replace(2 * token[0], token[0]))


def _call(parts: tuple["Token", *tuple[Expression, ...]]) -> Expression:
    token, *operands = parts
    spelling = token.lower()
    if spelling not in _FUNCTIONS:
        cure = f"write * for a product, or {_QUOTE_IT}, or {suggestion(token[:50], _FUNCTIONS)}"
        raise _MistakeError(token.start_pos, f"has the unknown function {token[:50]!r}", cure)
    arity = 1 if spelling in _SHORTHANDS else OPERATORS[SPELLINGS[spelling]].arity
    if len(operands) != arity:
        cause = f"gives {spelling} the wrong number of arguments"
        raise _MistakeError(token.start_pos, cause, f"give it {arity}, and write decimals with a point")
    if spelling in _SHORTHANDS:
        return _limited(_SHORTHANDS[spelling](operands[0]))
    return _operation(SPELLINGS[spelling], operands)


def _operation(operator: str, operands: list[Expression]) -> Expression:
    return _limited(apply(operator, *operands))


def _limited(node: Expression) -> Expression:
    if node.depth > MAX_DEPTH:
        raise InputError(f"the formula nests or chains over {MAX_DEPTH} operators; shorten it")
    if node.size > MAX_LENGTH:  # shorthands double their operand
        raise InputError(f"the formula has over {MAX_LENGTH:,} nodes; shorten it")
    return node
