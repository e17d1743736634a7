"""Columns that grow a block at a time, and their assembly into a table."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from skerry.tables.cells import MISSING, Mark, decimal_mark, is_missing, is_number, number
from skerry.tables.dates import is_clock, is_date, read_clocks, read_dates
from skerry_shared.data.category import Category
from skerry_shared.data.table import Table, check_size
from skerry_shared.data.timeline import Stamps
from skerry_shared.errors import InputError
from skerry_shared.record import Floats

_SAMPLE = 100
_BLANKS = {"", "NA"}
_FLAGS = {"false": 0.0, "true": 1.0, "": np.nan}


@dataclass(frozen=True)
class Flawed:
    """A column of numbers that cannot be used."""

    reason: str


@dataclass(frozen=True)
class Axis:
    """Numbers that can order the rows but are no measurements: a frame's index, or times of day."""

    values: Floats


Content: TypeAlias = Floats | Stamps | Category | Axis | Flawed | None


class TextColumn:
    """A column that arrives as text. Its first filled cells tell numbers from dates and words."""

    def __init__(self, mark: Mark | None = None, place: str = "line", points_may_group: bool = False) -> None:
        self.mark = mark
        self.holds: str | None = None  # "numbers", "dates", "clocks", "flags" or "words"
        self.texts: list[str] = []  # of all but numbers
        self._place = place
        self._points_may_group = points_may_group
        self._blocks: list[Floats] = []
        self._flaw: str | None = None

    def add_numbers(self, values: Floats) -> None:
        self._blocks.append(values)

    def add(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        if self.holds is None:
            self._classify(cells)
        if self.holds is None:
            self._blocks.append(np.full(len(cells), np.nan))
        elif self.holds == "numbers":
            self._blocks.append(self._numbers(cells, lines))
        else:
            self.texts += [text if text.casefold() not in MISSING else "" for text in map(str.strip, cells)]

    def content(self) -> Content:
        """What the column holds. It gives up its blocks, so that the table is never in memory twice."""
        if self.holds == "dates":
            return read_dates(self.texts)
        if self.holds == "clocks":
            seconds = read_clocks(self.texts)
            return None if seconds is None else Axis(seconds)
        if self.holds == "flags":
            flags = [_FLAGS.get(text.casefold()) for text in self.texts]
            return None if None in flags else np.array(flags)
        if self.holds == "words":
            return Category.of(self.texts)
        if self.holds != "numbers":
            return None
        blocks, self._blocks = self._blocks, []
        return Flawed(self._flaw) if self._flaw else np.concatenate(blocks)

    def _classify(self, cells: Sequence[str]) -> None:
        filled = [cell for cell in cells[:: len(cells) // _SAMPLE + 1] if not is_missing(cell)]
        filled = filled or [cell for cell in cells if not is_missing(cell)][:_SAMPLE]
        if not filled:
            return
        tests = {"numbers": is_number, "dates": is_date, "clocks": is_clock, "flags": _is_flag}
        fitting = (name for name, test in tests.items() if 2 * sum(map(test, filled)) >= len(filled))
        self.holds = next(fitting, "words")
        self.mark = decimal_mark(filled) or self.mark
        if self.holds == "numbers" and self.mark is None and self._points_may_group:
            pointed = [cell.strip() for cell in filled if "." in cell]
            if 0 < len(pointed) < len(filled):  # 987 beside 1.234
                self._flaw = f"the point in {pointed[0]!r} could mark decimals or thousands; "
                self._flaw += "write no marks for thousands, or the same decimals in every row"
        if self.holds != "numbers":
            self.texts = [""] * sum(map(len, self._blocks))

    def _numbers(self, cells: Sequence[str], lines: Sequence[int]) -> Floats:
        if self._flaw:
            return np.empty(0)
        joined = "".join(cells)
        if "_" not in joined and not (self.mark == "," and "." in joined):  # float() reads these as we do
            plain = [cell.replace(",", ".") for cell in cells] if self.mark == "," else cells
            with suppress(ValueError):
                return np.array([float(cell) if cell not in _BLANKS else np.nan for cell in plain])
        values = [number(cell, self.mark) for cell in cells]
        if None in values:
            row = values.index(None)
            self._flaw = f"{self._place} {lines[row]} holds {cells[row].strip()[:40]!r}, "
            self._flaw += self._complaint(cells[row])
        return np.array(values, np.float64)

    def _complaint(self, cell: str) -> str:
        if not is_number(cell):
            return "which is not a number; correct it or leave it empty"
        if self.mark is None:
            return "whose comma could mark decimals or thousands; write it with a decimal point and no commas"
        return f"but other numbers have {self.mark!r} as their decimal mark; use one mark throughout"


def _is_flag(cell: str) -> bool:
    return cell.strip().casefold() in _FLAGS


def join_clocks(columns: Sequence[TextColumn]) -> None:
    """Loggers write the day and the time of day side by side."""
    for days, clocks in pairwise(columns):
        if (days.holds, clocks.holds) == ("dates", "clocks") and not any(":" in day for day in days.texts):
            pairs = zip(days.texts, clocks.texts, strict=True)
            days.texts = [f"{day} {clock}" if day and clock else "" for day, clock in pairs]
            clocks.holds = "words"


def assemble(named: Sequence[tuple[str, Content]], source: str, notes: Sequence[str] = ()) -> Table:
    """The table of these columns. An unnamed first column of distinct whole numbers is only an index."""
    check_size(0, len(named), source)
    names = [_tidy(name) for name, _ in named]
    repeats = Counter(names)
    columns, dates, labels, axes, faults, categories = {}, {}, [], {}, {}, {}
    for position, (name, (_, content)) in enumerate(zip(names, named, strict=True)):
        if position == 0 and name in ("", "Unnamed: 0") and len(named) > 1 and _is_index(content):
            labels.append(name or "(index)")
            continue
        if not name and isinstance(content, Axis | Category | None):
            continue
        if name and repeats[name] > 1 and not isinstance(content, Axis | Category | None):
            faults[name] = f"{source} has {repeats[name]} columns named {name!r}; rename all but one"
            continue
        name = name or (f"x{position}" if f"x{position}" not in repeats else f"column {position + 1}")
        if isinstance(content, Flawed):
            faults[name] = f"column {name!r} of {source}: {content.reason}"
        elif isinstance(content, Stamps):
            dates[name] = content
        elif isinstance(content, Axis):
            labels.append(name)
            axes[name] = content.values
        elif isinstance(content, Category):
            labels.append(name)
            categories[name] = content
        elif content is None:
            labels.append(name)
        else:
            columns[name] = content
    if not columns:
        raise InputError(next(iter(faults.values()), f"{source} has no column of numbers; give one that has"))
    table = Table(columns, source, dates, tuple(dict.fromkeys(labels)), axes, faults, tuple(notes))
    units = {name: match[1] for name in columns if (match := re.search(r"[(\[](.+)[)\]]$", name))}
    table = replace(table, categories=categories, units=units)
    if not table.rows:
        raise InputError(f"{source} has no rows; give a table with a row for each observation")
    return table


def _tidy(name: str) -> str:
    """A name as it would be typed: on one line, with composed accents and plain spaces."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u00a0\u202f\ufeff]+", " ", unicodedata.normalize("NFC", name)).strip()


def _is_index(content: Content) -> bool:
    if not isinstance(content, np.ndarray):
        return False
    return bool((content == np.round(content)).all()) and len(np.unique(content)) == len(content)
