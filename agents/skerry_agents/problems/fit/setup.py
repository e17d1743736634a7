"""All that is worked out once for a job, and that its islands share."""

import numpy as np

from skerry_agents.problems.fit.aliases import Aliases
from skerry_agents.problems.fit.anatomy import Anatomy
from skerry_agents.problems.fit.anchors import anchors_of
from skerry_agents.problems.fit.lowering import steps_of
from skerry_agents.problems.fit.sample import Sample
from skerry_shared.data.table import Table
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.simplification import fold_signs
from skerry_shared.expression.tree import Expression
from skerry_shared.models.fit.job import FitJob
from skerry_shared.record import Floats

COMMON_ROWS = 8192
SURVEY_ROWS = 16384
ROUNDING = 8 * np.finfo(float).eps


class Setup:
    def __init__(self, job: FitJob, table: Table) -> None:
        self.job = job
        self.anatomy = anatomy = Anatomy(job, table.columns)
        self.anchors = {name: anchors_of(anatomy, name) for name in anatomy.nonlinear}
        self.robust = job.loss == "robust"

        weights = np.ones(table.rows) if job.weights is None else table.columns[job.weights]
        self.total_weight = float(weights.sum())
        inputs = {name: table.columns[name] for name in anatomy.inputs}
        self.whole = whole = Sample(inputs, table.columns[job.target], weights / self.total_weight).in_order()
        rng = self.stream("samples")
        self.common = whole.thinned(COMMON_ROWS, rng, evenly=self.robust)
        # Only many rows show a wave that is fast for the length of a large table.
        self.survey = whole.thinned(SURVEY_ROWS, rng, evenly=True) if anatomy.waves else self.common
        self.tamed = self.common  # for least squares, which finds its way faster than the robust loss does
        if self.robust:
            self.tamed, self.survey = self.common.despiked(), self.survey.despiked()
        self.aliases = Aliases(job, anatomy, whole)

        largest = float(np.abs(whole.target).max()) or 1.0
        shares = whole.target / largest
        spread = whole.rms(shares - whole.weights @ shares)
        self.spread = largest * (spread if spread > ROUNDING else 1)  # the unit of every error
        self.rounding = float(ROUNDING * whole.rms(whole.target / self.spread))
        # The kernels square derivatives, so they count linear parameters in a power of two near the spread.
        self.units = np.where(anatomy.mask(anatomy.linear), 2.0 ** np.floor(np.log2(self.spread)), 1.0)
        self.steps = steps_of(anatomy, self.units)
        steps = np.diff(self.common.target / self.spread, prepend=self.common.target[0] / self.spread)
        # The share of the variance that looks like noise. To a robust fit, outliers are not noise.
        self.roughness = (np.median(steps**2) if self.robust else self.common.rms(steps) ** 2) / 2

    def stream(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.job.seed or 0, *purpose.encode()])

    def named(self, genes: Floats) -> dict[str, float]:
        return dict(zip(self.anatomy.parameters, genes.tolist(), strict=True))

    def formula(self, genes: Floats) -> Expression:
        return fold_signs(self.anatomy.formula.substituted(self.named(genes)))

    def misses(self, genes: Floats, sample: Sample) -> Floats:
        """The residuals, in units of the spread."""
        fitted = evaluate(self.anatomy.formula, {**self.named(genes), **sample.inputs}, len(sample))
        with np.errstate(all="ignore"):
            return (sample.target - fitted) / self.spread
