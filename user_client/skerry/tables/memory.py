"""Arrays, dictionaries and data frames. A library is used only if the user's object already comes from it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from skerry.tables.columns import Axis, Content, Flawed, TextColumn, assemble
from skerry.tables.dates import zoned_stamps
from skerry_shared.data.table import Table, check_size
from skerry_shared.data.timeline import Stamps
from skerry_shared.errors import InputError

_INSTANT = "datetime64[us]"


def from_memory(data: Any, source: str = "the data") -> Table:
    library = type(data).__module__.partition(".")[0]
    if isinstance(data, Mapping):
        return from_columns(data.items(), source)
    if hasattr(data, "iloc"):
        return from_columns(_pandas_columns(data), source)
    if library == "polars":
        return from_columns(_polars_columns(data), source)
    if library == "pyarrow" and hasattr(data, "column_names"):
        from skerry.tables.arrow import arrow_columns

        return from_columns(arrow_columns(data), source)
    array = _array(data, source)
    if array.dtype.names:
        return from_columns(((name, array[name]) for name in array.dtype.names), source)
    if array.ndim not in (1, 2):
        what = f"has {array.ndim} dimensions" if array.ndim else f"is a {type(data).__name__}"
        raise InputError(f"{source} {what}; give a file, a data frame, or an array of rows and columns")
    array = array[:, None] if array.ndim == 1 else array
    check_size(len(array), array.shape[1], source)
    return from_columns(enumerate(array.T), source)


def from_columns(columns: Iterable[tuple[Any, Any]], source: str) -> Table:
    named: list[tuple[str, Content]] = []
    lengths = set()
    for name, values in columns:
        label = f"x{name}" if isinstance(name, int | np.integer) else str(name)
        if isinstance(values, Stamps | Axis):
            named.append((label, values))
            continue
        array = _array(values, source)
        if array.ndim != 1:
            raise InputError(
                f"column {name!r} of {source} is not a flat list of values; give one for each row"
            )
        lengths.add(len(array))
        check_size(len(array), len(named) + 1, source)
        named.append((label, _content(array)))
    if len(lengths) > 1:
        raise InputError(f"the columns of {source} differ in length; give each the same rows")
    return assemble(named, source)


def _content(values: np.ndarray[Any, Any]) -> Content:
    match values.dtype.kind:
        case "b" | "i" | "u" | "f":
            return np.ma.filled(values.astype(np.float64, copy=False), np.nan)
        case "M":
            return Stamps(values.astype(_INSTANT))
        case "m":
            seconds: Content = values / np.timedelta64(1, "s")
            return seconds
        case "c":
            return Flawed("it holds complex numbers; give their real and imaginary parts as two columns")
    column = TextColumn(place="row")
    column.add([as_text(value) for value in values.tolist()], range(1, len(values) + 1))
    return column.content()


def as_text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _array(values: Any, source: str) -> np.ndarray[Any, Any]:
    try:
        return values if np.ma.isMaskedArray(values) else np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of {source} differ in length; give each the same columns") from None


def _pandas_columns(data: Any) -> Iterable[tuple[Any, Any]]:
    frame = data.to_frame() if data.ndim == 1 else data
    if frame.index.name not in frame.columns:
        yield from _pandas_index(frame.index)
    for name, column in frame.items():
        yield name, _pandas_values(column)


def _pandas_index(index: Any) -> Iterable[tuple[Any, Stamps | Axis]]:
    """An index may order the rows. One of unnamed numbers only counts them, in whatever order."""
    if index.nlevels > 1:
        return
    values = _pandas_values((index.to_timestamp() if hasattr(index, "to_timestamp") else index).to_series())
    content = values if isinstance(values, Stamps) else _content(values)
    if isinstance(content, Stamps | Axis):
        yield index.name or "index", content
    elif isinstance(content, np.ndarray) and (index.name or index.dtype.kind == "m"):
        yield index.name or "elapsed time", Axis(content)


def _pandas_values(column: Any) -> Any:
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    if column.dtype.kind == "M" and getattr(column.dtype, "tz", None):
        local, universal = column.dt.tz_localize(None), column.dt.tz_convert(None)
        return zoned_stamps(local.to_numpy(_INSTANT), universal.to_numpy(_INSTANT))
    return column.to_numpy()


def _polars_columns(data: Any) -> Iterable[tuple[Any, Any]]:
    frame = data.collect() if hasattr(data, "collect") else data
    for column in frame.get_columns() if hasattr(frame, "get_columns") else [frame]:
        values = column.to_numpy()
        if getattr(column.dtype, "time_zone", None):
            local = column.dt.replace_time_zone(None).to_numpy()
            values = zoned_stamps(local.astype(_INSTANT), values.astype(_INSTANT))
        yield column.name or 0, values
