"""The picked system on all rows, with its constants snapped to plain numbers where the data allows."""

import math
from dataclasses import replace

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.dynamics.fitting.given import Fitted, likeliest_noise
from skerry_agents.problems.dynamics.fitting.likelihood import GAIN, Likelihood
from skerry_agents.problems.dynamics.fitting.shooting import NEVER, first_values
from skerry_agents.problems.dynamics.integration.integrator import FINE
from skerry_agents.problems.dynamics.search.archive import GAINS, Archive, Candidate
from skerry_agents.regression.inference.estimation import estimate
from skerry_agents.regression.inference.linearisation import Linearisation
from skerry_agents.regression.inference.shared_parameters import fit_jointly
from skerry_shared.expression.rewriting.constants import plainest
from skerry_shared.models.dynamics.trajectory import Trajectory
from skerry_shared.record import Floats
from skerry_shared.regression.objectives import Growing, Normal

FAITHFUL = 0.02  # of each column's spread: a free trajectory this close needs no filter
ARITHMETIC = 1e-6  # of a column's size
NOISY_TOLERANCE, FILTERED_TOLERANCE = 1e-7, 1e-5  # under a filter, the errors of steps do not add up
SNAP_COST = 9.0  # the rise in -2 log likelihood that each plain number may bring


@np.errstate(all="ignore")
def refitted(archive: Archive, pick: Candidate, runs: list[Trajectory], stop: Flag) -> Fitted:
    sample, system = archive.sample, archive.system(pick.rates)
    states, constants = len(sample.states), len(pick.point) - len(pick.initial)
    fitted_starts = {
        run.times[0].item(): own
        for run, own in zip(sample.runs, pick.initial.reshape(-1, states), strict=True)
    }
    starts = [first_values(run) if len(runs) > 1 else fitted_starts[run.times[0].item()] for run in runs]
    points = np.array(
        [[*pick.point[:constants], *np.where(np.isnan(own), pick.initial[:states], own)] for own in starts]
    )
    free = np.full(constants + states, np.inf)
    noise = dict.fromkeys(range(states), Normal())
    likelihood = Likelihood(
        system, sample.known, runs, sample.scales, -free, free, np.arange(len(free)) < constants, {**noise}
    )

    if sample.noisy:
        tolerance = FILTERED_TOLERANCE if pick.gain else NOISY_TOLERANCE
        likelihood = replace(likelihood, effort=FINE._replace(tolerance=tolerance))

    # Rows beyond the sample may need a firmer hold on the state.
    gains = [gain for gain in GAINS if gain >= pick.gain]
    unseen = sum(run.measured_rows for run in runs) > sum(map(len, sample.runs))
    likelihood = replace(likelihood, variances=sample.noise if unseen or pick.gain else None)
    likelihood = replace(likelihood, gain=_steadiest(likelihood, points, gains) if unseen else pick.gain)
    if not np.isfinite(likelihood.nats(points)):
        return Fitted(likelihood, points)
    rows = likelihood.rows(points, likelihood.gain)
    growing = {
        c: likeliest_noise([Normal(), Growing.starting(own[0])], *own)
        for c, own in rows.items()
        if sample.weighs(c)
    }
    likelihood, points = replace(likelihood, noise=noise | growing).optimum(points, stop, rounds=2)
    if (
        likelihood.gain
        and not (pick.is_trivial or stop[0])
        and _misses(likelihood, points).max() < 10 * FAITHFUL
    ):
        unheld, moved = replace(likelihood, gain=0.0).optimum(points, stop, rounds=2)
        likelihood, points = (
            (unheld, moved) if _misses(unheld, moved).max() < FAITHFUL else (likelihood, points)
        )
    points = _tidied(_widened(likelihood, archive.temper), points, constants, stop)
    return Fitted(likelihood.with_noise(points), points)


def _steadiest(likelihood: Likelihood, points: Floats, gains: list[float]) -> float:
    """The least gain whose misses are nearly the smallest."""
    misses = np.array([np.log(_misses(likelihood, points, gain) + 1e-6).mean() for gain in gains])
    return gains[int(np.argmax(misses <= misses.min() + 0.05))]


def _misses(likelihood: Likelihood, points: Floats, gain: float = 0.0) -> Floats:
    """Of each column, as a share of its spread."""
    rows = likelihood.rows(points, gain).values()
    misses = [np.sqrt(np.mean((values - fitted) ** 2)) / values.std() for values, fitted, _ in rows]
    return np.asarray(np.nan_to_num(misses, nan=np.inf, posinf=np.inf))


def _widened(likelihood: Likelihood, temper: float) -> Likelihood:
    """With as much noise as the misses are worth, if they follow each other or come from the arithmetic."""
    noise = {}
    for channel, own in likelihood.noise.items():
        least = ARITHMETIC * likelihood.scales[channel] * isinstance(own, Normal)
        noise[channel] = own.model_copy(update={"scale": max(own.scale / math.sqrt(temper), least)})
    return replace(likelihood, noise=noise)


def _tidied(likelihood: Likelihood, points: Floats, constants: int, stop: Flag) -> Floats:
    """One constant at a time, the surest first, moves the others along their regression on it."""
    before = likelihood(points, np.arange(len(points)))
    if stop[0]:
        return _shortened(points, before, constants)
    fit = estimate(likelihood.regression, points, {}, NEVER, profile=False).groups[0]
    root, values = np.array(fit.covariance_root)[:constants], points[0, :constants].copy()
    if not constants or not np.isfinite(root).all():
        return points
    plain = np.zeros(constants, bool)
    sure = np.isfinite([*fit.standard_errors.values()][:constants])
    while (left := np.flatnonzero(~plain & sure)).size:
        errors = np.linalg.norm(root, axis=1)
        options = {place: plainest(values[place], errors[place], with_pi=False) for place in left}
        place = max(options, key=lambda one: (options[one][1], errors[one] / abs(values[one] or 1)))
        value = options[place][0] if options[place][1] > 0 else _rounded(values[place], errors[place])
        direction = root[place] / (errors[place] or 1)
        values += root @ direction * (value - values[place]) / (errors[place] or 1) * ~plain
        root -= np.outer(root @ direction, direction)
        values[place], plain[place] = value, True
    held, starts = np.pad(plain, (0, points.shape[1] - constants)), points.copy()
    starts[:, :constants] = values
    lower, upper = np.where(held, starts[0], [[-np.inf], [np.inf]])
    pinned = replace(likelihood, shared=likelihood.shared & ~held, lower=lower, upper=upper)
    tidy = fit_jointly(pinned.regression, starts, stop, GAIN)
    if tidy.costs.sum() <= before.costs.sum() + SNAP_COST * plain.sum():
        return tidy.points
    return _shortened(points, before, constants)  # a sensitive system strays from such moves


def _shortened(points: Floats, fit: Linearisation, constants: int) -> Floats:
    """Each constant only loses the digits that cannot matter."""
    lengths = np.linalg.norm(fit.factors[..., :constants], axis=(0, 1))
    starts = points.copy()
    starts[:, :constants] = list(map(_rounded, points[0, :constants], 1 / lengths))
    return starts


def _rounded(value: float, error: float) -> float:
    """To the place after the first digit of its standard error."""
    if not 0 < error < math.inf or not value:
        return value
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
    return float(f"{value:.{min(max(digits, 2), 16)}g}")
