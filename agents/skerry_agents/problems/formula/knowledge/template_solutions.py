"""Initial solutions for a template: simple bodies for its unknowns, and those of an earlier run."""

import numpy as np

from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.genome.encoding import Factor, Term, encode, scaled_terms
from skerry_agents.problems.formula.genome.genes import COLUMN, Genomes
from skerry_agents.problems.formula.knowledge.template_analysis import analysis
from skerry_shared.expression.grammar import parse

SOLUTIONS = 32
SPREAD = 1.0  # of the logarithms of random coefficients


def template_solutions(dataset: Dataset, rng: np.random.Generator) -> Genomes:
    """Each unknown is a constant, the product of its columns, or their sum. The first are the plainest."""
    job, template = dataset.job, dataset.job.bound_template
    assert template is not None
    inputs = {
        axis.name: Factor(COLUMN, column=place) for place, axis in enumerate(dataset.axes[: dataset.inputs])
    }
    formulas = []
    for attempt in range(SOLUTIONS):
        terms = []
        for place, names in enumerate(template.unknowns.values()):
            factors = tuple(inputs[name] for name in names if name in inputs)
            forms: list[list[tuple[Factor, ...]]] = [
                [()],
                [factors],
                [(), *((factor,) for factor in factors)],
            ]
            plain = attempt < len(forms)
            for product in forms[attempt if plain else rng.integers(len(forms))]:
                size = 0.5 if plain else np.exp(SPREAD * rng.standard_normal()) * rng.choice([1, 1, -1])
                terms.append(Term(float(size), product, place))
        formulas.append(terms)
    if set(job.template_start) == set(template.heads):
        earlier = [
            term._replace(argument=place)
            for place, (name, scale) in enumerate(zip(template.heads, analysis(dataset).scales, strict=True))
            for term in scaled_terms(parse(job.template_start[name]), dataset, scale)
        ]
        formulas.append(earlier)
    return encode(formulas)
