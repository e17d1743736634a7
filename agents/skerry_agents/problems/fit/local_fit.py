"""Local fits by variable projection, from many starts and on any group. Each thread needs its own fitter."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.fit.kernels import HELD, fit_each
from skerry_agents.problems.fit.model.lowered import Model
from skerry_agents.problems.fit.sample import Sample
from skerry_agents.regression.solvers.likelihood import install, observe
from skerry_agents.regression.tape import METHODS, Tape, data_of
from skerry_shared.data.category import Rows
from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective

SAME_COST = 1e-7
NEVER: Flag = np.zeros(1, np.uint8)  # the stop flag of work that cannot be left out


class Effort(NamedTuple):
    iterations: int
    gain: float  # the share of the loss that an iteration must take off


NONE = Effort(0, 1.0)  # only the linear parameters are solved for
ROUGH = Effort(12, 1e-3)
FINE = Effort(100, 1e-9)
UTMOST = Effort(500, 1e-15)


class LocalFitter:
    def __init__(
        self, model: Model, sample: Sample, objective: Objective, stop: Flag, *, pilot: bool = False
    ) -> None:
        """With `pilot`, it fits the least-squares problem that approximates the objective."""
        self.model, self.sample, self._stop = model, sample, stop
        structure, weights = model.structure, model.prior_weights(sample)
        target, roots = objective.pilot(sample.target, weights)
        roots = roots / np.sqrt(np.add.reduceat(roots * roots, sample.starts))[sample.groups]
        data = data_of(target, roots / model.spread, list(sample.inputs.values()))
        self._tape = tape = Tape.blank()
        if objective.reweighted and not pilot:
            observe(data, sample.target, weights)
            install(tape, objective, sample.target, weights, 1.0)
        tape.method, tape.floor = METHODS[model.job.optimizer], (model.rounding / 16) ** 2
        self._matrices = np.concatenate([own.ravel() for own in np.hsplit(data, sample.starts[1:])])
        ends = len(data) * (sample.starts + sample.counts)
        self._places = np.column_stack([len(data) * sample.starts, ends, sample.counts])
        # Linear parameters count in a power of two near the spread.
        units = np.where(structure.mask(structure.linear), 2.0 ** np.floor(np.log2(model.spread)), 1.0)
        self._limits = np.array([structure.lower, structure.upper, 0 * units, units, units, units])

    def improve(
        self, genes: Floats, effort: Effort, groups: Rows | None = None, held: NDArray[np.bool_] | None = None
    ) -> Floats:
        """Fit each row of `genes` to its group, in place. Return their costs: the logs of their errors.

        Of the parameters that are `held`, those that are linear and unbounded are solved for all the same.
        """
        model, losses = self.model, np.full(len(genes), np.inf)
        every, unbounded = len(model.structure.linear), model.structure.unbounded_linear
        self._limits[HELD] = False if held is None else held
        self._limits[HELD, :unbounded] = False
        self._tape.bounded = bool(model.job.bounds) or held is not None
        linear = unbounded if self._limits[HELD, :every].any() else every, unbounded
        places = self._places[np.zeros(len(genes), np.intp) if groups is None else groups]
        fit_each(
            self._tape,
            model.steps,
            linear,
            self._limits,
            self._matrices,
            places,
            genes,
            losses,
            *effort,
            self._stop,
        )
        losses[~np.isfinite(genes).all(axis=1)] = np.inf
        return np.asarray(np.log(losses + model.rounding**2 + 1e-300) / 2)

    def best_of(
        self, starts: Floats, keep: int, held: NDArray[np.bool_] | None = None
    ) -> tuple[Floats, Floats]:
        """The best fit of each group, and its cost. `starts` is by group, start and parameter.

        The first start of a group goes on with the `keep` most promising, and it wins a tie.
        """
        groups = np.arange(len(starts))[:, None]

        def improved(genes: Floats, effort: Effort) -> tuple[Floats, Floats]:
            flat = np.array(genes, order="C").reshape(-1, genes.shape[2])
            costs = self.improve(flat, effort, np.repeat(groups, genes.shape[1]), held)
            return flat.reshape(genes.shape), costs.reshape(genes.shape[:2])

        if starts.shape[1] > keep + 1:
            starts, costs = improved(starts, NONE)
            costs[:, 0] = -np.inf
            starts = starts[groups, costs.argsort(axis=1)[:, : keep + 1]]
        starts, costs = improved(starts, ROUGH)
        starts, costs = improved(starts[groups, costs.argmin(axis=1)[:, None] * [0, 1]], FINE)
        best = (costs[:, 1] < costs[:, 0] - self.tie(costs[:, 1])).astype(np.intp)
        return starts[groups[:, 0], best], costs[groups[:, 0], best]

    def tie(self, costs: Floats) -> Floats:
        """The difference within which another cost is as good as each of these."""
        return np.asarray(SAME_COST + 4 * self.model.rounding * np.exp(-costs))
