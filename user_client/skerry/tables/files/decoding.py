"""Bytes as text."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from skerry_shared.errors import InputError
from skerry_shared.limits import MIB

PADDING = "\x1a\0"  # with which old programs end a file
WESTERN = "cp1252"

# A table has too few words to tell code pages apart: with more of them here, £ becomes Ł and ö Chinese.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", WESTERN)
_OTHERS = ("cp1250", "cp1251", "cp1253", "cp932", "gb18030")
_EXAMINED_BYTES = 4 * MIB
_PLAIN = re.compile(rb"[ -~\t\r\n]+")


@contextmanager
def decoded(stream: IO[bytes], source: str, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    """The text of a seekable stream. No byte is ever replaced or dropped."""
    if encoding is None:
        head = stream.read(_EXAMINED_BYTES + 4).rstrip(PADDING.encode())
        stream.seek(0)
        encoding = "utf-8" if _PLAIN.fullmatch(head) else _detected(head, _ENCODINGS)
    if encoding is None:
        raise InputError(
            f"{source} is not a table in a known encoding; give CSV, text, xlsx, Parquet or a NumPy array, "
            "or name its encoding with --encoding"
        )
    try:
        with io.TextIOWrapper(stream, encoding) as text:
            yield text
    except UnicodeError:
        raise InputError(
            f"{source} is not all in the encoding {encoding}; name its own with --encoding, such as {WESTERN}"
        ) from None


def check_names(names: Sequence[str], encoding: str, source: str) -> None:
    """Ask for the encoding if the names cannot be Western: `Âðåìÿ`, `d³ugoœæ`."""
    strange = re.compile(r"[^\0-\x7f]{3}|[a-zA-Z][³¹¼½¾¿£¥¯][a-z]")
    if encoding == WESTERN and (odd := next(filter(strange.search, names), None)):
        guess = _detected(" ".join(names).encode(WESTERN, "ignore"), _OTHERS) or WESTERN
        raise InputError(
            f"column {odd!r} of {source} seems to be in another encoding; name it, as in --encoding "
            f"{guess.lower()}, or give --encoding {WESTERN} if the name is right"
        )


def _detected(text: bytes, among: Sequence[str]) -> str | None:
    import chardet  # with its models, it takes a tenth of a second to load

    return chardet.detect(
        text, max_bytes=_EXAMINED_BYTES, include_encodings=among, no_match_encoding=None, compat_names=False
    )["encoding"]
