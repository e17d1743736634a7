"""Trees to a formula for Excel, LibreOffice or Google Sheets. Labels stay text, and names stay out."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from string import ascii_uppercase

from skerry_shared.errors import InputError, suggestion
from skerry_shared.expression.export.sources import ByLabel, DaysSince, Sources, columns_of
from skerry_shared.expression.operators import OPERATORS
from skerry_shared.expression.printing import infix, number_text
from skerry_shared.expression.tree import Apply, Expression, Name, Number
from skerry_shared.limits import MAX_NAME_LENGTH

MAX_LENGTH, MAX_NESTING, MAX_LABELS, MAX_LABEL_LENGTH = 8192, 64, 126, 255  # Excel's limits
_CELL = re.compile(r"\$?[A-Z]{1,3}\$?[1-9][0-9]{0,6}")
_PAIR = re.compile(rf"(.{{1,{MAX_NAME_LENGTH}}}?)= *({_CELL.pattern}) *(,|$)", re.IGNORECASE)
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")  # pasted, these could start another cell
_TOO_LONG = "the formula is too long for a spreadsheet; export it as Python"


def to_spreadsheet(
    formula: Expression, cells: Mapping[str, str] | None = None, sources: Sources | None = None
) -> str:
    """With the given cell for each column, or else with A2, B2 and so on in order of first appearance."""
    sources = sources or {}
    cells = cells_for(columns_of(formula, sources), cells)
    values = {
        name: _value(sources[name], cells) if name in sources else cells[name] for name in formula.names()
    }
    text = "=" + _expression(formula, values)
    nesting = accumulate((letter == "(") - (letter == ")") for letter in re.sub(r'"[^"]*"', "", text))
    if len(text) > MAX_LENGTH or max(nesting) > MAX_NESTING:
        raise InputError(_TOO_LONG)
    return text


def read_cells(text: str) -> dict[str, str]:
    """From a text such as `mass=B2,speed=C2`. A name may hold commas and signs, as no cell does."""
    pairs = list(_PAIR.finditer(text))
    if "".join(pair[0] for pair in pairs) != text:
        raise InputError(f"the cells {text[:50]!r} cannot be read; write them as in mass=B2,speed=C2")
    return {pair[1].strip(): pair[2] for pair in pairs}


def cells_for(names: Sequence[str], given: Mapping[str, str] | None = None) -> dict[str, str]:
    if not given:
        return {name: f"{_letters(place)}2" for place, name in enumerate(names)}
    for name in names:
        if name not in given:
            strays = [other for other in given if other not in names]
            cure = (
                f"for {strays[0][:50]!r}, {suggestion(strays[0], names)}"
                if strays
                else "give one, such as B2"
            )
            raise InputError(f"there is no cell for {name!r}; {cure}")
        if not _CELL.fullmatch(given[name].strip().upper()):
            raise InputError(f"{given[name][:50]!r} is not a cell; give one such as B2 or $B$2")
    return {name: given[name].strip().upper() for name in names}


def _value(source: ByLabel | DaysSince, cells: Mapping[str, str]) -> str:
    cell = cells[source.column]
    if isinstance(source, DaysSince):
        return f"({cell} - DATE({source.origin.year},{source.origin.month},{source.origin.day}))"
    if len(source.numbers) > MAX_LABELS or max(map(len, source.numbers)) > MAX_LABEL_LENGTH:
        raise InputError(_TOO_LONG)
    cases = [f"{_text(label)},{_expression(Number(number), {})}" for label, number in source.numbers.items()]
    return f"""SWITCH({cell}&"",{",".join(cases)})"""


def _text(label: str) -> str:
    return (
        '"' + _UNPRINTABLE.sub(lambda found: f'"&UNICHAR({ord(found[0])})&"', label.replace('"', '""')) + '"'
    )


def _expression(formula: Expression, cells: Mapping[str, str]) -> str:
    if isinstance(formula, Number):
        return number_text(formula.value).upper().replace("PI", "PI()")
    if isinstance(formula, Name):
        return cells[formula.name]
    assert isinstance(formula, Apply)
    operator = OPERATORS[formula.operator]
    texts = [_expression(operand, cells) for operand in formula.operands]
    if operator.spreadsheet is None:
        raise InputError(f"spreadsheets have no function like {operator.name}; export the formula as Python")
    if operator.spreadsheet:
        return operator.spreadsheet.format(*texts)
    return infix(formula, texts) if operator.symbol else f"{operator.name.upper()}({','.join(texts)})"


def _letters(place: int) -> str:
    before, last = divmod(place, len(ascii_uppercase))
    return (_letters(before - 1) if before else "") + ascii_uppercase[last]
