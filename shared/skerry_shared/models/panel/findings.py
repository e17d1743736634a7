"""The forecasts of many series."""

from typing import Self

from pydantic import ConfigDict, Field, model_validator
from pydantic.dataclasses import dataclass

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.panel.ensemble.members import Networks
from skerry_shared.models.panel.model import Accuracy, PanelModel
from skerry_shared.protocol.findings import Findings
from skerry_shared.record import Floats

_CONFIG = ConfigDict(extra="forbid", defer_build=True, hide_input_in_errors=True, ser_json_inf_nan="strings")


# Dataclasses with slots take a third less memory than records, and a result may hold a million.
@dataclass(frozen=True, slots=True, config=_CONFIG)
class Edges:
    lower: list[float]
    upper: list[float]


@dataclass(frozen=True, slots=True, config=_CONFIG)
class SeriesForecast(Edges):
    """A forecast with its 90% band."""

    forecast: list[float]
    bands: dict[str, Edges]  # by level, in percent
    last: str | None  # the stamp of the row before the forecast
    precedents: dict[str, float]  # the other series that gave the most, with their shares
    past_error: float | None  # of the local methods from earlier origins, over the series' mean size
    remarks: list[str]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        bands: list[Edges] = [self, *self.bands.values()]
        for band in bands:
            if not len(band.lower) == len(band.upper) == len(self.forecast):
                raise ValueError("a forecast and its band differ in length")
        return self


class _PanelPart(Findings):
    @property
    def holds(self) -> bool:
        return False

    def predictions(self, table: Table | None = None, horizon: int | None = None) -> dict[str, Floats]:
        raise InputError("the forecasts of many series are in `series`, by label")


class TuningFindings(_PanelPart):
    model: PanelModel = PanelModel()
    accuracy: Accuracy | None = None
    networks: Networks = Networks()


class BatchFindings(_PanelPart):
    series: dict[str, SeriesForecast]
    hurried: int = 0  # series that the time left only the local methods for


class PanelFindings(BatchFindings):
    column: str
    seasons: list[int]
    failures: dict[str, str]  # the series without a forecast, and why
    worst: dict[str, list[float]] = Field(
        max_length=100
    )  # the last rows of those with the largest past errors
    accuracy: Accuracy | None
    model: PanelModel
