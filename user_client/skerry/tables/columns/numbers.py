"""What one cell of text holds: a number as people write it, a date, nothing, or words."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import numpy as np

from skerry.tables.columns.dates import is_clock, is_date
from skerry_shared.record import Floats

Mark: TypeAlias = Literal[".", ","]  # the decimal mark

# fmt: off
MISSING = frozenset({
    "", "-", "--", "—", "–", ".", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "missing", "<na>",
    "#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!",
})
# fmt: on

TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|итого|mean|average|median|std\.? ?(dev)?|stdev)\b\s*:?",
    re.IGNORECASE,
)
UNIT = re.compile(
    r"-|[(\[].*[)\]]|.{0,6}[/°%²³^].{0,6}|[kmcnµμMG]?(m|s|g|V|A|W|Wh|Hz|Pa|N|J|K|[lL]|mol|bar|eV)"
    r"|h|min|sec|yr|ft|deg|rad|ppm|rpm|psi|dB|AU|units?|(?i:days?|years?|percent|celsius|kelvin|degrees)"
    r"|(?i:(kilo|centi|milli|micro|nano)?(seconds|minutes|hours|met(re|er)s|grams|lit(re|er)s|volts|watts|amps))"
)

_PLAIN_SIGNS = str.maketrans(
    {
        "−": "-",
        "–": "-",
        "－": "-",
        "．": ".",
        "\u00a0": " ",
        "\u202f": " ",
        "\u2009": " ",
        "’": " ",
        "'": " ",
    }
)
_NUMBER = {
    mark: re.compile(
        rf"(?P<before>[-+(]?)(?:[$€£¥₹₽₩]\s?(?P<sign>-?))?\s?"
        rf"(?P<whole>[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+|\d*)(?:[{mark}](?P<part>\d*))?"
        rf"(?:[eEdD](?P<power>[-+]?\d{{1,4}}))?\s?(?:(?P<percent>%)|[$€£¥₹₽₩])?(?P<after>[-)]?)"
    )
    for mark, group in (".,", ",.")
}
_THREE_PLACES = re.compile(r"\d[.,]\d{3}(?![\d.,])")
_MONTH_AND_YEAR = re.compile(r"\d\d?\.(19|20)\d\d|(19|20)\d\d\.[01]\d")


class Native(str):
    """The text of what was a number all along. Its point is decimal, whatever the marks in other cells."""


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in MISSING


def number(cell: str, mark: Mark) -> float | None:
    """The number in `cell`, NaN if it is missing, and None if it holds anything else."""
    if isinstance(cell, Native):
        return float(cell)
    if is_missing(cell):
        return math.nan
    text = cell.translate(_PLAIN_SIGNS).strip()
    if text.casefold().lstrip("+-") in ("inf", "infinity"):
        return -math.inf if text.startswith("-") else math.inf
    match = _NUMBER[mark].fullmatch(text)
    if not match or not (match["whole"] or match["part"]):
        return None
    if (match["before"] == "(") != (match["after"] == ")"):
        return None
    sign = "-" if match["before"] in ("-", "(") or "-" in (match["sign"], match["after"]) else ""
    whole = re.sub(r"\D", "", match["whole"])
    power = int(match["power"] or 0) - 2 * bool(match["percent"])
    return float(f"{sign}{whole}.{match['part'] or 0}e{power}")


def is_number(cell: str) -> bool:
    return not is_missing(cell) and (number(cell, ".") is not None or number(cell, ",") is not None)


def is_ambiguous(cell: str) -> bool:
    """Whether its mark could be of decimals or of thousands, as in `1,234`."""
    return (
        bool(_THREE_PLACES.search(cell))
        and None not in (both := [number(cell, "."), number(cell, ",")])
        and both[0] != both[1]
    )


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell) or is_clock(cell)


def decimal_mark(cells: Iterable[str]) -> Mark | None:
    """The mark that most of `cells` prove. `1,234` proves nothing; `1,5` and `1.234,5` prove a comma."""
    votes: Counter[Mark] = Counter()
    for cell in cells:
        by_point, by_comma = number(cell, ".") is not None, number(cell, ",") is not None
        if by_point != by_comma and not _MONTH_AND_YEAR.fullmatch(cell):
            votes["." if by_point else ","] += 1
    return votes.most_common(1)[0][0] if votes else None


def likely_mark(marked: Sequence[str], bare: Floats, customary: str) -> Mark | None:
    """The decimal mark where all the `marked` cells are ambiguous, from the sizes of those with no mark.

    If it marks thousands, the bare numbers lie below the others: 907 and 1.007. If it marks decimals, they
    lie among them: 1.732, 2 and 2.236.
    """
    sign: Mark = "." if "." in marked[0] else ","
    other: Mark = "," if sign == "." else "."
    if not all(sign in cell for cell in marked):
        return None
    if sign == "," and re.search("[$£¥]", marked[0]):
        return other
    bare = np.abs(bare[np.isfinite(bare) & (bare != 0)])
    if not len(bare) or bare.max() >= 1000:
        return sign if sign in customary else None
    sizes = np.abs(np.array([number(cell, sign) for cell in marked], np.float64))
    padded = any(re.search(r"[.,]\d\d0", cell) for cell in marked)  # then 2 would have been written 2.000
    if bare.max() <= max(2 * sizes.max(), 10) and (bare.max() < 100 or sizes.min() >= 10):
        return sign if sign in customary and not padded else None
    ratio = np.median(bare) / np.median(sizes)
    return (
        other
        if len(marked) + len(bare) > 5 and (ratio > 30 or (padded and (ratio > 1 or sign not in customary)))
        else None
    )
