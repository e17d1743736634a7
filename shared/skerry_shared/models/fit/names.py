"""Which names of a model are columns, and which are parameters."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError, suggestion
from skerry_shared.expression.printing import quoted
from skerry_shared.expression.tree import PI, Apply, Expression, Name, apply

_SHORT = re.compile(r".{1,2}?_?\d*")  # a, Km, b1, k_2
_QUALIFIER = re.compile(r"\d+|_.+|max|min|ref")  # time0 and dose_half are parameters beside time and dose
_LIKENESS = 0.75  # two swapped letters among four
_SHORTEST_ABBREVIATION = 4


def bound_to(
    model: Expression,
    table: Table,
    target: str,
    declared: Collection[str],
    spoken_for: Collection[str | None] = (),
) -> Expression:
    """`model` with the exact names of its columns. Every name left that `table` lacks is a parameter.

    The `declared` names have a guess or bounds, so they are parameters however they are spelt. Columns
    that are `spoken_for`, as weights or labels, are in the model only if it spells them exactly.
    """
    known = table.names
    names = model.names()
    if target in names:
        raise InputError(f"the model uses its own target {target!r}; give only the right-hand side")
    if "pi" in known and "pi" not in (*names, target) and PI in model.walk():
        raise InputError('pi could be the column or the number; write "pi" in quotes, or 3.14159265358979')
    inputs = [
        column for column in known if column != target and (column in names or column not in spoken_for)
    ]
    columns = {name: name for name in names if name in inputs}
    unused = [column for column in inputs if column not in columns]
    numeric = [column for column in inputs if column in table.columns or column in table.dates]
    exact, folded = bool(columns), {name.casefold() for name in names}
    for name in names:
        if name in columns or name in declared:
            continue
        if name.casefold() not in map(str.casefold, unused):
            _check_spelling(name, inputs, unused)
        elif len(name) == 1 and exact:
            raise InputError(
                f"{name!r} could be a parameter or the column {table.find(name)!r}; "
                "match the column's letter case, or rename the parameter"
            )
        elif len(name) == 1 and (rivals := [other for other in numeric if other.casefold() not in folded]):
            raise InputError(
                f"{name!r} could mean the column {table.find(name)!r} or another, such as "
                f"{min(rivals, key=lambda other: other[:1].casefold() != name.casefold())!r}; "
                "write the column's exact name in the model"
            )
        else:
            columns[name] = table.find(name)
    if not columns:
        cure = suggestion("", numeric) if numeric else "add one beside the target"
        raise InputError(f"the model uses no column of {table.source}; {cure}")
    if "e" not in (*columns, *declared):
        model = _with_exponentials(model)
    return model.substituted({name: Name(column) for name, column in columns.items()})


def _check_spelling(name: str, inputs: list[str], unused: list[str]) -> None:
    if not name.isidentifier():
        raise InputError(f"the model's {name!r} is not a column; {suggestion(name, inputs)}")
    if _SHORT.fullmatch(name):
        return
    for column in inputs:
        if _misspells(name.casefold(), column.casefold(), column in unused):
            raise InputError(
                f"the model's {name!r} is not a column; did you mean {quoted(column)}? "
                "If it is a parameter, rename it or give it a guess"
            )


def _misspells(name: str, column: str, unused: bool) -> bool:
    if name == column or (name.startswith(column) and _QUALIFIER.fullmatch(name[len(column) :])):
        return False
    bare = re.split(r"\s*[(\[]", column)[0]  # without its unit
    abbreviates = unused and len(name) >= _SHORTEST_ABBREVIATION and column.startswith(name)
    return abbreviates or SequenceMatcher(None, name, bare).ratio() >= _LIKENESS


def _with_exponentials(model: Expression) -> Expression:
    """Read e^x as exp(x), unless e is also used in some other way."""

    def exponential(node: Expression) -> Expression:
        match node:
            case Apply("pow", (Name("e"), exponent)):
                return apply("exp", exponent)
        return node

    rewritten = model.rewritten(exponential)
    return model if "e" in rewritten.names() else rewritten
