"""Arrow's columns as NumPy's. Arrow is slow to load, so this module is imported only when it is needed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from skerry.tables.columns.dates import zoned_stamps
from skerry.tables.memory import Encoded
from skerry_shared.record import Floats

_UNNAMED_INDEX = "__index_level_0__"  # as pandas saves it


def arrow_columns(table: pa.Table | pa.RecordBatch) -> Iterator[tuple[str, Any]]:
    from pyarrow import compute

    table = pa.table(table)
    named = zip(table.column_names, table.columns, strict=True)
    for name, column in sorted(named, key=lambda pair: pair[0] != _UNNAMED_INDEX):
        label, kind = "" if name == _UNNAMED_INDEX else name, column.type
        if pa.types.is_integer(kind) and not column.null_count:
            yield label, column.to_numpy()
        elif pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind):
            yield label, floats(column.cast(pa.float64(), safe=False))
        elif pa.types.is_timestamp(kind) and kind.tz:
            local, universal = compute.local_timestamp(column).to_numpy(), column.to_numpy()
            yield label, zoned_stamps(local.astype("datetime64[us]"), universal.astype("datetime64[us]"))
        elif pa.types.is_time(kind) or pa.types.is_dictionary(kind) or "string" in str(kind)[:12]:
            yield label, encoded(column.cast(pa.large_string()))
        elif not pa.types.is_nested(kind):
            yield label, column.to_numpy()


def encoded(column: pa.ChunkedArray) -> Encoded:
    coded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    places = np.frombuffer(coded.indices.buffers()[1] or b"", np.int32, len(coded))
    return Encoded(coded.dictionary.to_pylist(), places.astype(np.intp))


def floats(column: pa.ChunkedArray) -> Floats:
    """A column of doubles with NaN for null. Arrow's own `to_numpy` would import pandas."""
    parts = [np.empty(0)]
    for chunk in filter(len, column.chunks):
        validity, data = chunk.buffers()
        rows = slice(chunk.offset, chunk.offset + len(chunk))
        values = np.frombuffer(data, np.float64, rows.stop)[rows]
        if chunk.null_count:
            valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows]
            values = np.where(valid, values, np.nan)
        parts.append(values)
    return np.concatenate(parts)
