"""A request to forecast many series, and the parts into which it divides."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Generic, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from skerry_shared.data.category import Rows
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.models.panel.ensemble.members import Networks
from skerry_shared.models.panel.ensemble.precedents import Genes
from skerry_shared.models.panel.extents import Extents
from skerry_shared.models.panel.findings import BatchFindings, PanelFindings, SeriesForecast, TuningFindings
from skerry_shared.models.panel.histories import Histories
from skerry_shared.models.panel.model import PanelModel
from skerry_shared.models.panel.seasons import LONGEST, shared_seasons
from skerry_shared.protocol.jobs import DEFAULT_SECONDS, Found
from skerry_shared.series.options import ForecastOptions
from skerry_shared.series.regressors import regressors

MAX_HORIZON = 1_000
MAX_SEASON = 10_000
CYCLES_OF_A_SECOND_SEASON = 3.5
MAX_FORECASTS = 6_000_000  # series, times leads, times bands


class PanelOptions(ForecastOptions[Found], Generic[Found]):
    start: Genes = Genes()  # those of an earlier result, to go on from

    @property
    def target(self) -> str:
        return str(self.column)

    @property
    def steps(self) -> int:
        """The horizon of a prepared job."""
        return self.horizon or 1

    @property
    def whole_seasons(self) -> list[int]:
        return sorted({round(season) for season in self.periods})

    def histories(self, table: Table) -> Histories:
        extents = Extents.of(table, self.target, self.known, self.steps, self.timeline)
        inputs = list(regressors(table, self.known, table.rows).values())
        return Histories(
            extents.values,
            np.hstack(inputs) if inputs else None,
            extents.series,
            extents.starts,
            extents.ends,
            extents.times,
            self.whole_seasons,
            self.steps,
            self.keep_spikes,
            extents.failures,
        )


class PanelJob(PanelOptions[PanelFindings]):
    kind: ClassVar[str] = "panel"
    has_islands: ClassVar[bool] = False

    def prepared(self, table: Table) -> Self:
        if table.panel is None:
            raise InputError("name the column that tells the series apart with --id")
        column = self.target_in(table)
        known = list(dict.fromkeys(map(table.find, self.known)))
        words = [name for name in known if name in table.categories]
        table = table.only([column, *(name for name in known if name not in words)], categories=words)
        horizon = self.horizon or (Extents.usual_future_rows(table, column) if known else 0)
        if not horizon:
            raise InputError(
                "give --horizon, or with --known end each series with rows in which the target is empty"
            )
        job = self.model_copy(update={"column": column, "known": known, "horizon": horizon, "data": table})
        job._check_size(len(table.panel or ()))
        if not len(histories := job.histories(table)):
            label, reason = next(iter(histories.failures.items()))
            raise InputError(f"no series of {table.source} can be forecast; of {label!r}, {reason}")
        job = job.model_copy(update={"season": self.season or job._seasons(histories)})
        if job.time_limit or job.generations:
            return job
        needed = round(3 * replace(histories, seasons=job.whole_seasons).forecasting_seconds)
        return job.model_copy(update={"time_limit": DEFAULT_SECONDS + needed})

    def _check_size(self, count: int) -> None:
        if self.steps > MAX_HORIZON:
            raise InputError(f"with --id the horizon may be {MAX_HORIZON:,} at most; use coarser steps")
        if max(self.season, default=0) > MAX_SEASON:
            raise InputError(f"with --id a season may be {MAX_SEASON:,} rows at most; use coarser steps")
        if count * self.steps * (1 + len(self.level)) > MAX_FORECASTS:
            raise InputError(
                f"series times horizon times bands may be {MAX_FORECASTS:,} at most; split the table"
            )

    def _seasons(self, histories: Histories) -> list[float]:
        """A season that the stamps suggest does no harm where it is absent, since its indices are shrunk."""
        seasons: Sequence[float] = self.timeline.seasons() if self.timeline else []
        if not seasons and (self.timeline is None or self.timeline.unit == "number"):
            seasons = shared_seasons(histories.sample().matrix())
        rows = histories.ends - histories.starts
        longest = (min(rows.max() / 2, LONGEST), min(np.median(rows) / CYCLES_OF_A_SECOND_SEASON, LONGEST))
        return [season for season, most in zip(seasons, longest, strict=False) if season <= most]

    def continuing(self, findings: PanelFindings) -> Self:
        return self.model_copy(update={"start": findings.model.genes})

    def options_of_parts(self) -> dict[str, Any]:
        inherited = ("data", "time_limit", "generations", "seed", "cooperation")
        return {name: getattr(self, name) for name in PanelOptions.model_fields if name not in inherited}

    @property
    def time_name(self) -> str:
        return self.timeline.column if self.timeline else "step"

    def stamps(self, series: Sequence[SeriesForecast], ahead: Rows) -> NDArray[Any]:
        """(series, ahead): the stamps of the rows that lie so many after each one's last value."""
        if not self.timeline:
            return np.tile(ahead, (len(series), 1))
        lasts = [str(one.last).removesuffix("Z") for one in series]
        after = np.array(lasts, float if self.timeline.unit == "number" else "M8[us]")
        return self.timeline.stamps(ahead, after=after[:, None])

    def stamp_texts(self, stamps: NDArray[Any]) -> list[str]:
        return self.timeline.texts(stamps) if self.timeline else stamps.astype(str).tolist()


class _PartJob(PanelOptions[Found], Generic[Found]):
    def prepared(self, table: Table) -> Self:
        """Its parent has done the work."""
        return self.model_copy(update={"data": table})


class TuningJob(_PartJob[TuningFindings]):
    kind: ClassVar[str] = "panel-tuning"

    @property
    def closing_share(self) -> float:
        return min(0.3, 4 / self.seconds)

    def continuing(self, findings: TuningFindings) -> Self:
        return self.model_copy(update={"start": findings.model.genes})


class BatchJob(_PartJob[BatchFindings]):
    """Every so many of the series, from the one at place `number`."""

    kind: ClassVar[str] = "panel-batch"
    has_islands: ClassVar[bool] = False

    model: PanelModel = PanelModel()
    networks: Networks = Networks()
    number: int = Field(default=0, ge=0)
    batches: int = Field(default=1, ge=1)
