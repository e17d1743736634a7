"""What a forecast job finds."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from skerry_shared.data.table import Table
from skerry_shared.models.forecast.genome.genes import MAX_ANALOGS, MAX_HORIZON, MAX_WINDOW, Genome
from skerry_shared.models.forecast.model import Model, check_horizon
from skerry_shared.protocol.findings import Findings
from skerry_shared.record import Floats, Record
from skerry_shared.series.intervals import USUAL_LEVEL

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


class ForecastFindings(Findings):
    column: str
    forecast: Path
    lower: Path
    upper: Path
    genome: Genome  # the one with the most weight; `model.blend` has them all
    analogs: list[Analog] = Field(max_length=MAX_ANALOGS)  # the closest first
    channels: list[str]  # those beside the target that the forecast uses
    rows: int
    gaps: int
    error: float  # the mean absolute error of the trial forecasts that chose the model
    scores: list[Score]  # of those trials
    backtest: Backtest | None = None
    remarks: list[str] = []
    model: Model

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not len(self.forecast) == len(self.lower) == len(self.upper):
            raise ValueError("the forecast and its band differ in length")
        first, end = self.model.first_row, self.model.first_row + len(self.model.columns[0])
        if not all(first <= analog.start <= end - analog.window for analog in self.analogs):
            raise ValueError("an analog lies outside the history")
        return self

    def predictions(self, table: Table | None = None, horizon: int | None = None) -> dict[str, Floats]:
        """The forecast and its band after the stored history, or after a `table` that takes its place."""
        horizon = len(self.forecast) if horizon is None else horizon
        check_horizon(horizon)
        if table is None and horizon <= len(self.forecast):
            return {name: np.array(getattr(self, name)[:horizon]) for name in ("forecast", "lower", "upper")}
        history = self.model.history if table is None else self.model.history_in(table)
        forecast = self.model.forecast(history, horizon)
        lower, upper = self.model.edges(history, forecast, USUAL_LEVEL)
        return {"forecast": forecast, "lower": lower, "upper": upper}
