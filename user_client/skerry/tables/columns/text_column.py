"""A column that arrives as text, a block at a time. Its first filled cells tell its type."""

import re
import sys
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal, TypeAlias
from unicodedata import normalize

import numpy as np

from skerry.tables.columns.dates import (
    fits_format,
    is_clock,
    is_date,
    is_monotonic,
    read_clocks,
    read_dates,
    read_formatted,
    really_are_dates,
)
from skerry.tables.columns.numbers import (
    MISSING,
    UNIT,
    Mark,
    decimal_mark,
    is_ambiguous,
    is_missing,
    is_number,
    likely_mark,
    number,
)
from skerry_shared.data.category import NO_LABEL, Category, Rows
from skerry_shared.data.precision import are_whole
from skerry_shared.data.reading import Reading
from skerry_shared.data.table import folded
from skerry_shared.data.timeline import Stamps
from skerry_shared.record import Floats

_SAMPLE = 100
_MOST_FLAWS = 1_000  # more cannot all be the labels of totals
_MOST_WORDS = 2_000_000  # that are kept of a column that nobody has named
_BLANKS = {"", "NA"}
_NO_LABELS = MISSING - {"none"}
_FLAGS = {"false": 0.0, "true": 1.0, "": np.nan}
_NUMBERED_LABEL = re.compile(r"[A-Za-z]\d+|\d+[A-Za-z+]")
_FOOTNOTED = re.compile(r"\d+[^\d.,%]+")
_WITH_UNIT = re.compile(r"(.*\d)(\s?)([^\d\s.,)-][^\d]{0,14}[23]?)")


@dataclass(frozen=True)
class Flawed:
    """A column of numbers that cannot be used."""

    reason: str
    cells: tuple[Floats, dict[int, str]] | None = None  # as in `Table.flaws`


@dataclass(frozen=True)
class Axis:
    """Numbers that can order the rows but are no measurements: a frame's index, or seconds on a clock."""

    values: Floats
    is_clock: bool = False


Content: TypeAlias = Floats | Stamps | Category | Axis | Flawed | None


