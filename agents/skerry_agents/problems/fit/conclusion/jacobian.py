"""A fit as inference sees it: the cost and the weighted Jacobian of each group, by Fisher scoring."""

import numpy as np

from skerry_agents.problems.fit.kernels import differentiate
from skerry_agents.problems.fit.model.lowered import Model
from skerry_agents.problems.fit.model.structure import is_a
from skerry_agents.problems.fit.sample import Sample
from skerry_agents.regression.inference.linearisation import (
    Indices,
    Linearisation,
    Regression,
    Scale,
    factors_of,
    merged,
)
from skerry_agents.regression.lowering import lowered
from skerry_agents.regression.tape import Tape, data_of
from skerry_shared.data.norms import root_mean_square
from skerry_shared.expression.evaluation import evaluate, values_of
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.tree import Name
from skerry_shared.limits import MAX_NAME_LENGTH
from skerry_shared.record import Floats
from skerry_shared.regression.objective import MEstimator, Objective

JUMPS = ("step", "sign")
CELLS_AT_ONCE = 2**17  # of the Jacobian
DITHERED_ROWS, DITHER_PAIRS, DITHER_ULPS = 1024, 64, 256
ROUNDING_SHOWS = 1e-4  # as a share of the residuals


class Scoring:
    """Its points have all the parameters in the user's order, the fixed ones among them.

    `sample` may be a part of the data that stands for all of it.
    """

    def __init__(self, model: Model, sample: Sample, objective: Objective) -> None:
        self._model, self._sample, self._objective = model, sample, objective
        job, structure = model.job, model.structure
        self._formula = formula = parse(job.model)
        self.names = names = [name for name in formula.names() if name not in structure.inputs]
        self._slots = np.array([names.index(name) for name in structure.parameters])
        self._weights = model.prior_weights(sample)
        self._dithered = False
        self._calibration: tuple[Floats, float] | None = None

        # The parameters are channels of the data, so that one pass serves many points. The tape
        # differentiates by a change in each, which is zero.
        changes = [
            f"{name:<{MAX_NAME_LENGTH}}+" for name in names
        ]  # too long to be the name of anything else
        changed = formula.substituted(
            {name: Name(name) + Name(own) for name, own in zip(names, changes, strict=True)}
        )
        self._steps, self._tape = lowered(changed, [*sample.inputs, *names], changes), Tape.blank()

        scale = Scale.KNOWN if objective.known else Scale.FITTED if objective.reweighted else Scale.UNKNOWN
        self._unit = 1.0 if objective.known else model.spread * np.sqrt(model.mean_weight)
        lower, upper = np.array([job.limits(name) for name in names]).T
        offsets = np.isin(names, [*structure.linear, *structure.phases])
        rounding = model.rounding / 8 if scale == Scale.UNKNOWN else 0.0
        jumps = np.isin(
            names, [name for node in formula.walk() if is_a(node, JUMPS) for name in node.names()]
        )
        shared = np.isin(names, job.shared) & (lower < upper)
        self.regression = Regression(
            self, names, model.data.counts, lower, upper, shared, offsets, scale, rounding, jumps
        )

    def points(self, genes: Floats) -> Floats:
        points = np.tile(self.regression.lower, (len(genes), 1))
        points[:, self._slots] = genes
        return points

    def genes(self, points: Floats) -> Floats:
        return np.ascontiguousarray(points[:, self._slots])

    def calibrate(self, genes: Floats) -> None:
        """Scale an M-estimator's cost and curvature at this fit to those that Huber's sandwich implies."""
        if isinstance(objective := self._objective, MEstimator):
            rows = self._sample.target, self._model.values(genes, self._sample), self._weights
            factor = self._small_sample_factor(genes, *rows)
            information = objective.information(*rows) / factor
            dispersion = root_mean_square(objective.values(objective.slope, *rows) / information)
            self._calibration = information, dispersion * factor or 1.0

    def _small_sample_factor(self, genes: Floats, target: Floats, fitted: Floats, weights: Floats) -> float:
        """Huber's K, by which standard errors grow where the parameters are many for the rows."""
        objective, shared = self._objective, self._model.structure.shared
        if not objective.resistant:
            return 1.0
        step = 1e-4 * objective.spread(fitted, weights)
        above, below = (
            objective.values(objective.slope, target, fitted + own, weights) for own in (step, -step)
        )
        curvatures, count = (above - below) * step, shared.sum() + genes[:, ~shared].size
        return float(
            np.nan_to_num(1 + count / len(target) * np.var(curvatures) / np.mean(curvatures) ** 2, nan=1)
        )

    def dither(self, genes: Floats) -> None:
        """If rounding shows in the residuals of this fit, average it out of all later ones."""
        sample = self._sample
        if len(sample) <= DITHERED_ROWS and len(genes) == 1:
            columns = sample.inputs | dict(zip(self.names, self.points(genes).T, strict=True))
            plain, mean = (self._misses(sample.target, columns, dithered) for dithered in (False, True))
            self._dithered = root_mean_square(plain - mean) > ROUNDING_SHOWS * root_mean_square(mean) > 0

    def _misses(self, target: Floats, columns: dict[str, Floats], dithered: bool) -> Floats:
        """Each pair of nearby points rounds in its own way, and has the curve itself as its mean."""
        if not dithered:
            return target - evaluate(self._formula, columns, len(target))
        rng, nearby = np.random.default_rng(0), {}
        for name, column in columns.items():
            steps = rng.integers(-DITHER_ULPS, DITHER_ULPS, (DITHER_PAIRS, 1)) * np.spacing(np.abs(column))
            nearby[name] = np.vstack([column + steps, column - steps]) if name in self.names else column
        return np.asarray((target - values_of(self._formula, nearby)).mean(axis=0))

    def __call__(self, points: Floats, groups: Indices) -> Linearisation:
        sample, order = self._sample, len(self.names) + 1
        ends = np.cumsum(sample.counts[groups])
        costs, factors = np.zeros(len(points)), np.zeros((len(points), order, order))
        step = max(CELLS_AT_ONCE // order, 4096)
        for start in range(0, ends[-1], step):
            places = np.arange(start, min(start + step, ends[-1]))
            members = ends.searchsorted(places, "right")
            rows = places + (sample.starts[groups] + sample.counts[groups] - ends)[members]
            row_costs, jacobian, residuals = self._rows(points.T[:, members], rows)
            own, members = slice(members[0], members[-1] + 1), members - members[0]
            block = factors_of(jacobian.T, residuals, np.bincount(members))
            if start:
                block[0] = merged(factors[own.start], block[0])
            factors[own] = block
            costs[own] += np.bincount(members, row_costs)
        repeats = len(self._model.data) / len(sample)
        return Linearisation(
            np.where(np.isfinite(costs), costs * repeats, np.inf), factors * np.sqrt(repeats)
        )

    def _rows(self, parameters: Floats, rows: Indices) -> tuple[Floats, Floats, Floats]:
        """The cost, the weighted derivatives and the weighted residual of each row."""
        objective, weights = self._objective, self._weights[rows]
        columns = {name: column[rows] for name, column in self._sample.inputs.items()}
        columns |= dict(zip(self.names, parameters, strict=True))
        target = self._sample.target[rows]
        if not objective.reweighted:
            roots = np.sqrt(weights) / self._unit
            residuals = roots * self._misses(target, columns, self._dithered)
            costs = residuals * residuals
        else:
            fitted = evaluate(self._formula, columns, len(rows))
            costs = 2 * objective.values(objective.misfit, target, fitted, weights)
            moves, roots = objective.working(target, fitted, weights)
            residuals = roots * moves
            if self._calibration is not None:
                information, dispersion = self._calibration[0][rows], self._calibration[1]
                costs, residuals = costs / dispersion, residuals * roots / (information * dispersion)
                roots = information
        jacobian = np.empty(parameters.shape)
        differentiate(self._tape, self._steps, data_of(target, roots, list(columns.values())), jacobian)
        return costs, jacobian, residuals
