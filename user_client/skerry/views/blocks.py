"""What a view is made of. The terminal and the HTML report draw the same blocks; all text is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

Cell: TypeAlias = str | int | float | None


def written(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        return cell
    return f"{cell:.6g}" if isinstance(cell, float) else f"{cell:,}"


@dataclass(frozen=True)
class Headline:
    """The answer. A report typesets `latex` in its place, if there is any."""

    text: str
    latex: str | None = None


@dataclass(frozen=True)
class Heading:
    """Starts a new section of a report."""

    text: str


@dataclass(frozen=True)
class Remark:
    text: str


@dataclass(frozen=True)
class Grid:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    marked: int | None = None  # the row that was picked
    leads: bool = False  # it is part of the answer, so a report shows it above the charts


@dataclass(frozen=True)
class Trace:
    label: str
    x: ArrayLike  # numbers, or datetime64 in every trace of a chart
    y: ArrayLike
    style: Literal["line", "faint", "points", "dashed", "steps", "band"] = "line"
    upper: ArrayLike | None = None  # a band runs from `y` to here
    errors: ArrayLike | None = None  # for points: half the length of each error bar


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    traces: Sequence[Trace]
    log_y: bool = False
    log_x: bool = False
    zero_line: bool = False  # as residuals have
    drawing: bool = False  # equal scales, and no axes


Block: TypeAlias = Headline | Heading | Remark | Grid | Chart
