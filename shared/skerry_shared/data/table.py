"""Named columns of numbers, categories and times: what every job is given, whatever the user brought."""

import json
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.category import NO_LABEL, Category, Rows
from skerry_shared.data.panel import Panel
from skerry_shared.data.reading import comma_separated
from skerry_shared.data.timeline import Stamps, Timeline, stamp_texts
from skerry_shared.errors import InputError, listed, suggestion
from skerry_shared.limits import MAX_CELLS, MAX_COLUMNS, MAX_NAME_LENGTH
from skerry_shared.record import Floats


@dataclass(frozen=True)
class Table:
    """Columns of equal length, with NaN for a missing value. Nothing writes to them."""

    columns: Mapping[str, Floats]
    source: str = "the data"
    dates: Mapping[str, Stamps] = field(default_factory=dict)
    labels: tuple[str, ...] = ()  # the names of columns that no job can use, such as row numbers
    axes: Mapping[str, Floats] = field(default_factory=dict)  # labels that can order the rows, such as clocks
    faults: Mapping[str, str] = field(default_factory=dict)  # columns of numbers that cannot be used, and why
    notes: tuple[str, ...] = ()  # what was left out on the way here, for the user to read
    timeline: Timeline | None = None
    empty_line: int | None = None  # the first among the rows that could as well be a row of missing values
    categories: Mapping[str, Category] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)  # of numbers, as written, and so perhaps no unit
    origins: Mapping[str, str] = field(default_factory=dict)  # of numbers that count days: the date of day 0
    ordered: bool = False  # the rows are known to be in time order, even without a timeline
    panel: Panel | None = None  # where each of many series lies
    # Of the faults that lie in single cells: the column's other numbers, and by row what is wrong.
    flaws: Mapping[str, tuple[Floats, Mapping[int, str]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len({*map(len, self.columns.values()), *map(len, self.categories.values())}) > 1:
            raise InputError(f"the columns of {self.source} differ in length; give each the same rows")
        check_size(self.rows, len(self.columns), self.source)
        if any(len(name) > MAX_NAME_LENGTH for name in self.columns):
            raise InputError(f"a column name in {self.source} is over {MAX_NAME_LENGTH} letters; shorten it")

    @property
    def rows(self) -> int:
        dated = (stamps.instants for stamps in self.dates.values() if not stamps.fault)
        return next(
            chain(map(len, self.columns.values()), map(len, self.categories.values()), map(len, dated)), 0
        )

    @property
    def names(self) -> list[str]:
        """Of every column, of whatever type."""
        return list(dict.fromkeys([*self.columns, *self.faults, *self.dates, *self.categories, *self.labels]))

    def find(self, name: str) -> str:
        """The exact name of the column that the user calls `name`, in any letter case."""
        known = self.names
        matches = [name] if name in known else [other for other in known if folded(other) == folded(name)]
        if not matches and self.timeline and folded(name) == folded(self.timeline.column):
            raise InputError(f"column {name!r} of {self.source} is the time; name a column of measurements")
        if not matches:
            raise InputError(f"{self.source} has no column {name!r}; {suggestion(name, known)}")
        if len(matches) > 1:
            raise InputError(f"{name!r} could mean {matches[0]!r} or {matches[1]!r}; match the letter case")
        return matches[0]

    def find_all(self, names: str) -> list[str]:
        """As `find`, for "A,B", unless a column has that very name."""
        parts = [names] if self.matching([names]) else comma_separated(names)
        return list(dict.fromkeys(map(self.find, parts or [names])))

    def matching(self, names: Iterable[str]) -> list[str]:
        """The exact names of those among `names` that it has."""
        wanted = set(map(folded, names))
        return [name for name in self.names if folded(name) in wanted]

    def resolve(self, name: str) -> str:
        """As `find`, for a column that must hold sound numbers."""
        if name in self.columns or (name := self.find(name)) in self.columns:
            return name
        if name in self.faults:
            raise InputError(self.faults[name])
        if name in self.dates:
            raise InputError(f"column {name!r} of {self.source} holds dates; name a column of measurements")
        if name in self.categories and not self.categories[name].labels:
            raise InputError(
                f"column {name!r} of {self.source} is empty; name another or, if it holds formulas, "
                "open and save the workbook so that their values are stored"
            )
        raise InputError(
            f"column {name!r} of {self.source} holds no numbers, or mostly other text; name another, "
            "take signs such as < out of its cells, or give --missing for words that mean no value"
        )

    def others(self, taken: Iterable[str]) -> list[str]:
        """Every column of numbers not among `taken`. A damaged one is an error, not a silent omission."""
        taken = set(taken)
        return [self.resolve(name) for name in [*self.columns, *self.faults] if name not in taken]

    def category(self, name: str) -> Category:
        """Any column as labels."""
        name = self.find(name)
        if name in self.categories:
            return self.categories[name]
        if name in self.dates and not self.dates[name].fault:
            return Category.of(stamp_texts(self.dates[name].instants))
        return Category.of_numbers(self.axes[name] if name in self.axes else self.columns[self.resolve(name)])

    def with_columns(self, columns: Mapping[str, Floats]) -> Self:
        """With these numbers added, or in the place of those of the same name."""
        return replace(self, columns={**self.columns, **columns})

    def without(self, names: Collection[str]) -> Self:
        def rest(columns: Mapping[str, Any]) -> dict[str, Any]:
            return {name: column for name, column in columns.items() if name not in names}

        parts = ("columns", "dates", "axes", "categories", "faults", "flaws")
        typed = {part: rest(getattr(self, part)) for part in parts}
        return replace(self, labels=tuple(name for name in self.labels if name not in names), **typed)  # type: ignore[arg-type]

    def with_note(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def with_days(self, names: Iterable[str], origins: Mapping[str, str] | None = None) -> Self:
        """With any dates among `names` as numbers: days since their origin, by default their first day.

        Times of day and durations become seconds, and a frame's index becomes a column.
        """
        table = self
        for name in dict.fromkeys(map(self.find, names)):
            if name in self.axes and name not in self.columns:
                table = table.with_columns({name: self.axes[name]})
                table = table.with_note(f"Column {name!r} counts seconds.") if name in self.units else table
            if (stamps := self.dates.get(name)) is None:
                continue
            if stamps.fault:
                raise InputError(f"column {name!r} of {self.source}: {stamps.fault}")
            given = {folded(other): origin for other, origin in (origins or {}).items()}.get(folded(name))
            origin = np.datetime64(given or np.fmin.reduce(stamps.instants), "D")
            table = replace(
                table.with_columns({name: (stamps.instants - origin) / np.timedelta64(1, "D")}),
                dates={other: dates for other, dates in table.dates.items() if other != name},
                units={**table.units, name: "day"},
                origins={**table.origins, name: str(origin)},
            ).with_note(f"Column {name!r} counts days since {origin}.")
        return table

    def only(self, names: Iterable[str], categories: Iterable[str] = ()) -> Self:
        """These columns of numbers in this order, and these as labels, with a note of the rest."""
        columns = {name: self.columns[name] for name in map(self.resolve, names)}
        labelled = {name: self.category(name) for name in map(self.find, categories)}
        unused = [name for name in self.names if name not in columns and name not in labelled]
        note = [f"Columns not used ({len(unused)}): {listed(unused, 20)}."] if unused else []
        return type(self)(
            columns,
            self.source,
            notes=(*self.notes, *note),
            timeline=self.timeline,
            ordered=self.ordered,
            panel=self.panel,
            categories=labelled,
            units={name: unit for name, unit in self.units.items() if name in columns},
            origins={name: origin for name, origin in self.origins.items() if name in columns},
        )

    def take(self, rows: Rows | NDArray[np.bool_] | slice) -> Self:
        """These rows of every column."""
        return replace(
            self,
            columns={name: column[rows] for name, column in self.columns.items()},
            categories={name: category.take(rows) for name, category in self.categories.items()},
            dates={name: stamps.take(rows) for name, stamps in self.dates.items()},
            axes={name: axis[rows] for name, axis in self.axes.items()},
            panel=None,
            flaws={},
        )

    def series(self, start: int, stop: int) -> Self:
        """These series of a panel."""
        assert self.panel
        stop = min(stop, len(self.panel))
        rows = slice(self.panel.offsets[start], self.panel.offsets[stop])
        return replace(self.take(rows), panel=self.panel.part(start, stop))

    def complete_rows(self) -> Self:
        """The rows that have a finite number or a label in every column, with a note of the rest."""
        complete, holes = np.ones(self.rows, bool), Counter[str]()
        for name, known in chain(
            ((name, np.isfinite(column)) for name, column in self.columns.items()),
            ((name, category.codes != NO_LABEL) for name, category in self.categories.items()),
        ):
            complete &= known
            holes[name] = self.rows - int(known.sum())
        culprits = listed([name for name, count in holes.most_common() if count], 5)
        if not complete.any():
            raise InputError(
                f"every row of {self.source} misses a value in {culprits}; fill them in or use fewer columns"
            )
        if complete.all():
            return self
        missing = (np.flatnonzero(~complete) + 1).tolist()
        return self.take(complete).with_note(
            f"Rows left out for missing values in {culprits} ({len(missing)}): data rows {listed(missing)}."
        )

    def pack(self) -> bytearray:
        """A line of JSON, padded so that the columns after it are aligned, at 8 bytes a cell.

        The JSON is an object, or just the list of names if there is nothing more to say.
        """
        dates = {name: stamps for name, stamps in self.dates.items() if not stamps.fault}
        more = {
            "categories": {name: category.labels for name, category in self.categories.items()},
            "dates": {name: stamps.universal for name, stamps in dates.items()},
            "units": dict(self.units),
            "origins": dict(self.origins),
            "panel": self.panel and self.panel.to_json(),
        }
        names = list(self.columns)
        header = json.dumps({"columns": names, **more} if any(more.values()) else names).encode()
        packed = bytearray(header.ljust(len(header) // 8 * 8 + 7) + b"\n")
        for column in self.columns.values():
            packed += np.ascontiguousarray(column, "<f8").data
        for category in self.categories.values():
            packed += np.ascontiguousarray(category.codes, "<i8").data
        for stamps in dates.values():
            packed += np.ascontiguousarray(stamps.instants, "<M8[us]").view("<i8").data
        return packed

    @classmethod
    def unpack(cls, packed: bytearray) -> Self:
        start = packed.index(b"\n") + 1
        header = json.loads(packed[:start])
        header = header if isinstance(header, dict) else {"columns": header}
        names, labels, zoned = header["columns"], header.get("categories", {}), header.get("dates", {})
        cells = np.frombuffer(packed, "<i8", offset=start)
        arrays = iter(cells.reshape(len(names) + len(labels) + len(zoned), -1))
        return cls(
            {name: next(arrays).view("<f8") for name in names},
            categories={name: Category(next(arrays), tuple(texts)) for name, texts in labels.items()},
            dates={
                name: Stamps(next(arrays).view("<M8[us]"), universal) for name, universal in zoned.items()
            },
            units=header.get("units", {}),
            origins=header.get("origins", {}),
            panel=Panel.from_json(header["panel"]) if header.get("panel") else None,
        )


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def check_size(rows: int, columns: int, source: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{source} has {columns:,} columns, over the limit of {MAX_COLUMNS:,}; keep fewer")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{source} has over {MAX_CELLS:,} numbers, which is the limit; use a sample of it")
