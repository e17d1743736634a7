"""The last turn of a forecast job: the blend, its band, the backtest and the forecast."""

from collections.abc import Iterator

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.forecast.islands.initial_genomes import baselines
from skerry_agents.problems.forecast.selection.ensemble_selection import Ensemble, EnsembleSelection, Ranked
from skerry_agents.problems.forecast.selection.scores import backtested, scores
from skerry_agents.problems.forecast.tuning.cost_model import SECOND, backtest_work, work
from skerry_agents.problems.forecast.tuning.objective import Ground, family_of
from skerry_shared.data.table import Table
from skerry_shared.models.forecast.findings import Analog, ForecastFindings
from skerry_shared.models.forecast.forecaster import Forecaster
from skerry_shared.models.forecast.genome.description import described
from skerry_shared.models.forecast.genome.genes import MAX_MEMORY, Genome
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.models.forecast.model import Member, Model
from skerry_shared.series.intervals import USUAL_LEVEL, Band

CLOSING_SHARE = 0.3  # of the budget
MOST_COMPONENTS = 12_000_000  # numbers that the libraries of one committee may hold
SHOWN_ANALOGS = 5  # if the forecast rests on none


def findings(job: ForecastJob, table: Table, ground: Ground, ranked: Ranked, stop: Flag) -> ForecastFindings:
    target = next(iter(table.columns.values()))
    first_known = int(np.isfinite(target).argmax())
    rows = job.tuning_rows(table.rows) - first_known
    is_long = rows > len(ground.history) + ground.horizon - job.horizon
    allowance = CLOSING_SHARE * ground.seconds * SECOND * (0.5 if is_long else 1.0)
    selection = EnsembleSelection(ground, allowance, stop)
    ensemble, remarks = _ensemble(job, selection, ranked)
    blend = ensemble.blend
    if is_long or "memory" in ground.space.fixed:
        share = 0.0 if stop[0] else 0.7 * allowance / len(blend)
        blend = [_remembering(member, ground, rows, share) for member in blend]
    trials = selection.trials
    band = Band.of(trials.history.target, trials.origins, ensemble.paths)

    genomes = [genome for member in blend for genome in member.committee]
    used = [ground.history.channels[0]]
    used += [one for one in ground.history.channels if any(one.name in genome.channels for genome in genomes)]
    memory = max(genome.memory for genome in genomes) + ground.horizon - job.horizon
    first_row = max(first_known, first_known + rows - memory)
    columns = [table.columns[channel.name][first_row:] for channel in used]
    model = Model(channels=used, columns=columns, first_row=first_row, blend=blend, band=band)

    backtest = None
    if job.backtest:
        origins = job.backtest_origins(table.rows) - first_row
        backtest = backtested(model, origins, job.horizon, baselines(ground))
    forecast = model.forecast(model.history, job.horizon)
    lower, upper = model.edges(model.history, forecast, USUAL_LEVEL)
    gaps = int(np.isnan(target).sum())
    return ForecastFindings(
        column=used[0].name,
        forecast=forecast.tolist(),
        lower=lower.tolist(),
        upper=upper.tolist(),
        genome=genomes[0],
        analogs=_analogs(model, ground),
        channels=[channel.name for channel in used[1:]],
        rows=table.rows,
        gaps=gaps,
        error=trials.error(ensemble.paths),
        scores=scores(trials.history, trials.origins, ensemble.paths, baselines(ground)),
        backtest=backtest,
        remarks=[*remarks, *_remarks(job, model, gaps, first_row > first_known)],
        model=model,
    )


def _ensemble(job: ForecastJob, selection: EnsembleSelection, ranked: Ranked) -> tuple[Ensemble, list[str]]:
    """A user who fixes genes gets one genome that has them, even if a plain forecast does as well."""
    ensemble = selection.alone(ranked[0][0]) if job.genes else selection.decided(ranked)
    plains = [selection.alone(Genome(rule="average")), selection.alone(Genome(rule="naive"))]
    plain = min(plains, key=lambda one: selection.trials.error(one.paths))
    if selection.beats(ensemble, plain):
        return ensemble, []
    remark = f"Nothing beat {described(plain.blend[0].committee[0])} in the trials"
    return (ensemble, [f"{remark}."]) if job.genes else (plain, [f"{remark}, so that is the forecast."])


def _remembering(member: Member, ground: Ground, rows: int, allowance: float) -> Member:
    """Analogs gain from every row that there is time to scan. Other rules read what they were tuned on."""

    def fits(memory: int) -> bool:
        outputs = lead.step * (1 + len(lead.channels)) * bool(lead.degree)
        held = sum(
            memory * one.copies * (one.rank * one.has_components + outputs) for one in member.committee
        )
        spent = sum(
            2 * work(genome, memory, 1, ground.horizon)
            + backtest_work(genome, memory, ground.backtest, ground.horizon)
            for genome in member.committee
        )
        return held <= MOST_COMPONENTS and spent <= allowance

    memory, most, lead = len(ground.history), min(rows, MAX_MEMORY), member.committee[0]
    if "memory" in ground.space.fixed:
        memory = ground.longest_memory
    elif family_of(lead) == "analogs" and not lead.periods:
        while memory < most and fits(longer := min(5 * memory // 4, most)):
            memory = longer
    committee = tuple(genome.model_copy(update={"memory": memory}) for genome in member.committee)
    return Member(weight=member.weight, committee=committee)


def _analogs(model: Model, ground: Ground) -> list[Analog]:
    """Those of the first step of the heaviest genome that has any, or else simply the nearest windows."""
    history = model.history.before(len(model.history) - model.history.blank_end)
    window = max(min(ground.season or ground.horizon, len(history) // 4, 500), 2)
    stand_in = Genome(
        rule="weighted",
        window=window,
        step=window,
        analogs=SHOWN_ANALOGS,
        sharpness=1,
        memory=len(ground.history),
    )
    genome = next((genome for genome in model.genomes if family_of(genome) == "analogs"), stand_in)
    forecaster = Forecaster(history, (genome,), np.array([len(history)]), 1)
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


def _remarks(job: ForecastJob, model: Model, gaps: int, is_cut: bool) -> Iterator[str]:
    target, *others = model.channels
    if gaps:
        yield f"Gaps in {target.name} ({gaps}) keep their places, and no trial is scored on one."
    if blank := model.history.blank_end:
        yield f"The last {blank} rows are empty; the forecast runs through them and starts after the last."
    if job.channels == "auto":
        names = [one.name + (f" (leads by {one.lead} rows)" if one.lead else "") for one in others]
        yield f"Channels that help: {', '.join(names)}." if names else "No other channel helps."
    if is_cut:
        yield f"The forecast reads the latest {len(model.history):,} rows."
    if all(family_of(genome) != "analogs" for genome in model.genomes):
        yield "The forecast does not rest on the precedents; they are only the windows most like the present."
