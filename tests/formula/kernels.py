"""A small table with an evaluator on it, for tests of the kernels."""

import numpy as np

from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.evaluation.evaluator import Evaluator, genomes_of
from skerry_agents.problems.formula.evaluation.fitting import FitSettings
from skerry_agents.problems.formula.genome.decoding import printable
from skerry_agents.problems.formula.genome.encoding import encode, terms_of
from skerry_shared.data.table import Table
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse, parse_list
from skerry_shared.models.formula.job import FormulaJob

ROWS = 300  # more than one block
AS_IT_IS = FitSettings(iterations=50, gain=1e-9, price=0.0, cross_validated=True)
SIMPLIFIED = FitSettings(iterations=50, gain=1e-9, price=0.0, prune_threshold=0.02)


class Case:
    """A law in a, b and the signed s, with a job's options."""

    def __init__(self, law, noise=0.0, rows=ROWS, **options):
        rng = np.random.default_rng(0)
        columns = {
            "a": rng.uniform(1, 3, rows),
            "b": rng.uniform(10, 50, rows),
            "s": rng.uniform(-2, 2, rows),
        }
        columns["y"] = evaluate(
            parse(law, options.get("define")), columns, rows
        ) + noise * rng.standard_normal(rows)
        self.job = FormulaJob(target="y", seed=0, **options).prepared(Table(columns))
        self.dataset = Dataset(self.job, self.job.data, None, self.job.features, [])
        self.rows = np.arange(rows)
        self.data = self.dataset.channels(self.rows)
        self.evaluator = Evaluator(self.job, self.dataset, self.dataset.probes(rng), np.zeros(1, np.uint8))

    def encoded(self, formulas):
        return encode(terms_of(formula, self.dataset) for formula in parse_list(formulas, self.job.define))

    def scored(self, formulas, settings=AS_IT_IS):
        return self.evaluator.fit(self.encoded(formulas), self.data, settings)

    def traits(self, formulas, settings=AS_IT_IS):
        return self.scored(formulas, settings).population.traits

    def fitted(self, formulas, settings=AS_IT_IS):
        return genomes_of(self.scored(formulas, settings).population)

    def printed(self, genome):
        return printable(genome, self.dataset, {}, self.job)

    def error(self, genome):
        return self.dataset.error(self.printed(genome)) / self.dataset.deviation
