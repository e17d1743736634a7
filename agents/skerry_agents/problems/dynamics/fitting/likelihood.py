"""A system and all its trajectories as a `Regression`, under any loss, by Fisher scoring."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.dynamics.fitting.shooting import EXACT
from skerry_agents.problems.dynamics.integration.integrator import FINE, Effort, simulate
from skerry_agents.problems.dynamics.integration.program import Program, program_of, without_sensitivities
from skerry_agents.regression.inference.linearisation import (
    Indices,
    Linearisation,
    Mask,
    Regression,
    Scale,
    factors_of,
)
from skerry_agents.regression.inference.shared_parameters import fit_jointly
from skerry_shared.data.norms import root_mean_square
from skerry_shared.models.dynamics.system import System
from skerry_shared.models.dynamics.trajectory import Trajectory
from skerry_shared.record import Floats
from skerry_shared.regression.objective import MEstimator, Objective
from skerry_shared.regression.objectives import Normal

RESOLVED = 1e-8  # of the largest singular value: the integration cannot tell a smaller one from zero
GAIN = 1e-10


@dataclass(frozen=True)
class Likelihood:
    """Its points have a row for each run."""

    system: System
    known: Sequence[str]
    runs: Sequence[Trajectory]
    scales: Floats  # of the states
    lower: Floats
    upper: Floats
    shared: Mask
    noise: dict[int, Objective]  # by channel
    gain: float = 0.0
    variances: Floats | None = None  # of the measurements, for the filter
    effort: Effort = FINE
    sandwich: dict[int, tuple[float, float]] | None = None  # an M-estimator's precision and dispersion

    @cached_property
    def names(self) -> list[str]:
        return self.system.parameters(self.known)

    @cached_property
    def program(self) -> Program:
        return program_of(self.system, self.known, self.names, self.variances)

    @property
    def regression(self) -> Regression:
        known = all(noise.known for noise in self.noise.values())
        rows = np.array([run.seen.sum() for run in self.runs])
        offsets = np.array([name.endswith("(0)") for name in self.names])
        shared = self.shared & (len(self.runs) > 1)
        scale = Scale.KNOWN if known else Scale.FITTED
        return Regression(self, self.names, rows, self.lower, self.upper, shared, offsets, scale)

    def path(self, point: Floats, run: Trajectory, gain: float = 0.0) -> Floats:
        return simulate(self.program, point, run, self.scales, self.effort, gain)

    def values(self, point: Floats, run: Trajectory, gain: float = 0.0) -> Floats:
        """The path alone, which costs far less."""
        return simulate(without_sensitivities(self.program), point, run, self.scales, self.effort, gain)[
            ..., 0
        ]

    def rows(self, points: Floats, gain: float) -> dict[int, tuple[Floats, Floats, Floats]]:
        """For each measured channel, its values, the fitted ones and their weights, over all runs."""
        paths = [self.values(point, run, gain) for point, run in zip(points, self.runs, strict=True)]
        values, fitted = np.concatenate([run.values for run in self.runs]), np.concatenate(paths)
        weights, seen = np.concatenate([run.weights for run in self.runs]), np.isfinite(values)
        return {c: (values[seen[:, c], c], fitted[seen[:, c], c], weights[seen[:, c]]) for c in self.noise}

    def with_noise(self, points: Floats, pooled: bool = False) -> Self:
        """With the likeliest noise about these trajectories: one for all columns, or one for each."""
        rows = self.rows(points, self.gain)
        if pooled:
            rows = dict.fromkeys(rows, tuple(map(np.concatenate, zip(*rows.values(), strict=True))))  # type: ignore[arg-type]
        return replace(self, noise={c: _fitted(self.noise[c], *own) for c, own in rows.items()})

    def optimum(
        self, points: Floats, stop: Flag, pooled: bool = False, rounds: int = 3
    ) -> tuple[Self, Floats]:
        """Fit the noise and the parameters in turn."""
        likelihood = self.with_noise(points, pooled)
        for turn in range(rounds):
            if turn and stop[0]:
                break
            points = fit_jointly(likelihood.regression, points, stop, GAIN).points
            before, likelihood = likelihood, likelihood.with_noise(points, pooled)
            if all(
                math.isclose(before.noise[c].scale, own.scale, rel_tol=1e-3)
                for c, own in likelihood.noise.items()
            ):
                break
        return likelihood, points

    def nats(self, points: Floats) -> float:
        """The negative log-likelihood."""
        return float(sum(self.noise[c].costs(*own).sum() for c, own in self.rows(points, self.gain).items()))

    def calibrated(self, points: Floats) -> Self:
        """With the cost and curvature of an M-estimator scaled to those that Huber's sandwich implies."""
        sandwich = {}
        for channel, rows in self.rows(points, self.gain).items():
            if isinstance(noise := self.noise[channel], MEstimator):
                information = noise.information(*rows)
                dispersion = root_mean_square(noise.values(noise.slope, *rows) / information)
                sandwich[channel] = float(information[0] / np.sqrt(rows[2][0])), dispersion or 1.0
        return replace(self, sandwich=sandwich)

    @np.errstate(all="ignore")
    def __call__(self, points: Floats, groups: Indices) -> Linearisation:
        costs, blocks = np.zeros(len(points)), []
        for place, (point, group) in enumerate(zip(points, groups, strict=True)):
            run = self.runs[group]
            path = self.path(point, run, self.gain)
            for channel in self.noise:
                seen = run.seen[:, channel]
                own = path[seen, channel]
                cost, roots, residuals = self._scored(
                    channel, run.values[seen, channel], own[:, 0], run.weights[seen]
                )
                costs[place] += cost
                blocks.append(np.column_stack([own[:, 1:] * roots[:, None], residuals]))
        matrix = np.concatenate(blocks)
        factors = factors_of(
            matrix[:, :-1], matrix[:, -1], np.array([self.runs[g].seen.sum() for g in groups])
        )
        return Linearisation(np.where(np.isfinite(costs), costs, np.inf), _resolved(factors))

    def _scored(
        self, channel: int, values: Floats, fitted: Floats, weights: Floats
    ) -> tuple[float, Floats, Floats]:
        """The cost, each row's root weight, and the weighted residuals."""
        noise = self.noise[channel]
        if not noise.reweighted:
            roots = np.sqrt(weights) / noise.scale
            residuals = roots * (values - fitted)
            return float(residuals @ residuals), roots, residuals
        cost = 2 * float(noise.values(noise.misfit, values, fitted, weights).sum())
        moves, roots = noise.working(values, fitted, weights)
        if not self.sandwich or channel not in self.sandwich:
            return cost, roots, roots * moves
        precision, dispersion = self.sandwich[channel]
        information = precision * np.sqrt(weights)
        return cost / dispersion, information, roots**2 * moves / (information * dispersion)


def _fitted(noise: Objective, values: Floats, fitted: Floats, weights: Floats) -> Objective:
    if not np.isfinite(fitted).all():
        return noise
    noise = noise.fitted(values, fitted, weights)
    if isinstance(noise, Normal) and not noise.known:
        least = 1e-2 * EXACT * root_mean_square(values * np.sqrt(weights))
        return Normal(scale=max(noise.scale, least, 1e-150))
    return noise


def _resolved(factors: Floats) -> Floats:
    """Without the directions that only the error of the integration tells apart."""
    jacobians = np.nan_to_num(factors[:, :-1, :-1], posinf=0, neginf=0)
    lengths = np.hypot.reduce(jacobians, axis=1)[:, None]
    left, singular, right = np.linalg.svd(jacobians / np.where(lengths > 0, lengths, 1))
    faint = singular < RESOLVED * singular[:, :1]
    some = faint.any(axis=1)
    factors[some, :-1, :-1] = ((left * np.where(faint, 0, singular)[:, None]) @ right * lengths)[some]
    return factors
