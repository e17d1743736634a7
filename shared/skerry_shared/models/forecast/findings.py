"""What a forecast job finds."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from skerry_shared.data.table import Table
from skerry_shared.models.forecast.genome.genes import MAX_ANALOGS, MAX_WINDOW, Genome
from skerry_shared.models.forecast.model import Model, check_horizon
from skerry_shared.protocol.findings import Findings
from skerry_shared.record import Floats, Record
from skerry_shared.series.intervals import USUAL_LEVEL
from skerry_shared.series.options import MAX_HORIZON

FEWEST_SEARCHED = 12  # values, below which only forecasters with nothing to tune are tried

Path = Annotated[list[float], Field(min_length=1, max_length=MAX_HORIZON)]


class Analog(Record):
    """A past window that resembles the present one."""

    start: int = Field(ge=0)  # its first row, counting from 0
    window: int = Field(ge=1, le=MAX_WINDOW)
    weight: float
    distance: float
    mirrored: bool = False  # it resembles the present with its sign changed


class Score(Record):
    """Of the forecasts from many origins, in the target's units."""

    method: str
    mae: float
    rmse: float
    trend_hits: float | None  # the share with the right sign of slope; a flat forecast misses


class Trial(Record):
    origin: int = Field(ge=0)  # the first row that was forecast, counting from 0
    rmse: float | None
    forecast: list[float]  # its first leads only, if the backtest is very large


class Backtest(Record):
    """Forecasts from rolling origins, by a forecaster that was tuned before the first of them."""

    rmse: float
    trend_hits: float | None
    coverage: float  # of the 90% band
    scores: list[Score]  # the forecaster's, and then the naive forecasts'
    trials: list[Trial]


class Edges(Record):
    lower: Path
    upper: Path


class Spike(Record):
    """A value that was left out."""

    row: int = Field(ge=0)  # counting from 0
    value: float


class ForecastFindings(Findings):
    column: str
    forecast: Path
    lower: Path
    upper: Path
    bands: dict[Annotated[str, Field(pattern=r"^\d\d?(\.\d+)?$")], Edges] = {}  # by their level in percent
    genome: Genome  # the one with the most weight; `model.blend` has them all
    analogs: list[Analog] = Field(max_length=MAX_ANALOGS)  # the closest first
    channels: list[str]  # those beside the target that the forecast uses
    known: list[str] = []  # the known inputs that it uses
    seasons: list[float] = []
    floor: float | None = None
    spikes: list[Spike] = []
    rows: int
    gaps: int
    error: float  # the mean absolute error of the trial forecasts at which the band was calibrated
    scores: list[Score]  # of those trials
    backtest: Backtest | None = None
    remarks: list[str] = []
    model: Model

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        edges = [
            self.lower,
            self.upper,
            *(edge for band in self.bands.values() for edge in (band.lower, band.upper)),
        ]
        if any(len(edge) != len(self.forecast) for edge in edges):
            raise ValueError("the forecast and its band differ in length")
        first, end = self.model.first_row, self.model.first_row + len(self.model.columns[0])
        if not all(first <= analog.start <= end - analog.window for analog in self.analogs):
            raise ValueError("an analog lies outside the history")
        return self

    @property
    def holds(self) -> bool:
        return self.rows - self.gaps - len(self.spikes) >= FEWEST_SEARCHED

    def predictions(self, table: Table | None = None, horizon: int | None = None) -> dict[str, Floats]:
        """The forecast and its band after the stored history, or after a `table` that takes its place."""
        horizon = len(self.forecast) if horizon is None else horizon
        check_horizon(horizon)
        if table is None and horizon <= len(self.forecast):
            forecast = np.array(self.forecast[:horizon])
            bands = [(self.lower, self.upper), *((band.lower, band.upper) for band in self.bands.values())]
            edges = list(np.array(bands)[..., :horizon])
        else:
            history = self.model.history if table is None else self.model.history_in(table)
            forecast = self.model.forecast(history, horizon)
            levels = [USUAL_LEVEL, *(float(level) / 100 for level in self.bands)]
            edges = [np.array(self.model.interval(history, forecast, level)) for level in levels]
        columns = {"forecast": forecast}
        for suffix, (lower, upper) in zip(["", *(f"_{level}" for level in self.bands)], edges, strict=True):
            columns |= {f"lower{suffix}": lower, f"upper{suffix}": upper}
        return columns