class TextColumn:
    def __init__(
        self, name: str, reading: Reading, mark: Mark | None = None, customary: str = ".", place: str = "line"
    ) -> None:
        """`mark` is the decimal mark that other columns prove, and `customary` has those of such a file."""
        self.mark = reading.decimal or mark
        self.unit: str | None = None
        self.note: str | None = None
        self._is_label = folded(name) in map(folded, reading.label_columns)
        self._is_named = self._is_label or folded(name) in map(folded, reading.named_columns)
        self.holds: Literal["numbers", "dates", "clocks", "flags", "words", "prose"] | None = (
            "words" if self._is_label else None
        )
        self._reading = reading
        self._missing = {code.casefold() for code in reading.missing or ()} - {"none"}
        self._customary = customary
        self._place = place
        self._rows = 0
        self._numbers: list[Floats] = []
        self._flaws: dict[int, tuple[str, str]] = {}  # by row: the cell, and what is wrong with it
        self._texts: list[str] = [""]  # of all but numbers
        self._places: list[Rows] = []  # of each row's text

    def add_numbers(self, values: Floats) -> None:
        self._numbers.append(values)
        self._rows += len(values)

    def add(self, cells: Sequence[str], lines: Sequence[int], places: Rows | None = None) -> None:
        """With `places`, the cells are the distinct ones, and each row has its place among them."""
        if self._missing:
            cells = ["" if cell.strip().casefold() in self._missing else cell for cell in cells]
        if self.holds is None:
            self._classify(cells)
        if self.holds is None:
            self.add_numbers(np.full(len(lines), np.nan))
        elif self.holds == "numbers":
            cells = cells if places is None else [cells[i] for i in places.tolist()]
            values = self._parsed(cells, lines)
            for row in np.flatnonzero(np.isinf(values)).tolist():
                if "inf" not in cells[row].casefold():
                    self._blame(row, cells, lines, "which is too large for a number; correct it")
            self.add_numbers(values)
        elif self.holds != "prose":
            self._places.append(len(self._texts) + (np.arange(len(cells)) if places is None else places))
            blanks = {""} if self._is_label else _NO_LABELS if self.holds == "words" else MISSING
            texts = ("" if text.casefold() in blanks else text for text in map(str.strip, cells))
            self._texts += map(sys.intern, map(str, texts)) if self.holds == "words" else texts
            if self.holds == "words" and len(self._texts) > _MOST_WORDS and not self._is_named:
                self.holds, self._texts, self._places = "prose", [], []

    def numbers(self) -> Floats | None:
        """With NaN for the cells that hold anything else. It is never in memory twice."""
        if self.holds == "numbers" and len(self._numbers) > 1:
            self._numbers = [np.concatenate(self._numbers)]
        return self._numbers[0] if self.holds == "numbers" else None

    def text(self, row: int) -> str | None:
        return self._texts[self._all_places()[row]] if self._places else None

    def content(self, left_out: Sequence[int] = ()) -> Content:
        if (values := self.numbers()) is not None:
            flaws = {row: flaw for row, flaw in self._flaws.items() if row not in left_out}
            sound = np.delete(values, left_out) if left_out else values
            if not flaws:
                return sound
            if not self._is_named and are_whole(values):
                cells = {row: cell for row, (cell, _) in flaws.items()}
                labels = _footnoted_labels(values, cells, left_out)
                if labels or all(map(_NUMBERED_LABEL.fullmatch, cells.values())):  # as 136A among 135 and 137
                    return labels
            reasons = {row - bisect(left_out, row): reason for row, (_, reason) in flaws.items()}
            # A number is at fault only for the way that the whole column is written.
            in_cells = len(self._flaws) <= _MOST_FLAWS and not any(
                is_number(cell) for cell, _ in flaws.values()
            )
            return Flawed(next(iter(reasons.values())), (sound, reasons) if in_cells else None)
        if self.holds is None:
            return Category.of([""] * (self._rows - len(left_out)))
        if self.holds == "prose":
            return None
        places, texts = self._all_places(), self._texts
        self._places, self._texts = [], []  # so that a large table is never in memory twice
        if left_out:
            used, places = np.unique(np.delete(places, left_out), return_inverse=True)
            texts = [texts[place] for place in used.tolist()]
        if self.holds == "dates":
            stamps = self._dates(texts)
            if not stamps.fault:
                return stamps.take(places)
            if self._reading.date_format or really_are_dates(texts[:1000]):
                return self._dates([texts[place] for place in places.tolist()])  # which names the row
        if self.holds == "clocks" and (seconds := read_clocks(texts)) is not None:
            return Axis(seconds[places], is_clock=True)
        if self.holds == "flags" and all(text.casefold() in _FLAGS for text in texts):
            return np.array([_FLAGS[text.casefold()] for text in texts])[places]
        return _in_one_spelling(Category.of(texts)).take(places)

    def _all_places(self) -> Rows:
        if len(self._places) > 1:
            self._places = [np.concatenate(self._places)]
        return self._places[0] if self._places else np.empty(0, np.intp)

    def _dates(self, texts: Sequence[str]) -> Stamps:
        return read_formatted(texts, pattern) if (pattern := self._format_of(texts)) else read_dates(texts)

    def _format_of(self, cells: Sequence[str]) -> str | None:
        """The user's format for dates, if it is meant for this column."""
        pattern = self._reading.date_format
        fits = pattern and any(fits_format(cell, pattern) for cell in islice(filter(None, cells), _SAMPLE))
        return pattern if fits else None

    def _classify(self, cells: Sequence[str]) -> None:
        filled = [cell for cell in cells[:: len(cells) // _SAMPLE + 1] if not is_missing(cell)]
        filled = filled or [cell for cell in cells if not is_missing(cell)][:_SAMPLE]
        if not filled:
            return

        def most(test: Sequence[bool]) -> bool:
            return 2 * sum(test) >= len(filled)

        if most([is_number(cell) for cell in filled]):
            self.holds = "numbers"
        elif self._format_of(filled) or (
            most([is_date(cell) for cell in filled]) and not _are_fiscal(filled)
        ):
            self.holds = "dates"
        elif most([is_clock(cell) for cell in filled]):
            self.holds = "clocks"
        elif most([cell.strip().casefold() in _FLAGS for cell in filled]):
            self.holds = "flags"
        else:
            self.unit = _unit_of(filled)
            self.holds = "numbers" if self.unit else "words"
        if self.holds == "numbers":
            self.mark = self._reading.decimal or decimal_mark(filled) or self.mark
        elif self._rows:
            self._places, self._numbers = [np.zeros(self._rows, np.intp)], []

    def _parsed(self, cells: Sequence[str], lines: Sequence[int]) -> Floats:
        if len(self._flaws) > _MOST_FLAWS:
            return np.full(len(cells), np.nan)
        if self.unit:
            cells = [cell.strip().removesuffix(self.unit) if self.unit in cell else cell for cell in cells]
        joined = "".join(cells)
        if self.mark is None and ("." in joined or "," in joined):
            self._settle_mark(cells, lines)
        if "_" not in joined and not (self.mark == "," and "." in joined):
            plain = [cell.replace(",", ".") for cell in cells] if self.mark == "," else cells
            with suppress(ValueError):  # float() reads these as we do
                return np.array([float(cell) if cell not in _BLANKS else np.nan for cell in plain])
        values = [number(cell, self.mark or ".") for cell in cells]
        for row, (cell, value) in enumerate(zip(cells, values, strict=True)):
            if value is None:
                self._blame(row, cells, lines, self._complaint(cell))
        parsed = np.array(values, np.float64)
        if "%" in joined:
            bare = (row for row, cell in enumerate(cells) if "%" not in cell and abs(parsed[row]) > 1)
            if (bare_row := next(bare, None)) is not None:
                self._blame(bare_row, cells, lines, "but other cells are per cent; write % in all or in none")
        return parsed

    def _settle_mark(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        marked = [row for row, cell in enumerate(cells) if "." in cell or "," in cell]
        unsure = [row for row in marked if is_ambiguous(cells[row])]
        self.mark = decimal_mark(
            islice((cells[row] for row in marked if not is_ambiguous(cells[row])), _SAMPLE)
        )
        if self.mark or not unsure:
            return
        bare = np.array([number(cell, ".") for cell in cells if not ("." in cell or "," in cell)], np.float64)
        example = cells[unsure[0]].strip()
        self.mark = likely_mark(
            [cells[row] for row in unsure], np.concatenate([bare, *self._numbers]), self._customary
        )
        sign, name, other = (".", "point", ",") if "." in example else (",", "comma", ".")
        if self.mark is None:
            complaint = f"whose {name} could mark decimals or thousands; "
            self._blame(
                unsure[0],
                cells,
                lines,
                f"{complaint}give --decimal {sign!r} or, for thousands, --decimal {other!r}",
            )
        elif self.mark != sign:
            self.note = f"the {name} in {example!r} marks thousands"

    def _blame(self, row: int, cells: Sequence[str], lines: Sequence[int], complaint: str) -> None:
        if len(self._flaws) <= _MOST_FLAWS:
            cell = cells[row].strip()[:40]
            self._flaws.setdefault(
                self._rows + row, (cell, f"{self._place} {lines[row]} holds {cell!r}, {complaint}")
            )

    def _complaint(self, cell: str) -> str:
        if is_number(cell):
            return f"but other numbers have {self.mark!r} as their decimal mark; use one mark throughout"
        what = f"a number of {self.unit}" if self.unit else "a number"
        return (
            f"which is not {what}; correct it, or give --missing {cell.strip()[:40]!r} if it stands for none"
        )


def _in_one_spelling(category: Category) -> Category:
    """An accent may be a part of its letter or a character of its own. The first spelling stands for both."""
    firsts: dict[str, str] = {}
    merged = Category.of(firsts.setdefault(normalize("NFC", label), label) for label in category.labels)
    return Category(np.append(merged.codes, NO_LABEL)[category.codes], merged.labels)


def _footnoted_labels(values: Floats, flawed: dict[int, str], left_out: Sequence[int]) -> Category | None:
    """Whole numbers in order, of which some bear a footnote, as `2023*` does. They may be the time."""
    is_sorted = np.isfinite(values).sum() > 2 and is_monotonic(values)
    if len(flawed) > _MOST_FLAWS or not is_sorted or not all(map(_FOOTNOTED.fullmatch, flawed.values())):
        return None
    texts = (flawed.get(row, f"{value:.0f}".replace("nan", "")) for row, value in enumerate(values.tolist()))
    return Category.of(text for row, text in enumerate(texts) if row not in left_out)


def _are_fiscal(cells: Sequence[str]) -> bool:
    """2010-11, 2011-12 and 2012-13 are years, not months."""
    spans = [re.fullmatch(r"(\d{4})[-/](\d\d)", cell.strip()) for cell in cells]
    return len(cells) > 1 and all(span and (int(span[1]) + 1) % 100 == int(span[2]) for span in spans)


def _unit_of(cells: Sequence[str]) -> str | None:
    """The unit that follows the number in most cells, as in `12.5 kWh`, and not `1st` or `12 High Street`."""
    matches = filter(None, (_WITH_UNIT.fullmatch(cell.strip()) for cell in cells))
    measured = [match for match in matches if is_number(match[1])]
    units = Counter(match[3] for match in measured if match[2] or UNIT.fullmatch(match[3]))
    is_scale = len(units) == 1 or (len(units) <= 3 and len(set(cells)) > 10)
    return units.most_common(1)[0][0] if is_scale and units.total() > 0.8 * len(cells) else None
