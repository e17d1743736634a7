"""Derived words as text, a line each, and as the table of code points in which they travel."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.lsystem.model import MAX_DEPTH

MAX_TEXT = 5_000_000  # symbols in all the words
MAX_ALPHABET = 128
COLUMN = "symbol"

_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def parse_words(text: str, source: str) -> list[str]:
    """Every character is a symbol, but for white space at the ends of a line. Empty lines are passed over."""
    if len(text) > 2 * MAX_TEXT:
        raise _too_long(source)
    words = [word for line in text.splitlines() if (word := line.strip())]
    if not words:
        raise InputError(f"{source} holds no word; give one, or successive ones on a line each")
    if len(words) > MAX_DEPTH + 1:
        raise InputError(
            f"{source} has {len(words):,} lines, and a derivation has {MAX_DEPTH + 1} words at most; "
            "write each word on one line"
        )
    if sum(map(len, words)) > MAX_TEXT:
        raise _too_long(source)
    alphabet = "".join(sorted(set().union(*words)))
    if control := _NOT_TEXT.search(alphabet):
        raise InputError(f"{source} holds the control character {control[0]!a}; give the words as plain text")
    if len(alphabet) > MAX_ALPHABET:
        raise InputError(
            f"{source} has {len(alphabet):,} different symbols, over the limit of {MAX_ALPHABET}; "
            "give the words and nothing else"
        )
    return words


def table_of(words: Sequence[str], source: str) -> Table:
    return Table({COLUMN: code_points("\n".join(words)).astype(np.float64)}, source)


def words_in(table: Table) -> list[str]:
    """The reverse of `table_of`. The table may have come over the bus, so the words are checked again."""
    try:
        text = table.columns[COLUMN].astype("<u4").tobytes().decode("utf-32-le")
    except (KeyError, UnicodeDecodeError):
        raise InputError(f"{table.source} is a table; give words as a text file or a list") from None
    return parse_words(text, table.source)


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


def _too_long(source: str) -> InputError:
    return InputError(f"{source} is over the limit of {MAX_TEXT:,} symbols; give a word of a lesser depth")
