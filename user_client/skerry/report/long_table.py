"""The forecasts of many series as a long table: a row for each series and step."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.panel.findings import PanelFindings, SeriesForecast
from skerry_shared.models.panel.forecasting import PanelForecaster
from skerry_shared.models.panel.job import PanelJob
from skerry_shared.protocol.results import Result
from skerry_shared.record import Floats


@dataclass(frozen=True)
class LongTable:
    job: PanelJob
    series: dict[str, SeriesForecast]
    horizon: int

    @classmethod
    def saved(cls, result: Result, horizon: int | None = None) -> Self:
        job = result.asked(PanelJob)
        if (horizon or 0) > job.steps:
            raise InputError(f"the result holds {job.steps} steps; give the series as DATA to go further")
        return cls(job, result.found(PanelFindings).series, horizon or job.steps)

    @classmethod
    def after(cls, result: Result, table: Table, horizon: int | None = None, **options: Any) -> Self:
        """The result's model on the series of an arranged `table`, which also gives the precedents."""
        options |= {"timeline": table.timeline, "horizon": horizon or result.job["horizon"]}
        job = PanelJob(**result.job | options).prepared(table)
        forecaster, model = PanelForecaster(job, job.data), result.found(PanelFindings).model
        found = forecaster.forecasts(slice(None), model, forecaster.trained_networks())
        return cls(job, found.series, job.steps)

    def labels(self) -> list[str]:
        return [label for label in self.series for _ in range(self.horizon)]

    def stamps(self) -> NDArray[Any]:
        return self.job.stamps(list(self.series.values()), 1 + np.arange(self.horizon)).ravel()

    def values(self, name: str, level: str | None = None) -> Floats:
        records = (one.bands[level] if level else one for one in self.series.values())
        return np.array([getattr(record, name)[: self.horizon] for record in records]).ravel()

    def columns(self) -> dict[str, list[Any]]:
        values = {name: self.values(name) for name in ("forecast", "lower", "upper")}
        for level in next(iter(self.series.values())).bands:
            values |= {f"{edge}_{level}": self.values(edge, level) for edge in ("lower", "upper")}
        keys = {str(self.job.id): self.labels(), self.job.time_name: self.job.stamp_texts(self.stamps())}
        named = {f"{name} (data)" if name in values else name: cells for name, cells in keys.items()}
        return named | {name: column.tolist() for name, column in values.items()}
