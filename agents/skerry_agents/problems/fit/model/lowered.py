"""A job's model, analysed and lowered to the tape once, for every island and group to share."""

import numpy as np

from skerry_agents.problems.fit.model.scale_priors import priors_of
from skerry_agents.problems.fit.model.structure import Structure, is_a
from skerry_agents.problems.fit.sample import Sample
from skerry_agents.regression.lowering import lowered
from skerry_shared.data.norms import deviation, root_mean_square
from skerry_shared.data.table import Table
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.operators import WAVES
from skerry_shared.expression.rewriting.simplification import fold_signs
from skerry_shared.expression.tree import Expression
from skerry_shared.models.fit.job import FitJob
from skerry_shared.record import Floats

ROUNDING = 8 * np.finfo(float).eps


class Model:
    def __init__(self, job: FitJob, table: Table) -> None:
        self.job = job
        self.structure = structure = Structure(job, table.columns)
        self.priors = {name: priors_of(structure, name) for name in structure.nonlinear}
        self.has_waves = any(is_a(node, WAVES) for node in structure.formula.walk())
        self.steps = lowered(
            structure.formula, structure.inputs, structure.parameters, np.ones(len(structure.guess))
        )

        weights = np.ones(table.rows) if job.weights is None else table.columns[job.weights]
        weights = weights if job.sigma is None else table.columns[job.sigma] ** -2.0
        self.mean_weight = float(weights.mean())
        inputs = {name: table.columns[name] for name in structure.inputs}
        groups = None if job.group is None else table.category(job.group).codes
        self.data = data = Sample(
            inputs, table.columns[job.target], weights / weights.sum(), np.arange(table.rows)
        ).in_order(groups)

        size, spread = root_mean_square(data.target, data.weights), deviation(data.target, data.weights)
        self.spread = spread if spread > ROUNDING * size else size or 1.0  # the unit of every error
        self.rounding = float(ROUNDING * size / self.spread)

    def named(self, genes: Floats) -> dict[str, float]:
        return dict(zip(self.structure.parameters, genes.tolist(), strict=True))

    def formula(self, genes: Floats) -> Expression:
        return fold_signs(self.structure.formula.substituted(self.named(genes)))

    def values(self, genes: Floats, sample: Sample) -> Floats:
        """The curve on `sample`, for one row of genes, or for one for each of its groups."""
        each = genes.reshape(-1) if genes.size == genes.shape[-1] else genes[sample.groups].T
        point = dict(zip(self.structure.parameters, each, strict=True))
        return evaluate(self.structure.formula, point | sample.inputs, len(sample))

    def residuals(self, genes: Floats, sample: Sample) -> Floats:
        """In units of the spread."""
        with np.errstate(all="ignore"):
            return (sample.target - self.values(genes, sample)) / self.spread

    def prior_weights(self, sample: Sample) -> Floats:
        """The weights of `sample` on the user's scale, which an objective may depend on."""
        return sample.weights * (len(sample) * self.mean_weight)
