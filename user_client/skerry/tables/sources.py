"""Which reader the user's data needs. A file is known by its first bytes, whatever its name."""

import gzip
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from skerry.tables.files import binary
from skerry.tables.files.decoding import PADDING, decoded
from skerry.tables.memory import from_memory
from skerry_shared.data.reading import Reading
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError, suggestion
from skerry_shared.limits import MAX_CELLS, MIB

MAX_FILE_BYTES = 32 * MAX_CELLS
MAX_TEXT_BYTES = 64 * MIB  # of a text that is no table

_BINARY: dict[bytes, Callable[[IO[bytes], str, Reading], Table]] = {
    b"PK\x03\x04": binary.read_archive,
    b"\xd0\xcf\x11\xe0": binary.read_workbook,
    b"PAR1": binary.read_parquet,
    b"\x93NUM": binary.read_array,
}
_GZIP = b"\x1f\x8b"


def as_text(path: Any, encoding: str | None = None) -> str:
    """The text of a file, or of standard input (`-`)."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"the data is a {type(path).__name__}; give the path of a text file")
    with _opened(path, MAX_TEXT_BYTES) as (stream, source, _), decoded(stream, source, encoding) as text:
        return text.read().removeprefix("\ufeff").rstrip(PADDING)


def as_table(data: Any, reading: Reading | None = None) -> Table:
    """The table in a file, standard input (`-`), a pandas or polars frame or series, a dict or an array.

    A job will do for `reading`.
    """
    if isinstance(data, Table):
        return data
    if data is None:
        raise InputError("there is no data; give a file's path, a data frame or an array as `data`")
    reading = reading or Reading()
    if not isinstance(data, str | os.PathLike):
        return from_memory(data, reading)
    with _opened(data, MAX_FILE_BYTES) as (stream, source, size):
        signature = stream.read(4)
        stream.seek(0)
        if signature not in _BINARY:
            from skerry.tables.files.text import read_text

            return read_text(stream, source, size, reading)
        with _blaming(source):
            return _BINARY[signature](stream, source, reading)


@contextmanager
def _opened(path: str | os.PathLike[str], most_bytes: int) -> Iterator[tuple[IO[bytes], str, int]]:
    """A seekable, unzipped stream, its name and its size."""
    source = "standard input" if path == "-" else str(path)
    with ExitStack() as stack:

        def copied(original: IO[bytes] | gzip.GzipFile) -> IO[bytes]:
            copy = stack.enter_context(tempfile.SpooledTemporaryFile(16 * MIB))
            while copy.tell() <= most_bytes and (chunk := original.read(MIB)):
                copy.write(chunk)
            copy.seek(0)
            return copy

        if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
            raise InputError("nothing is piped to standard input; pipe a table in, or name a file")
        stream = sys.stdin.buffer if path == "-" else stack.enter_context(_open_file(path))
        if path == "-" or not Path(path).expanduser().is_file():
            stream = copied(stream)
        if stream.read(len(_GZIP)) == _GZIP:
            stream.seek(0)
            with _blaming(source):
                stream = copied(gzip.GzipFile(fileobj=stream, mode="rb"))
        if not (size := stream.seek(0, os.SEEK_END)):
            raise InputError(f"{source} is empty; give a table with a row for each observation")
        if size > most_bytes:
            raise InputError(
                f"{source} has over {most_bytes:,} bytes, which is the limit; use a sample of it"
            )
        stream.seek(0)
        yield stream, source, size


def _open_file(name: str | os.PathLike[str]) -> IO[bytes]:
    path = Path(name).expanduser()
    try:
        return path.open("rb")
    except FileNotFoundError:
        cure = suggestion(path.name, [other.name for other in path.parent.glob("*.*")])
        raise InputError(
            f"there is no file {name}; {cure if cure.endswith('?') else 'check the path'}"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {name} ({error.strerror}); name a file that you can open") from None


@contextmanager
def _blaming(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        reason = " ".join(str(error).split())[:120]
        raise InputError(f"{source} cannot be read ({reason}); save it again, or as CSV") from None
