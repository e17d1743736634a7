"""Text to trees, by an LALR(1) grammar. Nothing that is read is ever run."""

import math
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from skerry_shared.errors import InputError, suggestion
from skerry_shared.expression.operators import OPERATORS, SPELLINGS
from skerry_shared.expression.tree import PI, Expression, Name, Number, apply

if TYPE_CHECKING:
    from lark import Lark, Token

MAX_LENGTH = 50_000  # characters
MAX_DEPTH = 200  # operators within operators; each term of a sum adds one
MAX_DEFINITIONS = 32
MAX_ARGUMENTS = 16

CONSTANTS = {"pi": PI, "π": PI}

# A name takes in every foreign character that is not a sign or a space, and is checked afterwards.
GRAMMAR = r"""
formulas: sum? (";" sum?)*
definitions: definition? (";" definition?)*
definition: NAME "(" NAME ("," NAME)* ")" "=" sum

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

_QUOTE_IT = "put a column's name in quotes"
_CURES = {
    **dict.fromkeys("\"'`", "close the quote"),
    **dict.fromkeys("[]{}", f"use round brackets, or {_QUOTE_IT}"),
    ",": "write decimals with a point, and put ';' between formulas",
}
_EXCERPT = 20  # characters shown on each side of a fault
_TOO_LARGE = f"the formula has over {MAX_LENGTH:,} nodes with its functions written out; shorten it"
_DEFINITION_CURE = "write each definition as in gauss(u)=exp(-u^2), with ';' between them"


class Definition(NamedTuple):
    """A function that is written out wherever it is called, so that a tree needs nothing beside it."""

    arguments: tuple[str, ...]
    body: Expression

    def __call__(self, *operands: Expression) -> Expression:
        return self.body.substituted(dict(zip(self.arguments, operands, strict=True)))


class Call(NamedTuple):
    function: str
    arguments: tuple[Expression, ...]


class Template(NamedTuple):
    frame: Expression  # in which each call of an unknown function is a name, such as g#1
    calls: dict[str, Call]  # by that name, inner ones first


Functions: TypeAlias = Mapping[str, Callable[..., Expression]]  # each checks its own number of arguments
Unknown: TypeAlias = Callable[
    [str, tuple[Expression, ...]], Expression
]  # of a name, and what it is called on


@dataclass
class _Scope:
    """What a call may mean, besides an operator."""

    defined: dict[str, Definition]
    functions: Functions
    unknown: Unknown | None = None
    expanded: int = 0  # nodes written out for calls, which a short text could make take minutes


class _MistakeError(Exception):
    """Its arguments are the position, the cause and the cure."""


_SHORTHANDS = {
    f"log{base}": Definition(("u",), apply("log", Name("u")) / apply("log", base)) for base in (10, 2)
}
_FUNCTIONS = [*(name for name in SPELLINGS if name.isidentifier()), *_SHORTHANDS]
_scope: ContextVar[_Scope] = ContextVar("scope")  # of the text that this thread is reading


def parse(
    text: str, define: str | None = None, functions: Functions | None = None, unknown: Unknown | None = None
) -> Expression:
    """The tree of one formula.

    It may call what the text `define` gives, and further `functions`. Any other call goes to `unknown`.
    """
    if functions or unknown:
        formulas = _formulas(text, _Scope(definitions(define, functions), functions or {}, unknown))
    else:
        formulas = parse_list(text, define)
    if len(formulas) > 1:
        raise InputError(f"there are {len(formulas)} formulas where one is needed; remove the ';'")
    return formulas[0]


@lru_cache(maxsize=256)
def parse_list(text: str, define: str | None = None) -> tuple[Expression, ...]:
    """The trees of one or more formulas with `;` between them."""
    return _formulas(text, _Scope(definitions(define), {}))


def parse_template(text: str, define: str | None = None) -> Template:
    """A formula that calls functions which are yet to be found."""
    names: dict[Call, str] = {}

    def placeholder(function: str, arguments: tuple[Expression, ...]) -> Expression:
        return Name(names.setdefault(Call(function, arguments), f"{function}#{len(names) + 1}"))

    frame = parse(text, define, unknown=placeholder)
    return Template(frame, {name: call for call, name in names.items()})


def definitions(define: str | None, functions: Functions | None = None) -> dict[str, Definition]:
    """Those in a text such as `gauss(u)=exp(-u^2); peak(x,m)=gauss(x-m)`. Each may call earlier ones."""
    scope = _Scope({}, functions or {})
    if define:
        _read(define, "definition", scope)
    return scope.defined


def _formulas(text: str, scope: _Scope) -> tuple[Expression, ...]:
    if not (formulas := _read(text, "formula", scope)):
        raise InputError("the formula is empty; write one such as a*x + b")
    return formulas


def _read(text: str, subject: str, scope: _Scope) -> tuple[Any, ...]:
    """A list of the `subject`, which is a formula or a definition."""
    from lark import UnexpectedCharacters, UnexpectedToken

    if len(text) > MAX_LENGTH:
        raise InputError(f"the {subject} is over {MAX_LENGTH:,} characters long; shorten it")
    outer = _scope.set(scope)
    try:
        return tuple(_parser().parse(text, start=f"{subject}s"))  # type: ignore[arg-type]
    except UnexpectedCharacters as error:
        position, cause = error.pos_in_stream or 0, f"has a stray {error.char!r}"
        cure = _CURES.get(error.char, f"remove it, or {_QUOTE_IT}")
    except UnexpectedToken as error:
        position = len(text) if error.token.type == "$END" else error.token.start_pos or 0
        cause, cure = _diagnosis(error.token, "NUMBER" in error.expected)
        if subject == "definition" and (error.token == "=" or error.expected.isdisjoint({"NUMBER", "PLUS"})):
            cause, cure = "cannot be read", _DEFINITION_CURE
    except _MistakeError as mistake:
        position, cause, cure = mistake.args
    finally:
        _scope.reset(outer)  # a function may itself parse
    excerpt = text[max(position - _EXCERPT, 0) : position + _EXCERPT]
    raise InputError(f"the {subject} {cause} at character {position + 1} ({excerpt!r}); {cure}")


def _diagnosis(token: "Token", operand_due: bool) -> tuple[str, str]:
    if token == "=":
        return "has a stray '='", "give only the right-hand side"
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
        definitions=tuple,
        definition=_definition,
        number=_number,
        name=_name,
        quoted=_quoted,
        call=_call,
        **{name: partial(_operation, name) for name, operator in OPERATORS.items() if operator.symbol},
    )
    return Lark(GRAMMAR, start=["formulas", "definitions"], parser="lalr", lexer="basic", transformer=rules)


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


def _definition(parts: list[Any]) -> None:
    name, *heads, body = parts
    arguments, functions = tuple(map(str, heads)), _scope.get().defined
    strangers = [other for other in body.names() if other not in arguments]
    if name in functions or name.lower() in _FUNCTIONS or not name.isidentifier():
        raise _MistakeError(name.start_pos, f"cannot take the name {name[:50]!r}", "choose another")
    if len(functions) == MAX_DEFINITIONS or len(arguments) > MAX_ARGUMENTS:
        cure = f"give at most {MAX_DEFINITIONS} functions, of at most {MAX_ARGUMENTS} arguments"
        raise _MistakeError(name.start_pos, "is past the limit", cure)
    if len(set(arguments) - set(CONSTANTS)) < len(arguments):
        raise _MistakeError(name.start_pos, "repeats an argument, or calls one pi", "rename it")
    if strangers:
        cure = "write exp(u) for e^u" if strangers[0] == "e" else "add it to the arguments"
        raise _MistakeError(name.start_pos, f"uses {strangers[0][:50]!r}, which is no argument,", cure)
    functions[str(name)] = Definition(arguments, body)


def _call(parts: tuple["Token", *tuple[Expression, ...]]) -> Expression:
    token, *operands = parts
    scope, spelling = _scope.get(), token.lower()
    if definition := scope.defined.get(token) or _SHORTHANDS.get(spelling):
        _check_arity(token, len(definition.arguments), operands)
        scope.expanded += definition.body.size
        if scope.expanded > MAX_LENGTH:
            raise InputError(_TOO_LARGE)
        return _limited(definition(*operands))
    if spelling in SPELLINGS:
        _check_arity(token, OPERATORS[SPELLINGS[spelling]].arity, operands)
        return _operation(SPELLINGS[spelling], operands)
    if spelling in scope.functions:
        return _limited(scope.functions[spelling](*operands))
    if scope.unknown:
        return _limited(scope.unknown(str(token), tuple(operands)))
    likeliest = suggestion(token[:50], [*scope.defined, *scope.functions, *_FUNCTIONS])
    cure = f"write * for a product, or {_QUOTE_IT}, or {likeliest}"
    raise _MistakeError(token.start_pos, f"has the unknown function {token[:50]!r}", cure)


def _check_arity(token: "Token", arity: int, operands: list[Expression]) -> None:
    if len(operands) != arity:
        cause = f"gives {token[:50]} the wrong number of arguments"
        raise _MistakeError(token.start_pos, cause, f"give it {arity}, and write decimals with a point")


def _operation(operator: str, operands: list[Expression]) -> Expression:
    return _limited(apply(operator, *operands))


def _limited(node: Expression) -> Expression:
    if node.depth > MAX_DEPTH:
        raise InputError(f"the formula nests or chains over {MAX_DEPTH} operators; shorten it")
    if node.size > MAX_LENGTH:  # a function may repeat its arguments
        raise InputError(_TOO_LARGE)
    return node
