"""The options that overrule what skerry would work out about a file."""

import csv
import io
import re
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from skerry_shared.limits import MAX_HEAD_ROWS, MAX_NAME_LENGTH
from skerry_shared.record import Record

Text = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]

_SIGNS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": "."}


class Reading(Record):
    """How to read a file. None, or "auto", leaves it to skerry. A format ignores what it has no use for.

    Attributes:
        separator: The sign between columns, or "tab" or "space".
        decimal: "." or ",". The other then marks thousands.
        header_row: The line that names the columns, from 1, or 0 if none does.
        sheet: A workbook's sheet, by its name or by its number from 1.
        encoding: Any that Python knows, such as "cp1251".
        date_format: A format for `strptime`, or "excel" or "unix".
        missing: Numbers and words that stand for no value. With "none" among them, no other number does.
    """

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header_row: int | None = Field(default=None, ge=0, lt=MAX_HEAD_ROWS)
    sheet: Text | None = None
    encoding: Text | None = None
    date_format: Text | None = None
    missing: list[Text] | None = Field(default=None, max_length=100)

    @property
    def named_columns(self) -> list[str]:
        """The columns of measurements that the user has named. No guess takes one of them for time."""
        return []

    @property
    def label_columns(self) -> list[str]:
        """The columns to keep as they were written, even if they hold numbers."""
        return []

    @property
    def time_columns(self) -> list[str]:
        return []

    @field_validator("separator", "decimal", "header_row", "sheet", "encoding", "date_format", mode="before")
    @classmethod
    def _plain(cls, value: Any, about: ValidationInfo) -> Any:
        if value == "auto":
            return None
        if about.field_name == "sheet" and isinstance(value, int):
            return str(value)
        is_sign = about.field_name in ("separator", "decimal") and isinstance(value, str)
        return _SIGNS.get(value, value) if is_sign else value

    @field_validator("separator")
    @classmethod
    def _is_a_sign(cls, separator: str | None) -> str | None:
        if separator is not None and (
            len(separator) != 1 or separator in '"\r\n\0' or not separator.isascii()
        ):
            raise ValueError("give one sign, such as ';', or the word tab or space")
        return separator

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
        except LookupError:
            raise ValueError("give the name of an encoding, such as utf-8, cp1252 or shift_jis") from None
        return encoding

    @field_validator("date_format")
    @classmethod
    def _is_a_format(cls, text: str | None) -> str | None:
        if text not in (None, "excel", "unix") and not re.fullmatch(
            r"([^%]*%[aAbBcdfGHIjmMpSuUVwWxXyYzZ%])+[^%]*", text or ""
        ):
            raise ValueError("give a format such as %d/%m/%Y, or the word excel or unix")
        return text

    @field_validator("missing", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        if value is None or value == "auto":
            return None
        if isinstance(value, str):
            return comma_separated(value)
        return [str(code) for code in (value if isinstance(value, list | tuple | set) else [value])]


def comma_separated(text: str) -> list[str]:
    """Split "A,B" as a row of CSV, so that a name with a comma in it can be quoted."""
    cells = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]
