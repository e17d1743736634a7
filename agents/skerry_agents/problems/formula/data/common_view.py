"""The job's common view: the rows and the rule by which formulas from all islands are compared."""

import math
from dataclasses import replace

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.formula.data.dataset import Dataset, Rows
from skerry_agents.problems.formula.data.precision import Precision
from skerry_agents.problems.formula.evaluation.evaluator import Evaluator, FitSettings
from skerry_agents.problems.formula.evaluation.workspace import EXACT
from skerry_shared.data.table import Table
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.record import Floats

COMMON_ROWS = 1024
DRAWN_ROWS = 1 << 18  # of a larger table, which no fit needs more of
MOST_CELLS = 1_000_000  # in one view of the data
HELD_OUT_SHARE = 0.2
FEWEST_TO_HOLD_OUT = 100  # rows; a smaller table needs them all, and leaves out one at a time instead
MOST_HELD_OUT = 4096


def nats_per_unit(rows: float, inputs: int) -> float:
    """The price of a unit of complexity: half a constant, or the choice of a column and its power."""
    choice = math.log(1 + inputs)
    return max(0.5 + 0.3 * math.log(rows) + 0.4 * choice, 1.0 + choice)


class CommonView:
    def __init__(self, job: FormulaJob, table: Table) -> None:
        self.job = job
        self.dataset = Dataset(job, table)
        rng = np.random.default_rng(job.seed)
        self.shuffled: Rows = rng.choice(table.rows, min(table.rows, DRAWN_ROWS), replace=False)
        held = min(int(HELD_OUT_SHARE * table.rows), MOST_HELD_OUT) * (table.rows >= FEWEST_TO_HOLD_OUT)
        self.held_out, self.searched = self.shuffled[:held], self.shuffled[held:]
        self.precision = Precision(self.dataset, self.shuffled)
        self._probes = self.dataset.probes(rng)
        self._data = self.dataset.lanes(self.searched[: self.affordable(COMMON_ROWS)])
        self.plan = self.plan_for(self._data.shape[1])

    def data(self) -> Floats:
        """The common rows. A robust fit writes to their weights, so it gets a copy."""
        return self._data.copy() if self.job.loss == "robust" else self._data

    def evaluator(self, stop: Flag | None = None, dataset: Dataset | None = None) -> Evaluator:
        return Evaluator(
            self.job, dataset or self.dataset, self._probes, np.zeros(1, np.uint8) if stop is None else stop
        )

    def affordable(self, rows: int) -> int:
        """So many rows, or fewer if the table is very wide."""
        return min(rows, MOST_CELLS // (len(self.dataset.axes) + 2))

    def plan_for(self, rows: float) -> FitSettings:
        """How to judge a formula by so many rows' worth of evidence."""
        price = nats_per_unit(rows, self.dataset.inputs) / rows
        plan = FitSettings(iterations=12, gain=1e-4, price=price, cross_validated=True)
        least_loss = max(EXACT, self.precision.of_exact_fit**2)
        return replace(
            plan,
            prune_threshold=min(2 * price, 0.5),
            resolution=self.precision.of_target**2,
            least_loss=least_loss,
        )
