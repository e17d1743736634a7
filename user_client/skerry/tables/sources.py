"""Which reader the user's data needs. A file is known by its first bytes, whatever its name."""

import gzip
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, cast

from skerry.tables import binary
from skerry.tables.memory import from_memory
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError, suggestion
from skerry_shared.limits import MAX_CELLS, MIB

MAX_FILE_BYTES = 32 * MAX_CELLS

_BINARY: dict[bytes, Callable[[IO[bytes], str], Table]] = {
    b"PK\x03\x04": binary.read_archive,
    b"\xd0\xcf\x11\xe0": binary.read_workbook,
    b"PAR1": binary.read_parquet,
    b"\x93NUM": binary.read_array,
}
_GZIP = b"\x1f\x8b"


def as_table(data: Any) -> Table:
    """The table in a file, standard input (`-`), a pandas or polars frame or series, a dict or an array."""
    if isinstance(data, Table):
        return data
    if data is None:
        raise InputError("there is no data; give a file's path, a data frame or an array as `data`")
    if not isinstance(data, str | os.PathLike):
        return from_memory(data)
    if data == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("nothing is piped to standard input; pipe a table in, or name a file")
        return _read_stream(sys.stdin.buffer, "standard input")
    path = Path(data).expanduser()
    try:
        with path.open("rb") as stream:
            return _read(stream, str(data)) if path.is_file() else _read_stream(stream, str(data))
    except FileNotFoundError:
        siblings = [other.name for other in path.parent.glob("*.*")]
        cure = suggestion(path.name, siblings)
        raise InputError(
            f"there is no file {data}; {cure if cure.endswith('?') else 'check the path'}"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {data} ({error.strerror}); name a file that you can open") from None


def _read_stream(stream: IO[bytes], source: str) -> Table:
    """Readers need to seek, so a pipe is copied first."""
    with tempfile.SpooledTemporaryFile(16 * MIB) as copy:
        while copy.tell() <= MAX_FILE_BYTES and (chunk := stream.read(MIB)):
            copy.write(chunk)
        return _read(copy, source, unzip=not isinstance(stream, gzip.GzipFile))


def _read(stream: IO[bytes], source: str, unzip: bool = True) -> Table:
    size = stream.seek(0, os.SEEK_END)
    if not size:
        raise InputError(f"{source} is empty; give a table with a row for each observation")
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{source} has over {MAX_FILE_BYTES:,} bytes, which is the limit; use a sample of it"
        )
    stream.seek(0)
    signature = stream.read(4)
    stream.seek(0)
    zipped = unzip and signature.startswith(_GZIP)
    if signature not in _BINARY and not zipped:
        from skerry.tables.text import read_text

        return read_text(stream, source, size)
    try:
        if zipped:
            return _read_stream(cast(IO[bytes], gzip.GzipFile(fileobj=stream, mode="rb")), source)
        return _BINARY[signature](stream, source)
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        reason = " ".join(str(error).split())[:120]
        raise InputError(f"{source} cannot be read ({reason}); save it again, or as CSV") from None
