"""Change of variables: an island's data in the variables of a reduction, and the way back to the columns."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.formula.data.dataset import Axis, Dataset
from skerry_agents.problems.formula.genome.decoding import Decoder
from skerry_agents.problems.formula.genome.encoding import encode, scaled_terms
from skerry_agents.problems.formula.genome.genes import COLUMN, GROUP, TERM
from skerry_agents.problems.formula.genome.search_space import Column
from skerry_agents.problems.formula.islands.semantic_backpropagation import (
    Context,
    Genes,
    end_of_subtree,
    gene,
    genes_of,
)
from skerry_agents.problems.formula.variables.dimensionless_groups import dimensionless_groups
from skerry_agents.problems.formula.variables.reduction import Reduction
from skerry_agents.problems.formula.variables.symmetry import reductions
from skerry_agents.regression.tape import FIRST_INPUT, GIVEN_TARGET, GIVEN_WEIGHT, TARGET, WEIGHT
from skerry_shared.data.category import Rows
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import ONE, Expression, Name
from skerry_shared.record import Floats

SURVEY_ROWS = 1024  # enough to tell a variable's size and sign
IN_GROUPS = 0.75  # the share of epochs in dimensionless groups, when there are units
FIRST_SYMMETRIC_EPOCH = 1  # most laws are found before then, in less time than a surrogate takes
IN_SYMMETRIC_VARIABLES = 0.3  # the share of epochs, on an island that is not eager for them
IN_SUBEXPRESSIONS = 0.25
MOST_SUBEXPRESSIONS = 3


class _Variable(NamedTuple):
    axis: Axis
    traits: tuple[int, float, float]
    definition: Genes  # a sum in the scaled columns, which gives its own scaled value


class Substituted(NamedTuple):
    dataset: Dataset  # only its axes and their traits are those of the new variables
    data: list[Floats]
    context: Context


class Substitutions:
    """The changes of variables that a job's training rows offer."""

    def __init__(self, dataset: Dataset, training: Rows) -> None:
        self._dataset = dataset
        self._survey = dataset.by_group(training)[0][:SURVEY_ROWS]
        self._names = [axis.name for axis in dataset.axes[: dataset.inputs]]
        self._variable = lru_cache(maxsize=256)(self._new_variable)

    def drawn(
        self, epoch: int, elite: Genes | None, rng: np.random.Generator, eager: bool = False
    ) -> Reduction | None:
        """Parts of the `elite`, dimensionless groups, the variables that a symmetry leaves, or none."""
        if self._dataset.job.template:
            return None
        if elite is not None:
            return self._subexpressions(elite, rng) if rng.random() < IN_SUBEXPRESSIONS else None
        if self._dataset.job.column_units and (not epoch or rng.random() < IN_GROUPS):
            groups = dimensionless_groups(self._dataset, rng)
            if groups and (groups.variables or not epoch):
                return groups
        if (
            epoch >= FIRST_SYMMETRIC_EPOCH
            and (eager or rng.random() < IN_SYMMETRIC_VARIABLES)
            and self._symmetric
        ):
            # The last are the shortest, but the first are the surest.
            return self._symmetric[int(rng.integers(len(self._symmetric), size=2).max())]
        return None

    def _subexpressions(self, elite: Genes, rng: np.random.Generator) -> Reduction | None:
        """Some functions and brackets of a good formula, in place of the columns that only they use."""
        factors = np.flatnonzero(elite["kind"] > COLUMN)
        chosen = rng.permutation(factors)[: rng.integers(1, MOST_SUBEXPRESSIONS + 1)]
        outside, variables = np.ones(len(elite), bool), []
        for start in chosen.tolist():
            end = end_of_subtree(elite, start)
            outside[start:end], part = False, np.append(gene(TERM, 0), elite[start:end])
            part["depth"][1:] -= part["depth"][1] - 1
            part["value"][1] = 1.0
            variables.append(Decoder(Context().filled([part])[0], self._dataset).formula({}))
        uses = elite["kind"] == COLUMN
        replaced = np.setdiff1d(elite["column"][uses], elite["column"][uses & outside]).tolist()
        kept = [Name(name) for column, name in enumerate(self._names) if column not in replaced]
        return Reduction((*kept, *variables)) if variables else None

    def applied(
        self, reduction: Reduction, rows: Sequence[Rows], data: Sequence[Floats], may_divide: bool
    ) -> Substituted:
        """To blocks of rows with their data. Raises ArithmeticError where a variable is undefined.

        If the target must stay as it is, the factor becomes one more variable.
        """
        if not may_divide and reduction.factor != ONE:
            reduction = Reduction((*reduction.variables, reduction.factor))
        variables = list(map(self._variable, reduction.variables))
        dataset = copy(self._dataset)
        dataset.axes, dataset.inputs = [variable.axis for variable in variables], len(variables)
        dataset.columns = np.array([variable.traits for variable in variables], Column.dtype)
        context = Context(definitions=tuple(variable.definition for variable in variables))
        blocks = []
        for own, old in zip(rows, data, strict=True):
            blocks.append(dataset.laid_out([self._values(one, own) for one in reduction.variables], len(own)))
            blocks[-1][:FIRST_INPUT] = old[:FIRST_INPUT]
        if reduction.factor != ONE:
            scale = self._variable(reduction.factor).axis.scale
            term = genes_of(encode([scaled_terms(ONE * reduction.factor, self._dataset, scale)])[0])
            context = Context(np.append(term, gene(GROUP, 1)), depth=2, definitions=context.definitions)
            for own, block in zip(rows, blocks, strict=True):
                factor = self._values(reduction.factor, own) / scale
                block[[TARGET, GIVEN_TARGET]] /= factor
                block[[WEIGHT, GIVEN_WEIGHT]] *= np.abs(factor)
        if not all(np.isfinite(block).all() for block in blocks):
            raise ArithmeticError("a variable is beyond floats")
        return Substituted(dataset, blocks, context)

    @cached_property
    def _symmetric(self) -> list[Reduction]:
        columns = {name: self._dataset.table[name][self._survey] for name in self._names}
        return reductions(columns, self._dataset.target[self._survey])

    def _values(self, expression: Expression, rows: Rows) -> Floats:
        if not np.isfinite(values := self._dataset.values(expression, rows)).all():
            raise ArithmeticError("a variable is undefined on some row")
        return values

    def _new_variable(self, expression: Expression) -> _Variable:
        values = self._values(expression, self._survey)
        axis = Axis.of(expression.name if isinstance(expression, Name) else to_text(expression), values)
        terms = scaled_terms(
            expression - axis.origin if axis.origin else expression, self._dataset, axis.scale
        )
        if not len(definition := genes_of(encode([terms])[0])):
            raise ArithmeticError("a variable is too long for a genome")
        return _Variable(axis, axis.traits(values), definition)
