"""The search for the shortest L-system behind a series."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self, TypeAlias, cast

import numpy as np
from pydantic import Field

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.evolution.island_settings import Role
from skerry_shared.limits import MAX_COLUMNS, MAX_NAME_LENGTH
from skerry_shared.models.lsystem.findings import LSystemFindings
from skerry_shared.models.lsystem.model import LSystem
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import SeriesJob
from skerry_shared.record import Floats

MIN_POINTS = 16
MAX_POINTS = 1_000_000
MAX_VALUES = 10_000_000  # points times realisations
MAX_HORIZON = 1_000_000
MAX_MAGNITUDE = 1e100  # sums of squares must stay finite

Fitness: TypeAlias = Literal["likelihood", "equation4"]
Method: TypeAlias = Literal["auto", "paper"]


class LSystemJob(SeriesJob):
    kind: ClassVar[str] = "lsystem"

    columns: list[Annotated[str, Field(max_length=MAX_NAME_LENGTH)]] | None = Field(
        default=None, min_length=1, max_length=MAX_COLUMNS
    )  # realisations of one series; all columns of numbers by default
    horizon: int = Field(default=20, ge=1, le=MAX_HORIZON)
    fitness: Fitness = "likelihood"
    method: Method = "auto"  # "paper" leaves out the islands that the paper does not have
    start: LSystem | None = None

    def prepared(self, table: Table) -> Self:
        columns = list(dict.fromkeys(map(table.resolve, self.columns))) if self.columns else _series_in(table)
        table = table.only(columns)
        if table.rows > MAX_POINTS or table.rows * len(columns) > MAX_VALUES:
            raise InputError(
                f"{table.source} is over the limit of {MAX_POINTS:,} points or {MAX_VALUES:,} values; "
                "keep its first rows"
            )
        known = np.zeros(table.rows, bool)
        for name, column in table.columns.items():
            finite = np.isfinite(column)
            if np.abs(column[finite]).max(initial=0) > MAX_MAGNITUDE:
                raise InputError(f"column {name!r} has values beyond {MAX_MAGNITUDE:g}; use a larger unit")
            known |= finite
        if known.sum() < MIN_POINTS:
            raise InputError(
                f"{table.source} has {known.sum()} points with a value; give at least {MIN_POINTS}, one a row"
            )
        return self.model_copy(update={"columns": columns, "data": table})

    def roles(self) -> Sequence[Role]:
        if self.method == "paper":
            return [_evolution(window=(64, 128)), _evolution(window=(256, 1024))]
        return [
            _census(letters=2, stride=4, patience=32),
            _census(letters=3, stride=3, patience=150),
            _census(letters=4, stride=3, patience=2000),
            _evolution(window=(128, 64, 1024)),
        ]

    def continuing(self, findings: Findings) -> Self:
        return self.model_copy(update={"start": cast(LSystemFindings, findings).model})


def _census(letters: int, stride: int, patience: int) -> Role:
    """An island that guesses how many of each letter the rules hold, and reads the rest off the series."""
    return {
        "searcher": ("census",),
        "letters": (letters,),
        "stride": (stride,),
        "generational": (True,),
        "capacity": (16, 8, 32),
        "patience": (patience,),
        "recruits": (2,),
        "immigrants": (1,),
        "heirs": (1,),
    }


def _evolution(window: Sequence[int]) -> Role:
    """An island that runs the paper's genetic algorithm on the first `window` points."""
    return {
        "searcher": ("evolution",),
        "window": window,
        "resizing": (0.5, 0.2, 0.8),  # the share of mutations that change the number and length of rules
        "stride": (2,),
        "founders": (128,),
        "brood": (192,),
        "capacity": (128, 48),
        "tournament": (3, 2, 6),
        "patience": (20,),
        "lifespan": (12,),
        "recruits": (2,),
        "immigrants": (1,),
        "emigrants": (1,),
    }


def _series_in(table: Table) -> list[str]:
    """Every column of numbers, unless one of several is plainly an axis and no realisation."""
    columns = table.others(())
    if not columns:
        raise InputError(f"{table.source} has no column of numbers; give a series, one point a row")
    axes = [name for name in columns if _rises_evenly(table.columns[name])]
    if 0 < len(axes) < len(columns):
        raise InputError(
            f"column {axes[0]!r} rises evenly, so it is no realisation of the series; "
            "name it with --time, or name the series with --columns"
        )
    return columns


def _rises_evenly(column: Floats) -> bool:
    steps = np.diff(column[np.isfinite(column)])
    return len(steps) > 0 and bool(steps.min() > 0 and np.mean(steps < 1.5 * steps.min()) > 0.9)
