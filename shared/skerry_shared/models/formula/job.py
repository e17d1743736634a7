"""Find a formula for a column of a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Self, cast

import numpy as np
from pydantic import BeforeValidator, Field

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError, listed
from skerry_shared.evolution.island_settings import Role
from skerry_shared.expression.grammar import MAX_LENGTH, parse_list
from skerry_shared.expression.operators import OPERATORS, operator_named
from skerry_shared.expression.printing import SHORT, to_text
from skerry_shared.expression.tree import Expression, Name
from skerry_shared.limits import MAX_COLUMNS
from skerry_shared.models.formula.findings import FormulaFindings
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import Job
from skerry_shared.regression.fields import Label, Loss, Optimizer
from skerry_shared.regression.weights import rows_that_weigh

MAX_STARTS = 100
CLOSING_SECONDS = 0.1
CLOSING_SECONDS_PER_ROW = ((4096, 6e-5), (2**40, 4e-7))  # the rows that are judged on, and all rows
ALWAYS_ALLOWED = frozenset({"neg"})

# Scouts start afresh every few generations, each time on other rows. Settlers build on what they find.
# Menders, the last two, are scouts that keep most of a patron from the bank and seek one part of it afresh.
_SCOUT: Role = {
    "rows": [64, 96],
    "largest": [22, 28],
    "capacity": [300],
    "founders": [128],
    "brood": [256],
    "tournament": [4, 3, 6],
    "parsimony": [0.12, 0.06, 0.2],
    "patience": [4, 8],
    "progress": [0.1],
    "stride": [2],
    "emigrants": [6],
}
_SETTLER: Role = {**_SCOUT, "founders": [32], "patience": [16, 32], "recruits": [16], "immigrants": [2]}
ROLES: Sequence[Role] = (
    {**_SCOUT, "patience": [8, 16], "progress": [0.05], "stride": [3]},
    {**_SCOUT, "palette": [0, 2, 4, 6], "stride": [5], "rows": [48, 64]},
    {**_SCOUT, "palette": [3, 5, 7, 1], "transforms": [True], "largest": [26, 20]},
    {**_SETTLER, "rows": [128], "largest": [32], "brood": [112], "parsimony": [0.08], "progress": [0.03]},
    {**_SETTLER, "rows": [1024], "largest": [56], "brood": [64], "parsimony": [0.03], "progress": [0.002]}
    | {"heirs": [8], "stride": [1]},
    {**_SCOUT, "patrons": [3], "stride": [6]},
    {**_SCOUT, "patrons": [4], "stride": [12], "palette": [0, 3], "largest": [18, 24]}
    | {"founders": [64], "brood": [128]},
)


def _words(given: object) -> object:
    return given.replace(",", " ").split() if isinstance(given, str) else given


def _joined(given: object) -> object:
    return "; ".join(map(str, given)) if isinstance(given, list | tuple) else given


class FormulaJob(Job):
    kind: ClassVar[str] = "formula"

    target: Label
    features: Annotated[list[Label], Field(max_length=MAX_COLUMNS)] | None = None  # all other columns
    start: Annotated[Annotated[str, Field(max_length=MAX_LENGTH)] | None, BeforeValidator(_joined)] = None
    operators: Annotated[Annotated[list[Label], Field(max_length=64)] | None, BeforeValidator(_words)] = None
    max_size: int | None = Field(default=None, ge=1, le=10_000)  # nodes
    optimizer: Optimizer = "levenberg-marquardt"
    loss: Loss = "squared"
    weights: Label | None = None  # a column that multiplies each row's squared error
    resumed: bool = False  # the first start is an earlier answer, and the new one may not fit worse
    rows: int = Field(default=0, ge=0, le=2**40)  # set by `prepared`

    @property
    def closing_share(self) -> float:
        needed = CLOSING_SECONDS + sum(min(self.rows, most) * each for most, each in CLOSING_SECONDS_PER_ROW)
        return min(needed / self.seconds, 0.5)

    @property
    def allowed(self) -> frozenset[str]:
        """The operators that a formula may use."""
        if self.operators is None:
            return frozenset(OPERATORS)
        return frozenset(operator_named(name).name for name in self.operators) | ALWAYS_ALLOWED

    @property
    def starts(self) -> tuple[Expression, ...]:
        return parse_list(self.start) if self.start and self.start.strip() else ()

    def prepared(self, table: Table) -> Self:
        if not self.allowed - ALWAYS_ALLOWED:
            raise InputError("the list of operators is empty; name some, as in +,-,*,/,sin")
        if len(self.starts) > MAX_STARTS:
            raise InputError(f"there are over {MAX_STARTS} starting formulas; give fewer")
        target = table.resolve(self.target)
        weights = None if self.weights is None else table.resolve(self.weights)
        taken = [target] if weights is None else [target, weights]
        table, features = self._features(table, taken)
        start = "; ".join(to_text(_bound(start, table, features)) for start in self.starts) or None
        table = rows_that_weigh(table.only([*taken, *features]), weights)
        exact = {"target": target, "features": features, "weights": weights, "start": start}
        return self.model_copy(update={**exact, "rows": table.rows, "data": table})

    def roles(self) -> Sequence[Role]:
        return ROLES

    def continuing(self, findings: Findings) -> Self:
        found = cast(FormulaFindings, findings)
        formulas = dict.fromkeys([found.formula, *(member.formula for member in found.front)])
        return self.model_copy(update={"start": "; ".join(list(formulas)[:MAX_STARTS]), "resumed": True})

    def _features(self, table: Table, taken: list[str]) -> tuple[Table, list[str]]:
        if self.features is None:
            table, features = _mostly_filled(table, table.others(taken), taken[0])
        else:
            features = list(map(table.resolve, self.features))
        if taken[0] in features:
            raise InputError(f"{taken[0]!r} is the target, so it cannot be a feature too; leave it out")
        if not features:
            raise InputError(f"there is no column of numbers to work out {taken[0]!r} from; give one")
        return table, list(dict.fromkeys(features))


def _mostly_filled(table: Table, names: list[str], target: str) -> tuple[Table, list[str]]:
    """Leave out, with a note, each column that would cost over half the rows that the fullest one has."""
    known = np.isfinite(table.columns[target])
    counts = {name: np.count_nonzero(known & np.isfinite(table.columns[name])) for name in names}
    fullest = max(counts.values(), default=0)
    sparse = [name for name, count in counts.items() if 2 * count < fullest]
    if sparse:
        note = f"Mostly empty, so used only if named among the features: {listed(sparse)}."
        table = replace(table, notes=(*table.notes, note))
    return table, [name for name in names if name not in sparse]


def _bound(start: Expression, table: Table, features: list[str]) -> Expression:
    """A starting formula with the exact names of its columns."""
    start = start.substituted({name: Name(table.resolve(name)) for name in start.names()})
    for name in start.names():
        if name not in features:
            shown = to_text(start, SHORT)[:80]
            raise InputError(f"the starting formula {shown} uses {name!r}; it may use only the features")
    return start
