"""The rows that a search sees, with a smooth curve through each state and a weight for each row."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from skerry_agents.problems.dynamics.fitting.given import likeliest_noise
from skerry_agents.problems.dynamics.fitting.shooting import EXACT, Shooting, sizes_of
from skerry_agents.problems.dynamics.integration.integrator import Effort
from skerry_agents.problems.dynamics.search.rates import Term
from skerry_agents.problems.dynamics.search.smoothing import Smooth, smoothed
from skerry_shared.errors import InputError
from skerry_shared.models.dynamics.trajectory import PIECE, Trajectory
from skerry_shared.record import Floats
from skerry_shared.regression.objectives import Growing, Normal
from skerry_shared.series.spikes import REACH, spikes

MOST_ROWS, MOST_RUNS = 900, 8
SLIGHT_CHANGE = 0.01  # of a column's variance: rows that differ by less can be thinned out
QUIET = 0.02  # of a column's size: the least value at which its noise is taken to stop shrinking
LOUD = 0.25  # relative noise beyond which a smooth curve is too unsure to weigh the rows by
SMOOTHED_AWAY = 2.5  # growth of the error which shows that sharp peaks were taken for noise
SPIKY_ROWS = 25  # among fewer, a wild value cannot be told from a bend
NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(3)


class Sample:
    def __init__(
        self, states: Sequence[str], known: Sequence[str], runs: Sequence[Trajectory], tolerance: float | None
    ) -> None:
        self.states, self.known, self.tolerance = states, known, tolerance or 0.0
        self.variables = (*states, *known[1:])
        whole = [run.take(slice(run.measured_rows)) for run in runs if _traces_every_state(run)]
        if not whole:
            raise InputError("no trajectory has every column at two or more times; name fewer with --columns")
        chosen = whole[:: -(-len(whole) // MOST_RUNS)]
        self.runs = [_excerpt(run, MOST_ROWS // len(chosen)) for run in chosen]
        self.scales = np.nan_to_num(sizes_of(self.runs), nan=1.0)
        self.roots = [np.ones(run.values.shape) for run in self.runs]
        self.curves = [self._curves(place) for place in range(len(states))]  # by state, and then by run
        self.noisy = noisy = all(smooth.noisy for curves in self.curves for smooth in curves)
        effort = Effort(1e-5 if noisy else 1e-8, 300, 4 if noisy else 12)
        self.shooting = Shooting(
            self.runs, self.roots, effort, max(self.tolerance, 10 * EXACT, 3 * effort.tolerance)
        )
        self.constant_nats = math.log(self.shooting.counts.mean()) / 2
        self.spans = np.concatenate([np.diff(run.times) for run in self.runs])

    def price(self, term: Term) -> float:
        """The nats to state it, with its coefficient and its constants."""
        return term.nats(len(self.variables)) + self.constant_nats * (1 + len(term.constants))

    @cached_property
    def noise(self) -> Floats:
        """The variance of each state's measurements, as a `Program` takes it. Only their ratios matter."""
        rows = []
        for place, curves in enumerate(self.curves):
            values, fitted, roots = np.hstack(
                [
                    np.array([run.values[:, place], smooth.curve(run.times), own[:, place]])[
                        :, run.seen[:, place]
                    ]
                    for run, smooth, own in zip(self.runs, curves, self.roots, strict=True)
                ]
            )
            usual = max(
                np.mean((values - fitted) ** 2) if self.noisy else 1e-3 * values.var(),
                1e-12 * self.scales[place] ** 2,
            )
            relative = usual / np.mean(roots**-2.0) * self.weighs(place)
            rows.append([max(usual - relative * np.mean(fitted**2), 1e-4 * usual), relative, usual])
        return np.array(rows)

    def weighs(self, place: int) -> bool:
        """Whether the noise of a state grows with its size."""
        return bool((self.roots[0][:, place] != 1).any())

    def _curves(self, place: int) -> list[Smooth]:
        """It also weighs the state's rows, if their noise clearly grows with their size."""
        rows = [(run.times[run.seen[:, place]], run.values[run.seen[:, place], place]) for run in self.runs]
        curves = [smoothed(times, values, np.ones(len(times))) for times, values in rows]
        values = np.concatenate([own for _, own in rows])

        def along(smooths: list[Smooth]) -> Floats:
            return np.concatenate([one.curve(times) for one, (times, _) in zip(smooths, rows, strict=True)])

        plain_error = np.std(values - along(curves))
        for _ in range(2 * any(smooth.noisy for smooth in curves) * values.any()):
            noise = likeliest_noise(
                [Normal(), Growing.starting(values)], values, along(curves), np.ones(len(values))
            )
            if not isinstance(noise, Growing) or noise.scale > LOUD:
                break
            floor = max(noise.shape, QUIET * self.scales[place])
            weights = [
                1 / np.hypot(floor, one.curve(times)) for one, (times, _) in zip(curves, rows, strict=True)
            ]
            weighted = [smoothed(*own, roots) for own, roots in zip(rows, weights, strict=True)]
            if np.std(values - along(weighted)) > SMOOTHED_AWAY * plain_error:
                break
            curves = weighted
            for run, roots, own in zip(self.runs, self.roots, weights, strict=True):
                roots[run.seen[:, place], place] = own
        return curves

    def _smooth_at(self, index: int, shares: Floats) -> dict[str, Floats]:
        """The time, inputs and smoothed states at these shares of the way from each row to the next."""
        run = self.runs[index]
        elapsed = np.diff(run.times)[:, None] * shares
        times = (run.times[:-1, None] + elapsed).ravel()
        inputs = np.einsum("rip,rsp->irs", run.pieces[:-1], elapsed[..., None] ** np.arange(PIECE))
        columns = dict(zip(self.known, [times, *inputs.reshape(len(inputs), len(times))], strict=True))
        for state, curves in zip(self.states, self.curves, strict=True):
            curve = curves[index].curve
            columns[state] = curve(times.clip(curve.t[0], curve.t[-1]))
        return columns

    @cached_property
    def columns(self) -> dict[str, Floats]:
        """Halfway between the rows of all runs."""
        return {name: column[len(NODES) // 2 :: len(NODES)].copy() for name, column in self.nodes.items()}

    @cached_property
    def nodes(self) -> dict[str, Floats]:
        """At Gauss's nodes between the rows of all runs."""
        parts = [self._smooth_at(index, (1 + NODES) / 2) for index in range(len(self.runs))]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    @cached_property
    def initial(self) -> Floats:
        """Of each run, as in a point of `shooting`."""
        return np.array(
            [own[i].curve(own[i].curve.t[0]) for i in range(len(self.runs)) for own in self.curves]
        )


def without_spikes(run: Trajectory) -> Trajectory:
    """With lone wild values as gaps. The first rows stay, since a fast transient looks the same."""
    values = run.values.copy()
    for column, seen in zip(values.T, run.seen.T, strict=True):
        if len(rows := np.flatnonzero(seen)) > SPIKY_ROWS and not run.inputs.size:
            column[rows[REACH:][spikes(column[None, rows])[0, REACH:]]] = np.nan
    return replace(run, values=values)


def _traces_every_state(run: Trajectory) -> bool:
    return all(len(np.unique(run.times[seen])) > 1 for seen in run.seen.T)


def _excerpt(run: Trajectory, most: int) -> Trajectory:
    """The first rows, after thinning out any that follow each other more closely than the states need."""
    stride, variances = 1, np.nanvar(run.values, axis=0)

    def change(lag: int) -> Floats:
        squares = np.square(run.values[lag:] - run.values[:-lag])
        return np.asarray(np.nansum(squares, axis=0) / np.isfinite(squares).sum(axis=0).clip(1))

    thinnable = run.seen.mean(axis=0).min() > 0.5 and not run.inputs.size
    while (
        thinnable
        and len(run) > stride * most
        and (change(2 * stride) - change(1) < SLIGHT_CHANGE * variances).all()
    ):
        stride *= 2
    excerpt = run.take(slice(0, stride * most, stride))
    return excerpt if _traces_every_state(excerpt) and np.isfinite(excerpt.inputs).any(axis=0).all() else run
