"""Generated tables and seeded searches, for the tests of whole jobs."""

import numpy as np

from skerry.client import run
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.rewriting.simplification import canonical
from skerry_shared.models.formula.job import FormulaJob


def table(law, rows=200, noise=0.0, seed=0, **ranges):
    rng = np.random.default_rng(seed)
    columns = {name: rng.uniform(*ends, rows) for name, ends in ranges.items()}
    truth = evaluate(parse(law), columns, rows)
    return {**columns, "y": truth + noise * rng.standard_normal(rows)}


def search(data, generations=20, **options):
    result = run(
        FormulaJob(data=data, generations=generations, **{"target": "y", "seed": 0} | options), workers=1
    )
    assert result.findings, result.failure
    return result


def values(formula, data):
    return evaluate(parse(formula), data, len(data["y"]))


def names(result):
    return set(parse(result.formula).names())


def is_law(result, law):
    return canonical(parse(result.formula)) == canonical(parse(law))
