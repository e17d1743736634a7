"""The final model: the selected blend, with a band calibrated on origins that did not choose it."""

from typing import NamedTuple

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.forecast.selection.ensemble_selection import EnsembleSelection
from skerry_agents.problems.forecast.tuning.cost_model import SECOND, work
from skerry_agents.problems.forecast.tuning.objective import Objective
from skerry_shared.data.table import Table
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.survival import fittest
from skerry_shared.jit.simd import LANES
from skerry_shared.limits import MAX_POPULATION
from skerry_shared.models.forecast.genome.genes import MAX_MEMORY
from skerry_shared.models.forecast.history import History
from skerry_shared.models.forecast.job import CLOSING_SHARE
from skerry_shared.models.forecast.model import Member, Model, blended
from skerry_shared.record import Floats
from skerry_shared.series.baselines import baseline_forecasts
from skerry_shared.series.intervals import Band
from skerry_shared.series.rolling_origins import Origins, rolling_origins

MOST_COMPONENTS = 12_000_000  # numbers that the libraries of one committee may hold
CALIBRATION_SHARE = 0.3  # of the work of closing
MOST_ORIGINS = 256  # of a calibration
SHORT = 80  # rows, below which a calibration also takes origins from before those of tuning
HARDLY_TUNED = 0.15  # the weight beside the classical combination, up to which no origin chose the blend
FEW_ORIGINS = 4  # below which the last value's errors, if larger, set the band


class FinalModel(NamedTuple):
    model: Model
    target: Floats  # the rows that were tuned on
    origins: Origins  # among them, at which the band was calibrated
    paths: Floats
    remarks: list[str]


def final_model(objective: Objective, table: Table, champions: Population, stop: Flag) -> FinalModel:
    data, job, cleaned = objective.data, objective.job, objective.data.cleaned
    end = len(cleaned.target)
    is_long = data.rows.start > data.first_known
    allowance = CLOSING_SHARE * objective.budget.seconds * SECOND * (0.5 if is_long else 1.0)
    selection = EnsembleSelection(objective, (1 - CALIBRATION_SHARE) * allowance, stop)
    blend, remarks = selection.selected(fittest(champions, MAX_POPULATION))

    channels = data.history.channels
    columns = [cleaned.target, *(table.columns[channel.name][:end] for channel in channels[1:])]
    history = History.of(channels, columns, cleaned.effect).before(data.rows.stop).since(data.rows.start)
    taken = np.union1d(objective.validation.origins, selection.validation.origins)
    origins = _calibration_origins(objective, blend, taken, 0.0 if stop[0] else CALIBRATION_SHARE * allowance)
    paths = blended(history, blend, origins, data.span, data.floor, to_the_bit=False)
    band = _band(objective, history.target, origins, paths)

    if is_long or "memory" in data.fixed:
        share = 0.0 if stop[0] else 0.7 * allowance / len(blend)
        blend = [_with_memory(member, objective, end - data.first_known, share) for member in blend]
    genomes = [genome for member in blend for genome in member.committee]
    used = [
        0,
        *(
            place
            for place, one in enumerate(channels)
            if any(one.name in genome.channels for genome in genomes)
        ),
    ]
    first_row = max(data.first_known, end - max(genome.memory for genome in genomes) - data.blank_end)
    model = Model(
        channels=[channels[place] for place in used],
        columns=[columns[place][first_row:] for place in used],
        first_row=first_row,
        blend=blend,
        band=band,
        floor=data.floor,
        calendar=data.calendar,
        keep_spikes=job.keep_spikes,
        known=cleaned.varying if cleaned.effect else [],
        effect=cleaned.effect and cleaned.effect.since(first_row),
    )
    return FinalModel(model, history.target, origins, paths, remarks)


def _calibration_origins(
    objective: Objective, blend: list[Member], taken: Origins, allowance: float
) -> Origins:
    data, rows = objective.data, len(objective.data.history)
    genomes = [genome for member in blend for genome in member.committee]
    count = MOST_ORIGINS
    while count > LANES and sum(work(genome, rows, count, data.span) for genome in genomes) > allowance:
        count -= LANES
    if not data.is_searched:
        return rolling_origins(data.history.target, data.first, 1, count)
    first = max(rows // 3, *(genome.rows_needed for genome in genomes)) if rows < SHORT else data.first
    tuned = sum(member.weight for member in blend if member.committee[0].rule != "classical")
    return rolling_origins(
        data.history.target, first, data.span, count, taken if tuned > HARDLY_TUNED else None
    )


def _band(objective: Objective, target: Floats, origins: Origins, paths: Floats) -> Band:
    data = objective.data
    season = round(min(data.seasons, default=1))
    band = Band.of(target, origins, paths, data.floor, season)
    if len(origins) < FEW_ORIGINS:
        everywhere = rolling_origins(target, 2, 1, MOST_ORIGINS)
        naive = band.recalibrated(
            target, everywhere, baseline_forecasts("last value", target, everywhere, data.span)
        )
        band = max(band.recalibrated(target, origins, paths), naive, key=lambda one: one.widths[-1])
    return band.widened(data.cleaned.effect.optimism) if data.cleaned.effect else band


def _with_memory(member: Member, objective: Objective, rows: int, allowance: float) -> Member:
    """Analogs gain from every row that there is time to scan. Other rules read what they were tuned on."""

    def fits(memory: int) -> bool:
        outputs = lead.step * (1 + len(lead.channels)) * bool(lead.degree)
        held = sum(
            memory * one.copies * (one.rank * one.has_components + outputs) for one in member.committee
        )
        spent = sum(objective.budget.upkeep(genome, memory) for genome in member.committee)
        return held <= MOST_COMPONENTS and spent <= allowance

    data = objective.data
    memory, most, lead = len(data.history), min(rows, MAX_MEMORY), member.committee[0]
    if "memory" in data.fixed:
        memory = data.longest_memory
    elif lead.family == "analogs" and not lead.periods:
        while memory < most and fits(longer := min(5 * memory // 4, most)):
            memory = longer
    committee = tuple(genome.model_copy(update={"memory": memory}) for genome in member.committee)
    return Member(weight=member.weight, committee=committee)
