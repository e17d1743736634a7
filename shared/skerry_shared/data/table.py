"""Named columns of numbers: what every job is given, whatever the user brought."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from skerry_shared.data.timeline import Stamps, Timeline
from skerry_shared.errors import InputError, listed, suggestion
from skerry_shared.limits import MAX_CELLS, MAX_COLUMNS, MAX_NAME_LENGTH
from skerry_shared.record import Floats


@dataclass(frozen=True)
class Table:
    """Columns of equal length, with NaN for a missing value. Nothing writes to them."""

    columns: Mapping[str, Floats]
    source: str = "the data"
    dates: Mapping[str, Stamps] = field(default_factory=dict)
    labels: tuple[str, ...] = ()  # columns of words, or of row numbers: no job needs them
    axes: Mapping[str, Floats] = field(default_factory=dict)  # labels that can order the rows, such as clocks
    faults: Mapping[str, str] = field(default_factory=dict)  # columns of numbers that cannot be used, and why
    notes: tuple[str, ...] = ()  # what was left out on the way here, for the user to read
    timeline: Timeline | None = None
    empty_line: int | None = None  # the first among the rows that could as well be a row of missing values

    def __post_init__(self) -> None:
        if len({len(column) for column in self.columns.values()}) > 1:
            raise InputError(f"the columns of {self.source} differ in length; give each the same rows")
        check_size(self.rows, len(self.columns), self.source)
        if any(len(name) > MAX_NAME_LENGTH for name in self.columns):
            raise InputError(f"a column name in {self.source} is over {MAX_NAME_LENGTH} letters; shorten it")

    @property
    def rows(self) -> int:
        return next((len(column) for column in self.columns.values()), 0)

    def find(self, name: str) -> str:
        """The exact name of the column that the user calls `name`, in any letter case."""
        known = [*self.columns, *self.faults, *self.dates, *self.labels]
        matches = [name] if name in known else [other for other in known if _folded(other) == _folded(name)]
        if not matches and self.timeline and _folded(name) == _folded(self.timeline.column):
            raise InputError(f"column {name!r} of {self.source} is the time; name a column of measurements")
        if not matches:
            raise InputError(f"{self.source} has no column {name!r}; {suggestion(name, known)}")
        if len(matches) > 1:
            raise InputError(f"{name!r} could mean {matches[0]!r} or {matches[1]!r}; match the letter case")
        return matches[0]

    def resolve(self, name: str) -> str:
        """As `find`, for a column that must hold sound numbers."""
        name = name if name in self.columns else self.find(name)
        if name in self.faults:
            raise InputError(self.faults[name])
        if name not in self.columns:
            raise InputError(
                f"column {name!r} of {self.source} holds no numbers, or mostly other text; "
                "name another, or take any units and signs such as < out of its cells"
            )
        return name

    def others(self, taken: Iterable[str]) -> list[str]:
        """Every column of numbers not among `taken`. A damaged one is an error, not a silent omission."""
        taken = set(taken)
        return [self.resolve(name) for name in [*self.columns, *self.faults] if name not in taken]

    def only(self, names: Iterable[str]) -> Self:
        """These columns in this order, with a note of the rest."""
        columns = {name: self.columns[name] for name in map(self.resolve, names)}
        unused = [
            name for name in [*self.columns, *self.faults, *self.dates, *self.labels] if name not in columns
        ]
        note = [f"Columns not used ({len(unused)}): {listed(unused, 20)}."] if unused else []
        return type(self)(columns, self.source, notes=(*self.notes, *note), timeline=self.timeline)

    def complete_rows(self) -> Self:
        """The rows that have a finite number in every column, with a note of the rest."""
        complete, holes = np.ones(self.rows, bool), Counter[str]()
        for name, column in self.columns.items():
            complete &= (known := np.isfinite(column))
            holes[name] = self.rows - int(known.sum())
        culprits = listed([name for name, count in holes.most_common() if count], 5)
        if not complete.any():
            raise InputError(
                f"every row of {self.source} misses a value in {culprits}; fill them in or use fewer columns"
            )
        if complete.all():
            return self
        missing = (np.flatnonzero(~complete) + 1).tolist()
        note = (
            f"Rows left out for missing values in {culprits} ({len(missing)}): data rows {listed(missing)}."
        )
        columns = {name: column[complete] for name, column in self.columns.items()}
        return replace(self, columns=columns, dates={}, notes=(*self.notes, note))

    def pack(self) -> bytearray:
        """The names as a line of JSON, padded so that the numbers after it are aligned."""
        header = json.dumps(list(self.columns)).encode()
        packed = bytearray(header.ljust(len(header) // 8 * 8 + 7) + b"\n")
        for column in self.columns.values():
            packed += np.ascontiguousarray(column, "<f8").data
        return packed

    @classmethod
    def unpack(cls, packed: bytearray) -> Self:
        start = packed.index(b"\n") + 1
        names = json.loads(packed[:start])
        values = np.frombuffer(packed, "<f8", offset=start).reshape(len(names), -1)
        return cls(dict(zip(names, values, strict=True)))


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def check_size(rows: int, columns: int, source: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{source} has {columns:,} columns, over the limit of {MAX_COLUMNS:,}; keep fewer")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{source} has over {MAX_CELLS:,} numbers, which is the limit; use a sample of it")
