"""Trees to a formula for Excel, LibreOffice or Google Sheets. It holds cells, and never a name."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from string import ascii_uppercase

from skerry_shared.errors import InputError, suggestion
from skerry_shared.expression.operators import OPERATORS
from skerry_shared.expression.printing import infix, number_text
from skerry_shared.expression.tree import Apply, Expression, Name, Number

MAX_LENGTH, MAX_NESTING = 8192, 64  # Excel's limits
_CELL = re.compile(r"\$?[A-Z]{1,3}\$?[1-9][0-9]{0,6}")
_TOO_LONG = "the formula is too long for a spreadsheet; export it as Python"


def to_spreadsheet(formula: Expression, cells: Mapping[str, str] | None = None) -> str:
    """With the given cell for each name, or else with A2, B2 and so on in order of first appearance."""
    return spreadsheet_formula(spreadsheet_expression(formula, cells_for(formula.names(), cells)))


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


def spreadsheet_formula(text: str) -> str:
    """An expression with its leading sign, if a spreadsheet can take it."""
    nesting = accumulate((letter == "(") - (letter == ")") for letter in text)
    if len(text) >= MAX_LENGTH or max(nesting) > MAX_NESTING:
        raise InputError(_TOO_LONG)
    return "=" + text


def spreadsheet_expression(formula: Expression, cells: Mapping[str, str]) -> str:
    if isinstance(formula, Number):
        return number_text(formula.value).upper().replace("PI", "PI()")
    if isinstance(formula, Name):
        return cells[formula.name]
    assert isinstance(formula, Apply)
    operator = OPERATORS[formula.operator]
    texts = [spreadsheet_expression(operand, cells) for operand in formula.operands]
    if operator.spreadsheet is None:
        raise InputError(f"spreadsheets have no function like {operator.name}; export the formula as Python")
    if operator.spreadsheet:
        return operator.spreadsheet.format(*texts)
    return infix(formula, texts) if operator.symbol else f"{operator.name.upper()}({','.join(texts)})"


def _letters(place: int) -> str:
    before, last = divmod(place, len(ascii_uppercase))
    return (_letters(before - 1) if before else "") + ascii_uppercase[last]
