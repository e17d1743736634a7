"""The formula that was picked, with the Pareto front around it and the scores of the user's own formulas."""

from collections.abc import Mapping

from pydantic import Field

from skerry_shared.data.table import Table
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.export.sources import ByLabel, Sources, by_label
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import Expression
from skerry_shared.models.formula.inputs import with_constants, with_indicators
from skerry_shared.models.formula.knowledge.options import KnowledgeFindings
from skerry_shared.record import Floats, Record
from skerry_shared.regression.fields import FormulaText
from skerry_shared.regression.findings import ExpressionFindings


class FrontMember(Record):
    formula: FormulaText
    error: float
    size: int
    held_out_error: float
    score: float | None = None  # nats of description length over the pick's
    constants: dict[
        str, dict[str, float]
    ] = {}  # with groups: each label's values for the names in the formula


class ScoredStart(Record):
    """A starting formula, as it was given and with its constants fitted."""

    formula: FormulaText
    error: float
    fitted: FormulaText
    fitted_error: float


class GroupFormula(Record):
    formula: FormulaText
    parameters: dict[str, float]


class FormulaFindings(KnowledgeFindings, ExpressionFindings):
    size: int  # nodes
    held_out_error: float
    held_out_rows: int  # that neither the search nor the pick saw; if none, the error is leave-one-out
    unseen_below: float = Field(default=0.0, ge=0, le=1)  # the hashes of those rows
    held_out_by: str | None = None  # the column of labels, if whole groups were held out
    front: list[FrontMember]  # by size, each more accurate than the last
    starts: list[ScoredStart] = []
    exact: bool = True  # whether it meets the tolerance, or else the digits of every row
    chi_squared: float | None = None  # with sigmas
    classes: tuple[str, str] | None = None  # the words for 0 and 1
    indicators: dict[str, dict[str, str]] = {}  # column of words to label to the name of its input
    groups: dict[str, GroupFormula] = {}
    targets: dict[str, "FormulaFindings"] = {}  # with several; the other fields are then the first one's

    @property
    def holds(self) -> bool:
        return all(one.exact for one in (self, *self.targets.values()))

    def examples(self) -> list[str]:
        """The pick and then the rest of the front, with any named constants as the first group has them."""
        formulas = dict.fromkeys([self.formula, *(member.formula for member in self.front)])
        return [
            to_text(parse(formula).substituted(next(iter(self._constants(formula).values()), {})))
            for formula in formulas
        ]

    def predictions(self, table: Table | None = None, horizon: int | None = None) -> dict[str, Floats]:
        """With several targets, a column for each."""
        if self.targets:
            table = table or self.sample_table()
            return {name: one.predictions(table, horizon)["prediction"] for name, one in self.targets.items()}
        return {"prediction": self.values_of(parse(self.formula), self.table_to_predict(table, horizon))}

    def values_of(self, part: Expression, table: Table) -> Floats:
        """Of the formula or a part of it, on rows that `table_to_predict` gave."""
        names = set(part.names())
        table = with_indicators(
            table, {one: own for one, own in self.indicators.items() if names & {*own.values()}}
        )
        if self.group and (constants := self._constants(self.formula)):
            table = with_constants(table, self.group, constants)
        inputs = {name: table.columns[table.resolve(name)] for name in names}
        return evaluate(part, inputs, table.rows)

    def sources(self) -> Sources:
        indicators = {
            name: ByLabel(column, {other: float(other == label) for other in names})
            for column, names in self.indicators.items()
            for label, name in names.items()
        }
        return {
            **super().sources(),
            **indicators,
            **by_label(self.group or "", self._constants(self.formula)),
        }

    def _constants(self, formula: str) -> Mapping[str, Mapping[str, float]]:
        return next((member.constants for member in self.front if member.formula == formula), {})
