"""The findings of a forecast job: the forecast, its bands and precedents, and the remarks on it."""

from collections.abc import Iterator

import numpy as np

from skerry_agents.problems.forecast.selection.final_model import FinalModel
from skerry_agents.problems.forecast.selection.scores import scores
from skerry_agents.problems.forecast.tuning.tuning_set import TuningSet
from skerry_agents.problems.forecast.tuning.validation import EXACT
from skerry_shared.data.table import Table
from skerry_shared.errors import listed
from skerry_shared.models.forecast.findings import Analog, Backtest, Edges, ForecastFindings, Spike
from skerry_shared.models.forecast.forecaster import Forecaster
from skerry_shared.models.forecast.genome.genes import Genome
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.models.forecast.model import Model
from skerry_shared.record import Floats
from skerry_shared.series.breaks import recent_break
from skerry_shared.series.intervals import USUAL_LEVEL

SHOWN_ANALOGS = 5  # if the forecast rests on none
SAME_SEASON = 0.02  # the share by which two readings of it may differ
TELLING = 0.2  # the weight of a member whose clipping shows in the blend


def findings(
    job: ForecastJob, table: Table, data: TuningSet, final: FinalModel, backtest: Backtest | None
) -> ForecastFindings:
    model, target = final.model, table.columns[data.column]
    rows, horizon = job.extent(target)
    forecast = model.forecast(model.history, horizon)

    def edges(level: float) -> Edges:
        lower, upper = model.interval(model.history, forecast, level)
        return Edges(lower=lower.tolist(), upper=upper.tolist())

    usual, gaps = edges(USUAL_LEVEL), int(np.isnan(target[:rows]).sum())
    validated = scores(final.target, final.origins, final.paths, data.periods)
    remarks = [*final.remarks, *_on_the_rows(data, model, gaps), *_on_other_columns(job, table, data, model)]
    if clipped := not data.is_intermittent and _rows_below_the_floor(model, forecast):
        remarks.append(
            f"The forecast was clipped at the floor of {model.floor:g} ({clipped} of {horizon} rows)."
        )
    if _leaves_the_range(model, horizon):
        remarks.append(
            "The forecast was clipped: its precedents would have led it far outside the range seen."
        )
    return ForecastFindings(
        column=data.column,
        forecast=forecast.tolist(),
        lower=usual.lower,
        upper=usual.upper,
        bands={f"{level:g}": edges(level / 100) for level in job.level},
        genome=model.genomes[0],
        analogs=_analogs(model, data) if data.is_searched else [],
        channels=[channel.name for channel in model.channels[1:]],
        known=model.known,
        seasons=_seasons(model),
        floor=model.floor,
        spikes=[Spike(row=row, value=target[row]) for row in data.cleaned.spikes.tolist()],
        rows=rows,
        gaps=gaps,
        error=validated[0].mae,
        scores=validated,
        backtest=backtest,
        remarks=remarks,
        model=model,
    )


def _seasons(model: Model) -> list[float]:
    """Of two readings of one period, the whole one, or else that of the heavier member."""
    periods = [period for genome in model.genomes for period in genome.periods]
    kept: list[float] = []
    for period in sorted(
        periods, key=lambda period: period not in model.calendar and not period.is_integer()
    ):
        if all(abs(period / other - 1) > SAME_SEASON for other in kept):
            kept.append(period)
    return sorted(kept)


def _forecaster(model: Model, committee: tuple[Genome, ...], horizon: int) -> Forecaster:
    """From the last known row."""
    history = model.history.before(len(model.history) - model.history.blank_end).adjusted()
    return Forecaster(history, committee, np.array([len(history)]), horizon)


def _rows_below_the_floor(model: Model, forecast: Floats) -> int:
    if model.floor is None or forecast.min() > model.floor:
        return 0
    free = model.model_copy(update={"floor": None}).forecast(model.history, len(forecast))
    return int(np.count_nonzero(free < model.floor - EXACT * np.abs(free).max()))


def _leaves_the_range(model: Model, horizon: int) -> bool:
    return any(
        _forecaster(model, member.committee[:1], horizon).is_clipped()
        for member in model.blend
        if member.weight > TELLING and member.committee[0].family != "smoothing"
    )


def _analogs(model: Model, data: TuningSet) -> list[Analog]:
    """Those of the first step of the heaviest genome that has any, or else simply the nearest windows."""
    window = max(min(data.season or data.horizon, len(data.history) // 4, 500), 2)
    stand_in = Genome(
        rule="weighted",
        window=window,
        step=window,
        analogs=SHOWN_ANALOGS,
        sharpness=1,
        memory=len(data.history),
    )
    genome = next((genome for genome in model.genomes if genome.family == "analogs"), stand_in)
    forecaster = _forecaster(model, (genome,), 1)
    library, match = forecaster.first_match()
    rows, distances, weights = (found[0] for found in match)
    return [
        Analog(
            start=model.first_row + forecaster.first_row + max(round(library.starts[rows[place]]), 0),
            window=genome.window,
            weight=weights[place],
            distance=distances[place],
            mirrored=library.mirrored[rows[place]],
        )
        for place in np.lexsort((-rows, distances))
    ]


def _on_the_rows(data: TuningSet, model: Model, gaps: int) -> Iterator[str]:
    if gaps:
        yield f"Gaps in {data.column} ({gaps}) keep their places, and no trial is scored on one."
    if blank := data.blank_end - np.count_nonzero(data.cleaned.spikes >= data.rows.stop):
        yield f"The last {blank} rows are empty; the forecast runs through them and starts after the last."
    if model.first_row > data.first_known:
        yield f"The forecast reads the latest {len(model.history):,} rows."
    if row := recent_break(model.history.target, model.band.scale.season):
        yield (
            f"{data.column} broke with its past at data row {model.first_row + row + 1}, too late to tell "
            "whether for good; the band covers both cases."
        )
    if data.span < data.horizon:
        yield f"The history is too short to test leads past {data.span}; there the band is extrapolated."
    if data.is_intermittent and model.columns[0].any():
        yield f"{data.column} is often zero, so the forecast is its expected value, which adds up to a total."
    if data.is_searched and all(genome.family != "analogs" for genome in model.genomes):
        yield "The precedents shown are the most similar past windows; the forecast does not rest on them."


def _on_other_columns(job: ForecastJob, table: Table, data: TuningSet, model: Model) -> Iterator[str]:
    if unseen := [f"{season:g}" for season in job.periods if season not in data.seasons]:
        yield f"Seasons that the history has not been through twice are not used: {', '.join(unseen)}."
    used = model.channels[1:]
    if job.channels == "auto" and len(table.columns) > 1 + len(job.known):
        names = [one.name + (f" (leads by {one.lead} rows)" if one.lead else "") for one in used]
        yield f"Channels that help: {', '.join(names)}." if names else "No other channel helps."
    elif job.channels != "auto" and job.channels and not used:
        yield f"Channels not used, since the best forecasters did without them: {listed(job.channels)}."
    ahead = [one.name for one in data.history.channels[1:] if np.isfinite(table.columns[one.name][-1])]
    if ahead and not job.known and np.isnan(table.columns[data.column][-1]):
        yield f"To forecast the empty rows from their values of {listed(ahead)}, name those with --known."
    if data.cleaned.varying and not model.known:
        why = (
            "they did not lower the error in cross-validation"
            if data.is_searched
            else "so few rows show no effect"
        )
        yield f"Known inputs not used, since {why}: {listed(data.cleaned.varying)}."
    if constant := [name for name in job.known if name not in data.cleaned.varying]:
        yield f"Known inputs not used, since they do not vary in the history: {listed(constant)}."
