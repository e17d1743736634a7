"""The ranking of the families, and the winner's forecast."""

from statistics import NormalDist
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, FiniteFloat, JsonValue, model_validator

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.discover.forecasters import AnyForecaster, Kind
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.kinds import findings_class
from skerry_shared.protocol.results import Summary
from skerry_shared.record import Floats, PackedFloats, Record
from skerry_shared.series.change_points import Step
from skerry_shared.series.intervals import Band

MAX_HORIZON = 10_000


class Entry(Record):
    family: str
    kind: Kind
    error: float | None = None  # on the held-out rows; None if the family gave no forecast
    model: str = ""
    remark: str = ""
    by_lead: list[float] = []  # the error at each of the findings' `leads`


class Restart(Record):
    """Where a resumed job's searches start."""

    rows: int  # that the earlier searches saw
    options: dict[str, dict[str, JsonValue]]  # for each family's job


class DiscoverFindings(Findings):
    column: str
    ranking: list[Entry] = Field(min_length=1)  # the winner, then the rest by error
    forecast: list[float] = Field(min_length=1, max_length=MAX_HORIZON)
    lower: list[float]
    upper: list[float]
    held_out: int = Field(ge=1)  # rows at the end that no search saw
    origins: int = Field(ge=1)
    leads: list[Annotated[FiniteFloat, Field(ge=1)]] = Field(
        min_length=1
    )  # the middle of each group of leads
    forecaster: AnyForecaster
    series: PackedFloats
    band: Band | None  # None in format 1, whose band follows from the winner's errors
    floor: FiniteFloat | None = None  # of a count or an amount
    steps: list[Step] = []  # in the level of the series
    unfinished: list[str] = []  # families whose search did not run to its end; with any, there is no verdict
    best_search: Summary | None = None  # how the search went for the best family that had one
    restart: Restart | None = None

    @classmethod
    def from_format_1(cls, fields: dict[str, Any], job: dict[str, Any]) -> dict[str, Any]:
        winner = fields["forecaster"]
        if "findings" in winner:
            search = fields["best_search"]
            found = findings_class(search["kind"]).from_format_1(winner["findings"], search["job"])
            winner = winner | {"findings": found}
        return fields | {"forecaster": winner, "band": None}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not len(self.forecast) == len(self.lower) == len(self.upper):
            raise ValueError("the forecast and its band differ in length")
        if not self.ranking[0].by_lead or {len(entry.by_lead) for entry in self.ranking} - {
            0,
            len(self.leads),
        }:
            raise ValueError("the errors do not match the leads")
        if self.held_out >= len(self.series) or not np.isfinite(self.series).any():
            raise ValueError("the series is cut short")
        return self

    def predictions(self, table: Table | None = None, horizon: int | None = None) -> dict[str, Floats]:
        """A `table` is the whole series, from the same first row, with any rows that have come since."""
        if horizon is not None and not 1 <= horizon <= MAX_HORIZON:
            raise InputError(f"the horizon is {horizon:,}; give 1 to {MAX_HORIZON:,}")
        series = self.series if table is None else table.columns[table.resolve(self.column)]
        if not np.isfinite(series).any():
            raise InputError(f"column {self.column!r} has no numbers; give the series to go on from")
        if self.forecaster.counts_rows and not _starts_with(series, self.series):
            raise InputError(
                f"the {self.forecaster.family} counts rows from the start of its series; "
                "give that whole series with the new rows after it, or no data"
            )
        end = np.array([len(series)])
        forecasts = floored(self.forecaster.ahead(series, end, horizon or len(self.forecast)), self.floor)
        if self.band:
            lower, upper = self.band.edges(series, end, forecasts)
        else:
            reach = _normal_reach(self.leads, self.ranking[0].by_lead, forecasts.shape[1])
            lower, upper = forecasts - reach, forecasts + reach
        return {"forecast": forecasts[0], "lower": floored(lower[0], self.floor), "upper": upper[0]}


def floored(values: Floats, floor: float | None) -> Floats:
    return values if floor is None else np.maximum(values, floor)


def _normal_reach(leads: list[float], errors: list[float], horizon: int) -> Floats:
    """The half width of a 90% band of format 1. Past the last lead it grows by the same power of the lead."""
    ahead, widths = np.arange(1.0, horizon + 1), np.maximum.accumulate(errors)
    with np.errstate(all="ignore"):
        power = np.log(widths[-1] / widths[0]) / np.log(leads[-1] / leads[0])
        further = np.maximum(ahead / leads[-1], 1) ** np.clip(np.nan_to_num(power), 0, 1)
        return np.asarray(NormalDist().inv_cdf(0.95) * np.interp(ahead, leads, widths) * further)


def _starts_with(series: Floats, start: Floats) -> bool:
    return len(series) >= len(start) and np.allclose(series[: len(start)], start, atol=0, equal_nan=True)
