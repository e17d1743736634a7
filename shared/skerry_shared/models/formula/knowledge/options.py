"""The options and findings of a formula job that concern what the user knows beforehand."""

from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError, listed
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import MAX_LENGTH
from skerry_shared.expression.tree import ONE, Expression
from skerry_shared.limits import MAX_COLUMNS
from skerry_shared.models.formula.knowledge.constant_units import Quantity, UnitInference, quantities
from skerry_shared.models.formula.knowledge.operator_rules import items, read_nesting, read_prices
from skerry_shared.models.formula.knowledge.template import Template
from skerry_shared.models.formula.knowledge.units import Unit, dimension_matrix, read_unit
from skerry_shared.record import Record
from skerry_shared.regression.fields import FormulaText, Label, RegressionFields

FROM_FILE = ("auto", "file")


def _comma_separated(given: object) -> object:
    if isinstance(given, dict):
        given = [f"{name}={value}" for name, value in given.items()]
    return ",".join(map(str, given)) if isinstance(given, list | tuple) else given


Text = Annotated[str, Field(max_length=MAX_LENGTH)]
Items = Annotated[Text | None, BeforeValidator(_comma_separated)]

_read_template = lru_cache(maxsize=16)(Template.read)


class KnowledgeFindings(Record):
    unit: str | None = None  # of the target
    quantities: list[Quantity] = []  # the formula's constants that carry a unit
    functions: dict[Text, FormulaText] = {}  # the template's unknowns, by heads such as f(a, b)
    with_definitions: Text | None = None  # the formula, rounded, with its calls of the user's own functions


class PriorKnowledge(RegressionFields):
    units: Annotated[dict[Label, Label], Field(max_length=MAX_COLUMNS)] | Items = None
    template: Text | None = None
    nesting: Items = None
    prices: Items = None
    template_start: dict[Text, FormulaText] = {}  # bodies of its unknowns, set when a job is resumed
    # Set when the job is prepared.
    column_units: Annotated[dict[Label, Unit], Field(max_length=MAX_COLUMNS)] = {}
    template_columns: Annotated[tuple[Label, ...], Field(max_length=MAX_COLUMNS)] = ()

    @model_validator(mode="after")
    def _has_readable_rules(self) -> Self:
        read_nesting(self.nesting, self.define)
        read_prices(self.prices, self.define)
        return self

    @property
    def bound_template(self) -> Template | None:
        return _read_template(self.template, self.define, self.template_columns) if self.template else None

    def with_template(self, table: Table, targets: list[str]) -> tuple[Self, Table]:
        """The job with the features that its template names or works out, and the table with the latter."""
        if not self.template:
            return self, table
        template = Template.read(self.template, self.define, table.names)
        if used := [target for target in targets if target in template.columns]:
            raise InputError(f"{used[0]!r} is the target, so the template cannot use it; leave it out")
        table = table.with_days(template.columns, self.origins)
        columns = {name: table.columns[table.resolve(name)] for name in template.columns}
        derived = {name: one for name, one in template.arguments.items() if name not in columns}
        if taken := [name for name in derived if name in table.names and not self.template_columns]:
            raise InputError(f"the template's {taken[0]} is also the name of a column; put that in quotes")
        table = table.with_columns(
            {name: evaluate(one, columns, table.rows) for name, one in derived.items()}
        )
        if constants := [name for name, arguments in template.unknowns.items() if not arguments]:
            table = table.with_note(f"Not columns, so constants of the template: {listed(constants)}.")
        bound = {"template_columns": tuple(columns), "features": [*columns, *derived], "labels": []}
        return self.model_copy(update=bound), table

    def with_units(self, table: Table, targets: list[str], features: list[str]) -> tuple[Self, Table]:
        """The job with the units of its columns, and the table with what the user should know of them."""
        if not self.units or self.column_units:  # they are read once, so that no worker needs Pint
            return self, table
        table, units = self._read_units(table, [*targets, *features])
        derived = self.bound_template.arguments if self.bound_template else {}
        if plain := [
            name
            for name in (*targets, *features)
            if name not in units and not derived.get(name, ONE).operands
        ]:
            table = table.with_note(f"With no unit given, so taken as plain numbers: {listed(plain)}.")
        units |= {name: UnitInference(units).agreed([one]) for name, one in derived.items() if one.operands}
        for target in targets:
            matrix = dimension_matrix([units.get(name, Unit()) for name in (*features, target)])
            if matrix.size and np.linalg.matrix_rank(matrix) > np.linalg.matrix_rank(matrix[:, :-1]):
                table = table.with_note(
                    f"The units of the columns cannot give that of {target} ({units[target]}), so a constant "
                    "must carry units. If none should, check the units, or add the column that is missing."
                )
        return self.model_copy(update={"column_units": units}), table

    def with_quantities(
        self, found: KnowledgeFindings, formula: Expression, target: str
    ) -> KnowledgeFindings:
        if not self.column_units:
            return found
        unit = self.column_units.get(target, Unit())
        return found.model_copy(
            update={"unit": str(unit), "quantities": quantities(formula, self.column_units, unit)}
        )

    def _read_units(self, table: Table, used: list[str]) -> tuple[Table, dict[str, Unit]]:
        stated = self.units if isinstance(self.units, dict) else {}
        from_file = False
        for item in items(self.units if isinstance(self.units, str) else None):
            name, equals, unit = item.rpartition("=")
            if not equals and item.lower() not in FROM_FILE:
                raise InputError(f"{item[:50]!r} names no column and unit; write m=kg,v=km/h, or auto")
            stated, from_file = stated | ({name.strip(): unit} if equals else {}), from_file or not equals
        units = {}
        for name, text in stated.items():
            name = table.find(name)
            try:
                units[name] = read_unit(text)
            except InputError as error:
                raise InputError(f"for column {name!r}, {error}") from None
        for name in used if from_file else ():
            if name in table.units and name not in units:
                try:
                    units[name] = read_unit(table.units[name])
                except InputError as error:
                    table = table.with_note(f"For column {name!r}, {error}.")
        if not (units := {name: unit for name, unit in units.items() if name in used}):
            raise InputError(f"no column that is used has a unit; give them, as in {used[0]}=km/h")
        return table, units
