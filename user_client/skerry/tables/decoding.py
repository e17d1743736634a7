"""Bytes as text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import chardet

from skerry_shared.errors import InputError
from skerry_shared.limits import MIB

PADDING = "\x1a\0"  # with which old programs end a file
WESTERN = "cp1252"

# A table has too few words to tell code pages apart: with more of them here, £ becomes Ł and ö Chinese.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", WESTERN)
_EXAMINED_BYTES = 4 * MIB


@contextmanager
def decoded(stream: IO[bytes], source: str, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    """The text of a seekable stream. No byte is ever replaced or dropped."""
    if encoding is None:
        head = stream.read(_EXAMINED_BYTES + 4).rstrip(PADDING.encode())
        stream.seek(0)
        encoding = chardet.detect(
            head,
            max_bytes=_EXAMINED_BYTES,
            include_encodings=_ENCODINGS,
            no_match_encoding=None,
            compat_names=False,
        )["encoding"]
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
