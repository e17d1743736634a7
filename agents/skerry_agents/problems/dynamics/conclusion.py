"""The findings of a fitted system: estimates, goodness of fit, trajectories, and what the residuals say."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.dynamics import tracking
from skerry_agents.problems.dynamics.fitting.given import Fitted
from skerry_agents.problems.dynamics.fitting.likelihood import Likelihood
from skerry_agents.regression.inference.estimation import Inference, estimate
from skerry_shared.data.norms import root_mean_square
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.rewriting.simplification import simplify
from skerry_shared.models.dynamics.filtering import Belief, StateSpace
from skerry_shared.models.dynamics.findings import DynamicsFindings, TrajectoryFit
from skerry_shared.models.dynamics.job import DynamicsJob
from skerry_shared.models.dynamics.trajectory import Trajectory
from skerry_shared.record import Floats
from skerry_shared.regression.estimates import Estimates, derived_quantities
from skerry_shared.series.periods import main_periods

PLOTTED_RUNS, PLOTTED_ROWS, CURVE_POINTS = 12, 2000, 600
FILTERED_RUNS = 12
PROFILE_WORK = 3e6  # measurements, times the parameters cubed; beyond it the intervals are Wald's
EXACT_ENOUGH = 1e-5  # of a column's spread: below it, any pattern may be that of an integrator
CORRELATED = 4.0  # standard deviations of the correlation of neighbours in white noise
DISTINCT = 0.5  # standard errors by which an equivalent must differ
PATTERN = "The residuals show a pattern: the equations miss part of what the data does."

Rows = Mapping[int, tuple[Floats, Floats, Floats]]


@np.errstate(all="ignore")
def findings(
    job: DynamicsJob, table: Table, labels: list[str], fitted: Fitted, stop: Flag
) -> DynamicsFindings:
    likelihood, points = fitted.likelihood, fitted.points
    system, names = likelihood.system, likelihood.system.channels
    scored, free = likelihood.rows(points, likelihood.gain), likelihood.rows(points, 0.0)
    if not all(np.isfinite(own).all() for _, own, _ in scored.values()):
        raise InputError(
            "the equations cannot be integrated over all the rows; leave out wild values, or set bounds"
        )
    spreads = {names[channel]: float(values.std()) for channel, (values, _, _) in scored.items()}
    loose = {
        c: own for c, own in scored.items() if _error({c: own}) > EXACT_ENOUGH * root_mean_square(own[0])
    }
    count = sum(len(values) for values, _, _ in scored.values())
    profile = bool(job.model and loose) and count * points.shape[1] ** 3 * len(points) <= PROFILE_WORK
    derived = derived_quantities(job.derive, likelihood.names)
    inference = estimate(likelihood.calibrated(points).regression, points, derived, stop, profile=profile)

    space = tracking.state_space(likelihood, inference.rank)
    if likelihood.gain:
        space = tracking.with_diffusion(space, likelihood)
    fits = [
        _trajectory(job, space, likelihood, place, own, stop) for place, own in enumerate(inference.groups)
    ]
    overall = dict(fits[0]) | {"error": _error(free), "equivalents": list(_equivalents(fits[0], fitted))}
    if job.group:
        shared = inference.shared if len(fits) > 1 else inference.groups[0]
        equations = _equations(job, likelihood, shared.parameters)
        overall |= dict(shared) | {"equations": equations, "sample": {}, "curve": {}}
    pattern = any(_is_correlated(likelihood, channel, *own) for channel, own in loose.items())
    remarks = [*inference.doubts.remarks(likelihood.names, labels * bool(job.group)), *inference.remarks]
    weights = np.concatenate([run.weights for run in likelihood.runs])
    found = DynamicsFindings(
        **overall,
        **_goodness(likelihood, fitted, scored, inference),
        model=system.text(),
        given=bool(job.model),
        time=likelihood.known[0],
        origin=table.origins.get(likelihood.known[0]),
        inputs=job.inputs,
        group=job.group,
        groups=dict(zip(labels, fits, strict=True)) if job.group else {},
        adequate=not pattern and (bool(job.model) or not likelihood.gain),
        errors={names[channel]: _error({channel: own}) for channel, own in free.items()},
        step_errors={names[c]: _error({c: own}) for c, own in scored.items()} if likelihood.gain else {},
        spreads=spreads,
        gain=likelihood.gain,
        period=_period(likelihood, points[0]),
        data_period=_data_period(likelihood.runs[0]),
        remarks=(remarks if job.model else []) + [PATTERN] * pattern,
        loss=next((own.loss for own in space.noise.values() if own.reweighted), "squared"),
        noise=space.noise,
        usual_weight=1.0 if job.loss == "binomial" else 1 / float(np.mean(1 / weights)),
        scales=space.scales.tolist(),
        diffusion=space.diffusion.tolist(),
    )
    return found.with_forecast(space, job.horizon)


def _belief(estimates: Estimates) -> Belief:
    root = np.nan_to_num(estimates.covariance_root, posinf=0, neginf=0)
    return Belief(np.array([*estimates.parameters.values()]), root)


def _error(rows: Rows) -> float:
    misses = np.concatenate([values - fitted for values, fitted, _ in rows.values()])
    return root_mean_square(misses) if np.isfinite(misses).all() else math.inf


def _equations(job: DynamicsJob, likelihood: Likelihood, values: Mapping[str, float]) -> dict[str, str]:
    equations = likelihood.system.equations(values)
    return (
        equations
        if job.model
        else {state: to_text(simplify(parse(rate))) for state, rate in equations.items()}
    )


def _trajectory(
    job: DynamicsJob, space: StateSpace, likelihood: Likelihood, place: int, estimates: Estimates, stop: Flag
) -> TrajectoryFit:
    run, parameters, system = likelihood.runs[place], _belief(estimates), likelihood.system
    measured = run.take(slice(run.measured_rows))
    path = likelihood.values(parameters.mean, run)
    plots = _plots(job, likelihood, measured, parameters.mean) if place < PLOTTED_RUNS else {}
    filtered = place < (1 if stop[0] else FILTERED_RUNS)
    return TrajectoryFit(
        **dict(estimates),
        **plots,
        equations=_equations(job, likelihood, estimates.parameters),
        initial=dict(zip(system.rates, path[0].tolist(), strict=False)),
        error=_error({0: (run.values[run.seen], path[run.seen], run.weights)}),
        rows=int(run.seen.any(axis=1).sum()),
        start=run.times[0],
        step=measured.step,
        first_inputs=run.pieces[0, :, 0].tolist(),
        ending=tracking.ending(space, likelihood, run, parameters, filtered),
    )


def _plots(job: DynamicsJob, likelihood: Likelihood, run: Trajectory, point: Floats) -> dict[str, Any]:
    def columns(times: Floats, values: Floats) -> dict[str, Floats]:
        every = slice(None, None, len(times) // PLOTTED_ROWS + 1)
        named = zip([likelihood.known[0], *likelihood.system.channels], [times, *values.T], strict=True)
        return {name: column[every] for name, column in named if np.isfinite(column).any()}

    gain = likelihood.gain * job.keep_rows
    dense = run if gain else run.including(np.linspace(run.times[0], run.times[-1], CURVE_POINTS))
    curve = columns(dense.times, likelihood.values(point, dense, gain))
    return {"curve": curve, "sample": columns(run.times, run.values) if job.keep_rows else {}}


def _equivalents(fit: Estimates, fitted: Fitted) -> Iterator[dict[str, float]]:
    """One that differs only where the data says nothing is no news."""
    values, errors = (np.array([*part.values()]) for part in (fit.parameters, fit.standard_errors))
    known, listed = ~np.isin(list(fit.parameters), fit.undetermined), [values]
    for other in fitted.equivalents:
        margins = DISTINCT * errors + 1e-4 * np.abs(values)
        if all((known & (np.abs(other - one) > margins)).any() for one in listed):
            listed.append(other)
            yield dict(zip(fit.parameters, other.tolist(), strict=True))


def _is_correlated(
    likelihood: Likelihood, channel: int, values: Floats, fitted: Floats, weights: Floats
) -> bool:
    misses = np.nan_to_num(likelihood.noise[channel].residuals(values, fitted, weights), posinf=0, neginf=0)
    correlation = misses[1:] @ misses[:-1] / (misses @ misses)
    return bool(correlation > max(min(CORRELATED / math.sqrt(len(misses)), 0.7), 0.2))


def _goodness(likelihood: Likelihood, fitted: Fitted, rows: Rows, inference: Inference) -> dict[str, Any]:
    noise = likelihood.noise
    rss = sum(float(weights @ (values - own) ** 2) for values, own, weights in rows.values())
    total = sum(float(w @ (values - np.average(values, weights=w)) ** 2) for values, _, w in rows.values())
    misfit = sum(float(noise[c].values(noise[c].misfit, *own).sum()) for c, own in rows.items())
    of_noise = (max if fitted.pooled else sum)(own.parameters for own in noise.values())
    return {
        "rss": rss,
        "r_squared": 1 - rss / total if total else None,
        "aic": 2 * likelihood.nats(fitted.points) + 2 * (inference.rank + of_noise),
        "chi_squared": 2 * misfit if all(own.known for own in noise.values()) else None,
        "parameter_count": inference.rank,
    }


def _period(likelihood: Likelihood, point: Floats) -> float | None:
    """The time from peak to peak of the first state, if the system swings by itself at a steady pace."""
    run = likelihood.runs[0]
    if run.inputs.size:
        return None
    run = run.take(slice(run.measured_rows))
    run = run.including(np.linspace(run.times[0], run.times[-1], PLOTTED_ROWS))
    times, rows = np.unique(run.times, return_index=True)
    path = likelihood.values(point, run)[rows, 0]
    peaks = 1 + np.flatnonzero((path[1:-1] > path[:-2]) & (path[1:-1] >= path[2:]))
    swings = path[peaks[1:]] - np.minimum.reduceat(path, peaks)[:-1] if len(peaks) else path[:0]
    gaps = np.diff(times[peaks])[swings > 1e-5 * np.ptp(path)]
    return float(np.median(gaps)) if len(gaps) > 1 and np.ptp(gaps) < 0.1 * np.median(gaps) else None


def _data_period(run: Trajectory) -> float | None:
    """That of the strongest cycle in the first column, if it has one."""
    times, values = run.times[run.seen[:, 0]], run.values[run.seen[:, 0], 0]
    if len(times) < 2:
        return None
    grid, step = np.linspace(times[0], times[-1], len(times), retstep=True)
    return next((float(one.length * step) for one in main_periods(np.interp(grid, times, values))), None)
