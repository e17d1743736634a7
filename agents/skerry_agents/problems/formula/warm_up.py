"""A way to compile the kernels of breeding without waiting for that of fitting, which a job calls first."""

import numpy as np

from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.genome.genes import Genome
from skerry_shared.data.table import Table
from skerry_shared.models.formula.job import FormulaJob


def compile_breeding() -> None:
    job = FormulaJob(target="y").prepared(Table({"x": np.arange(8.0), "y": np.arange(8.0)}))
    evaluator, nobody, data = (
        CommonView(job, job.data).evaluator(),
        np.zeros(0, Genome.dtype),
        np.zeros((3, 8)),
    )
    evaluator.children(nobody, nobody, data, 1.0, 1, np.random.default_rng(0))
    evaluator.predictions(nobody, data)
