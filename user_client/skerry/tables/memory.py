"""Arrays, dictionaries and data frames. A library is used only if the user's object already comes from it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from skerry.tables.columns.assembly import Column, assemble
from skerry.tables.columns.dates import zoned_stamps
from skerry.tables.columns.numbers import Native
from skerry.tables.columns.text_column import Axis, Content, Flawed, TextColumn
from skerry_shared.data.category import Category, Rows
from skerry_shared.data.reading import Reading
from skerry_shared.data.table import Table, check_size, folded
from skerry_shared.data.timeline import Stamps
from skerry_shared.errors import InputError

_INSTANT = "datetime64[us]"


@dataclass(frozen=True)
class Encoded:
    """A column as its distinct values, and each row's place among them, or -1 for a null."""

    values: Sequence[Any]
    places: Rows

    def __len__(self) -> int:
        return len(self.places)


def from_memory(data: Any, reading: Reading, source: str = "the data") -> Table:
    library = type(data).__module__.partition(".")[0]
    if isinstance(data, Mapping):
        return from_columns(data.items(), reading, source)
    if hasattr(data, "iloc"):
        frame = data.to_frame() if data.ndim == 1 else data
        index = list(_pandas_index(frame))
        columns = ((name, _pandas_values(column)) for name, column in frame.items())
        return from_columns([*index, *columns], reading, source, indexes=len(index))
    if library == "polars":
        data = data.collect() if hasattr(data, "collect") else data
        data, library = (data.to_frame() if hasattr(data, "to_frame") else data).to_arrow(), "pyarrow"
    if library == "pyarrow" and hasattr(data, "column_names"):
        from skerry.tables.arrow import arrow_columns

        return from_columns(arrow_columns(data), reading, source)
    array = _array(data, source)
    if array.dtype.names:
        return from_columns(((name, array[name]) for name in array.dtype.names), reading, source)
    if array.ndim not in (1, 2):
        what = f"has {array.ndim} dimensions" if array.ndim else f"is a {type(data).__name__}"
        raise InputError(f"{source} {what}; give a file, a data frame, or an array of rows and columns")
    array = array[:, None] if array.ndim == 1 else array
    check_size(len(array), array.shape[1], source)
    return from_columns(enumerate(array.T), reading, source)


def from_columns(named: Iterable[tuple[Any, Any]], reading: Reading, source: str, indexes: int = 0) -> Table:
    """The first few may be the `indexes` of a frame."""
    columns: list[Column] = []
    lengths = set()
    for label, values in named:
        name = f"x{label}" if isinstance(label, int | np.integer) else str(label)
        if not isinstance(values, Stamps | Encoded) and (values := _array(values, source)).ndim != 1:
            raise InputError(
                f"column {label!r} of {source} is not a flat list of values; give one for each row"
            )
        lengths.add(rows := len(values.instants if isinstance(values, Stamps) else values))
        check_size(rows, len(columns) + 1, source)
        content = values if isinstance(values, Stamps) else _content(name, values, reading)
        is_span = isinstance(values, np.ndarray) and values.dtype.kind == "m"
        if (is_index := len(columns) < indexes) and is_span and isinstance(content, np.ndarray):
            name, content = name or "elapsed time", Axis(content)
        columns.append(Column(name, content, "s" if is_span else None, is_index))
    if len(lengths) > 1:
        raise InputError(f"the columns of {source} differ in length; give each the same rows")
    return assemble(columns, source, reading)


def _content(name: str, values: np.ndarray[Any, Any] | Encoded, reading: Reading) -> Content | TextColumn:
    column = TextColumn(name, reading, place="row")
    if isinstance(values, Encoded):
        texts = [*map(cell_text, values.values), ""]
        column.add(texts, range(1, len(values) + 1), values.places % len(texts))
        return column
    match values.dtype.kind:
        case "i" | "u" if folded(name) in map(folded, reading.label_columns) and not np.ma.is_masked(values):
            labels, places = np.unique(values, return_inverse=True)  # they may be too long for a float
            return Category(places, tuple(map(str, labels.tolist()))).take(slice(None))
        case "b" | "i" | "u" | "f":
            return np.ma.filled(values.astype(np.float64, copy=False), np.nan)
        case "M":
            return Stamps(np.ma.filled(values.astype(_INSTANT), np.datetime64("NaT", "us")))
        case "m":
            return np.ma.filled(values / np.timedelta64(1, "s"), np.nan)
        case "c":
            return Flawed("it holds complex numbers; give their real and imaginary parts as two columns")
    column.add([cell_text(value) for value in values.tolist()], range(1, len(values) + 1))
    return column


def cell_text(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool() | np.bool_():
            return str(int(value))
        case float() | np.floating():
            return "" if np.isnan(value) else Native(str(value).removesuffix(".0"))
        case timedelta():
            minutes, seconds = divmod(value.total_seconds(), 60)
            return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
        case bytes():
            return value.decode(errors="replace")
    return str(value)


def _array(values: Any, source: str) -> np.ndarray[Any, Any]:
    try:
        return values if np.ma.isMaskedArray(values) else np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of {source} differ in length; give each the same columns") from None


def _pandas_index(frame: Any) -> Iterator[tuple[Any, Any]]:
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        if name is None or name not in frame.columns:
            unnamed = f"level {level}" if frame.index.nlevels > 1 else ""
            yield unnamed if name is None else name, _pandas_values(index.to_series())


def _pandas_values(column: Any) -> Any:
    if hasattr(column.dtype, "freq"):
        column = column.dt.to_timestamp()
    if column.dtype.kind in "biuf":
        return (
            column.to_numpy(np.float64, na_value=np.nan)
            if column.hasnans
            else np.asarray(column, getattr(column.dtype, "numpy_dtype", None))
        )
    if column.dtype.kind == "M" and getattr(column.dtype, "tz", None):
        local, universal = column.dt.tz_localize(None), column.dt.tz_convert(None)
        return zoned_stamps(local.to_numpy(_INSTANT), universal.to_numpy(_INSTANT))
    if column.dtype.kind != "O":
        return column.to_numpy()
    try:
        places, distinct = column.factorize()
    except TypeError:  # cells that are lists
        return column.to_numpy()
    return Encoded(distinct.tolist(), places)
