"""A template: a fixed frame around unknown functions and constants, bound to the columns of a table."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from skerry_shared.errors import InputError, suggestion
from skerry_shared.expression.grammar import Call, parse_template
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import Expression, Name

MAX_UNKNOWNS = 12
MAX_ARGUMENTS = 16  # of a function that is called more than once
MAX_INPUTS = 32  # calls, constants and columns of the frame
MAX_NODES = 100


def column_name(argument: Expression) -> str:
    """An argument such as `x - y` becomes a column, with its text as its name."""
    return argument.name if isinstance(argument, Name) else to_text(argument)


@dataclass(frozen=True)
class Template:
    frame: Expression
    calls: Mapping[str, Call]  # by their names in the frame; a constant is a call with no arguments

    @classmethod
    def read(cls, text: str, define: str | None, columns: Collection[str]) -> Self:
        """A name in the frame that is not among `columns` is a constant."""
        frame, calls = parse_template(text, define)
        strangers = [name for name in frame.names() if name not in calls and name not in columns]
        used = {key: call for key, call in calls.items() if key in frame.names()}
        template = cls(frame, {name: Call(name, ()) for name in strangers} | used)
        template._check(columns)
        return template

    @cached_property
    def unknowns(self) -> dict[str, tuple[str, ...]]:
        """Constants, then functions, each with the columns of its first call: it is searched for on those."""
        first: dict[str, tuple[str, ...]] = {}
        for call in self.calls.values():
            first.setdefault(call.function, tuple(map(column_name, call.arguments)))
        return first

    @property
    def heads(self) -> list[str]:
        return [f"{name}({', '.join(own)})" if own else name for name, own in self.unknowns.items()]

    @cached_property
    def arguments(self) -> dict[str, Expression]:
        return {column_name(one): one for call in self.calls.values() for one in call.arguments}

    @property
    def frame_columns(self) -> list[str]:
        return [name for name in self.frame.names() if name not in self.calls]

    @property
    def columns(self) -> list[str]:
        """Those of the table that it reads."""
        inside = [name for argument in self.arguments.values() for name in argument.names()]
        return list(dict.fromkeys([*inside, *self.frame_columns]))

    def called(self, call: Call, body: Expression) -> Expression:
        """The value of one call, for a body in the columns of its function's first call."""
        return body.substituted(dict(zip(self.unknowns[call.function], call.arguments, strict=True)))

    def filled(self, bodies: Mapping[str, Expression]) -> Expression:
        values = {key: self.called(call, bodies[call.function]) for key, call in self.calls.items()}
        return self.frame.substituted(values)

    def _check(self, columns: Collection[str]) -> None:
        if not any(self.unknowns.values()):
            raise InputError("the template has no unknown function such as f(x); add one, or use skerry fit")
        if len(self.unknowns) > MAX_UNKNOWNS:
            raise InputError(
                f"the template has over {MAX_UNKNOWNS} unknown functions and constants; join some"
            )
        if len(self.frame.names()) > MAX_INPUTS or self.frame.size > MAX_NODES:
            raise InputError(f"the template has over {MAX_INPUTS} names or {MAX_NODES} nodes; shorten it")
        for call in self.calls.values():
            name, first = call.function[:50], self.unknowns[call.function]
            if len(call.arguments) != len(first):
                raise InputError(f"the template gives {name} different numbers of arguments; rename one")
            if len(set(first)) < len(first) or not all(argument.names() for argument in call.arguments):
                raise InputError(f"the template gives {name} a number, or an argument twice; leave it out")
            if tuple(map(column_name, call.arguments)) != first and len(first) > MAX_ARGUMENTS:
                raise InputError(
                    f"the template calls {name} twice on over {MAX_ARGUMENTS} columns; rename one"
                )
            for used in (used for argument in call.arguments for used in argument.names()):
                if used not in columns:
                    nested = "#" in used and used.partition("#")[0].isidentifier()
                    cure = (
                        "call no unknown function within another"
                        if nested
                        else suggestion(used[:50], columns)
                    )
                    shown = used.partition("#")[0] if nested else used
                    raise InputError(f"the template gives {name} {shown[:50]!r}, which is no column; {cure}")
