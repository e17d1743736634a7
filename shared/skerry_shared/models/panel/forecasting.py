"""From the series of a panel and its model to their forecasts, bands and remarks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from skerry_shared.data.category import Rows
from skerry_shared.data.table import Table
from skerry_shared.errors import listed
from skerry_shared.models.panel.empty_rows import at_later_leads
from skerry_shared.models.panel.ensemble.members import Members, Networks, library_of
from skerry_shared.models.panel.ensemble.precedents import Library
from skerry_shared.models.panel.extents import panel_of
from skerry_shared.models.panel.findings import BatchFindings, Edges, SeriesForecast
from skerry_shared.models.panel.histories import Batch, Histories
from skerry_shared.models.panel.job import PanelOptions
from skerry_shared.models.panel.model import PanelModel
from skerry_shared.record import Floats
from skerry_shared.series.floor import natural_floor
from skerry_shared.series.intervals import USUAL_LEVEL
from skerry_shared.series.local.batches import empty_at_end, mean_known
from skerry_shared.series.local.methods import is_intermittent, mean_demand

SHOWN_SOURCES = 3
MOST_STEPS, STEPS_PER_SECOND, FEWEST_STEPS = 1_500, 150, 250  # of a network's training


def training_steps(seconds: float) -> int:
    """0 if the budget is too short for the networks to learn anything."""
    steps = int(min(STEPS_PER_SECOND * seconds, MOST_STEPS))
    return steps if steps >= FEWEST_STEPS else 0


class PanelForecaster:
    """What does not depend on the model is worked out once, for all the batches that a worker takes."""

    def __init__(self, job: PanelOptions[Any], table: Table) -> None:
        self._job, self._panel = job, panel_of(table)
        self._labels = self._panel.labels
        self.histories = job.histories(table)

    def trained_networks(self) -> Networks:
        return Networks.trained(self._sample, training_steps(self._job.seconds))

    @cached_property
    def _sample(self) -> Batch:
        return self.histories.sample().batch(explain=False)

    @cached_property
    def _library(self) -> Library:
        return library_of(self._sample)

    def forecasts(
        self,
        places: Rows | slice,
        model: PanelModel,
        networks: Networks,
        is_late: Callable[[], bool] = lambda: False,
    ) -> BatchFindings:
        found: dict[int, SeriesForecast] = {}
        hurried = 0
        for piece in self.histories[places].split():
            late = is_late()
            forecasts = self._forecasts(piece, model, Networks() if late else networks, late)
            found.update(zip(piece.series.tolist(), forecasts, strict=True))
            hurried += late * len(piece)
        return BatchFindings(
            series={self._labels[number]: found[number] for number in sorted(found)}, hurried=hurried
        )

    def _forecasts(
        self, piece: Histories, model: PanelModel, networks: Networks, late: bool
    ) -> Iterator[SeriesForecast]:
        job, times = self._job, self.histories.times
        lasts, empty = self._last_stamps(piece), empty_at_end(piece.matrix())
        piece = piece.earlier(empty)
        batch = piece.batch(None if times is None else int(times.max()))
        members = Members.of(batch, networks, late)
        precedents = members.precedents(Library.empty(job.steps) if late else self._library, model.genes)
        blend = members.blend(precedents, np.array(model.weights))
        levels = [USUAL_LEVEL, *(level / 100 for level in job.level)]
        forecasts, edges = (
            blend.forecasts,
            np.array([model.calibration.edges(blend, level) for level in levels]),
        )

        values = piece.matrix()
        if (rare := is_intermittent(values, batch.seasons)).any():
            forecasts[rare] = batch.explained(mean_demand(batch.adjustment, job.steps))[rare]
            edges[:, :, rare] = _demand_edges(values[rare], forecasts[rare], levels)
        if empty.any():
            forecasts, edges = at_later_leads(members, empty, rare, forecasts, edges)
        constant = np.fmin.reduce(values, axis=1) == (highest := np.fmax.reduce(values, axis=1))
        forecasts[constant] = edges[:, :, constant] = highest[constant, None]
        floors = self._floors(values)
        clipped = forecasts.min(axis=1) < floors
        forecasts, edges = np.maximum(forecasts, floors[:, None]), np.maximum(edges, floors[:, None])

        errors = members.track_record.errors / (mean_known(np.abs(values)) + 1e-300)
        sources = self._main_sources(precedents.sources, piece.series)
        unaided = constant | rare | (empty > 0)
        for place in range(len(piece)):
            (lower, upper), *others = edges[:, :, place].tolist()
            remarks = ["It never changed."] if constant[place] else self._remarks(batch, values, place)
            if empty[place]:
                remarks.append("Its last rows are empty, so it was forecast from its last value.")
            if clipped[place]:
                remarks.append(f"Its forecast was clipped at {floors[place]:g}.")
            yield SeriesForecast(
                forecast=forecasts[place].tolist(),
                lower=lower,
                upper=upper,
                bands={
                    f"{level:g}": Edges(lower=low, upper=high)
                    for level, (low, high) in zip(job.level, others, strict=True)
                },
                last=lasts[place],
                precedents={} if unaided[place] else sources[place],
                past_error=None if np.isnan(errors[place]) else float(errors[place]),
                remarks=remarks,
            )

    def _floors(self, values: Floats) -> Floats:
        if (floor := self._job.floor) == "auto":
            return natural_floor(values, self._job.target)
        return np.full(len(values), -np.inf if floor is None else floor)

    def _last_stamps(self, piece: Histories) -> Sequence[str | None]:
        if (timeline := self._job.timeline) is None:
            return [None] * len(piece)
        panel = replace(self._panel, lasts=self._panel.lasts[piece.series])
        future_rows = self._panel.offsets[piece.series + 1] - piece.ends
        return timeline.texts(panel.stamps(timeline, -future_rows[:, None])[:, 0])

    def _remarks(self, batch: Batch, values: Floats, place: int) -> list[str]:
        remarks = []
        if batch.spikes[place].any():
            spikes = [f"{value:.6g}" for value in values[place, batch.spikes[place]]]
            remarks.append(f"Left out as spikes: {listed(spikes)}.")
        if self._job.known and place not in batch.effects:
            remarks.append("The known inputs were not used: they did not lower its errors.")
        return remarks

    def _main_sources(self, sources: Rows, own: Rows) -> list[dict[str, float]]:
        """For each row of `sources`, the other series that occur in it most often, with their shares."""
        places, columns = np.nonzero((sources >= 0) & (sources != own[:, None]))
        pairs, counts = np.unique(places * len(self._labels) + sources[places, columns], return_counts=True)
        places, numbers = np.divmod(pairs, len(self._labels))
        shares = (counts / np.count_nonzero(sources >= 0, axis=1)[places]).round(3)
        ranks = np.arange(len(places)) - np.searchsorted(places, places)
        shown = np.lexsort((-counts, places))[ranks < SHOWN_SOURCES]
        found: list[dict[str, float]] = [{} for _ in own]
        for place, number, share in zip(
            *(each[shown].tolist() for each in (places, numbers, shares)), strict=True
        ):
            found[place][self._labels[number]] = share
        return found


def _demand_edges(values: Floats, forecasts: Floats, levels: list[float]) -> Floats:
    """(levels, 2, series, leads): the quantiles of past demand, moved with its expected value."""
    tails = np.array([[(1 - level) / 2, (1 + level) / 2] for level in levels])
    quantiles = np.nanquantile(values, tails, axis=1, method="closest_observation")[..., None]
    edges = quantiles * np.sqrt(np.maximum(forecasts, 0) / (mean_known(values)[:, None] + 1e-300))
    return np.stack([np.minimum(edges[:, 0], forecasts), np.maximum(edges[:, 1], forecasts)], axis=1)
