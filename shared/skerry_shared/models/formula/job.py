"""Symbolic regression: find a formula for a column of a table."""

import csv
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field

from skerry_shared.data.category import NO_LABEL, Category
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError, listed
from skerry_shared.expression.grammar import MAX_LENGTH, definitions, parse_list
from skerry_shared.expression.operators import OPERATORS, operator_named
from skerry_shared.expression.printing import SHORT, to_text
from skerry_shared.expression.tree import Expression, Name
from skerry_shared.limits import MAX_COLUMNS
from skerry_shared.models.formula import inputs
from skerry_shared.models.formula.findings import FormulaFindings
from skerry_shared.models.formula.knowledge.options import PriorKnowledge
from skerry_shared.protocol.jobs import Job
from skerry_shared.record import Record
from skerry_shared.regression.fields import Label, Loss, Optimizer, joined
from skerry_shared.regression.objectives import objectives_for
from skerry_shared.regression.weights import rows_that_weigh

MAX_STARTS = 100
MAX_TARGETS = 64
MAX_GROUPS = 2000
FEWEST_IN_A_GROUP = 3  # rows, in the largest
CLOSING_SECONDS = 0.1
CLOSING_SECONDS_PER_ROW = ((4096, 6e-5), (2**40, 4e-7))  # the rows that the pick is made on, and all rows
GROUPED_CLOSING = 3  # times as long
MOST_CLOSING = 0.6  # of the budget
ALWAYS_ALLOWED = frozenset({"neg"})


def _words(given: object) -> object:
    return given.replace(",", " ").split() if isinstance(given, str) else given


Names = Annotated[list[Label], Field(max_length=MAX_COLUMNS)]
Share = Annotated[float, Field(ge=0, le=1)]
Starts = Annotated[Annotated[str, Field(max_length=MAX_LENGTH)] | None, BeforeValidator(joined)]


class Earlier(Record):
    """What a resumed search keeps of the one before, as fields of its job."""

    start: Starts
    unseen_below: Share
    held_out_by: Label | None = None
    template_start: dict[str, str] = {}
    resumed: bool = True


class FormulaJob(PriorKnowledge, Job[FormulaFindings]):
    """Find a short formula for one column of a table: symbolic regression.

    Attributes:
        target: The column to explain, or several.
        features: The columns that a formula may use; by default, all others.
        labels: The columns whose numbers only name groups; by default, those that appear to.
        loss: The kind of error: "auto", "squared", "relative", "poisson", "binomial", "robust", or a formula
            in the target y and the prediction f.
        sigma: The column of each row's standard deviation.
        weights: The column that multiplies each row's squared error.
        group: A column of labels. All groups get one form, and each its own constants.
        start: Your own formulas to start from, as a list or with ";" between them.
        operators: The only operators allowed, such as "+,*,/,sin".
        max_size: The most numbers, names, operators and functions in a formula.
        units: The columns' units, such as {"m": "kg"}, or "auto" to read them from the file.
        template: The part of the law that you know, such as "f(a)*exp(-g(b))".
        define: Functions of your own, such as "gauss(u)=exp(-u^2)".
        nesting: Limits on one operator within another, such as "sin in sin=0".
        prices: What an operator adds to a formula's complexity, such as "sin=5".
        optimizer: What fits the constants: "levenberg-marquardt", "coordinate-descent", "gradient-descent" or
            "nelder-mead".
        keep_rows: Whether the result may hold a sample of the rows, for its charts.
    """

    kind: ClassVar[str] = "formula"

    target: Label | Names
    features: Names | None = None
    labels: Names | None = None
    start: Starts = None
    operators: Annotated[Annotated[list[Label], Field(max_length=64)] | None, BeforeValidator(_words)] = None
    max_size: int | None = Field(default=None, ge=1, le=10_000)
    optimizer: Optimizer = "levenberg-marquardt"
    loss: Loss = "auto"
    weights: Label | None = None
    keep_rows: bool = True

    # Set by `prepared`.
    rows: int = Field(default=0, ge=0, le=2**40)
    optional: Names = []  # features with gaps that nobody asked for, which must be worth their rows
    classes: tuple[str, str] | None = None  # the words of a target that became 0 and 1

    # Set by `continuing`.
    resumed: bool = False  # the first start is an earlier answer, and the new one may not fit worse
    unseen_below: Share = 1.0  # the hashes of rows that shaped no start
    held_out_by: Label | None = None  # the column that was hashed, if not the whole row
    earlier: dict[Label, Earlier] = {}  # of each target, if there are several

    @property
    def closing_share(self) -> float:
        needed = CLOSING_SECONDS + sum(min(self.rows, most) * each for most, each in CLOSING_SECONDS_PER_ROW)
        return min(needed * (GROUPED_CLOSING if self.group else 1) / self.seconds, MOST_CLOSING)

    @property
    def allowed(self) -> frozenset[str]:
        """The operators that a formula may use."""
        if self.operators is None:
            return frozenset(OPERATORS)
        own = definitions(self.define)
        return (
            frozenset(name if name in own else operator_named(name).name for name in self.operators)
            | ALWAYS_ALLOWED
        )

    @property
    def starts(self) -> tuple[Expression, ...]:
        return parse_list(self.start, self.define) if self.start and self.start.strip() else ()

    @property
    def targets(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else self.target

    @property
    def has_islands(self) -> bool:
        return len(self.targets) == 1

    def for_target(self, target: str) -> Self:
        """The part of a job with several that searches for one."""
        earlier = self.earlier.get(target, {"resumed": False})
        return self.model_copy(update={"target": target, "earlier": {}, "time_limit": None, **dict(earlier)})

    def prepared(self, table: Table) -> Self:
        if not self.allowed - ALWAYS_ALLOWED:
            raise InputError("the list of operators is empty; name some, as in +,-,*,/,sin")
        if len(self.starts) > MAX_STARTS:
            raise InputError(f"there are over {MAX_STARTS} starting formulas; give fewer")
        targets = _targets(table, self.targets)
        given = {"weights": self.weights, "sigma": self.sigma, "group": self.group}
        roles = {role: table.find(name) for role, name in given.items() if name is not None}
        definitions(self.define)
        job, table = self.with_template(table, targets)
        table, features = job._features(table, targets, roles)
        job, table = job.with_units(table.with_days(features, self.origins), targets, features)
        optional = self.optional if job.features else [one for one in features if inputs.has_gaps(table, one)]
        job = job.model_copy(
            update={
                **roles,
                "features": features,
                "optional": optional,
                "labels": job.labels and list(map(table.resolve, job.labels)),
                "start": "; ".join(to_text(_bound(start, table, features)) for start in self.starts) or None,
            }
        )
        if len(targets) > 1:
            table = job._columns(table, targets)
            for target in targets:  # so that bad input is refused here, and not on a worker
                job.for_target(target).prepared(table)
            return job.model_copy(update={"target": targets, "rows": table.rows, "data": table})
        table, classes = _with_classes_as_numbers(table, targets[0])
        table = job._usable_rows(job._columns(table, targets))
        objectives_for(self.loss, table.columns[targets[0]], sigma=bool(self.sigma), define=self.define)
        exact = {"target": targets[0], "classes": classes or self.classes, "rows": table.rows}
        return job.model_copy(update={**exact, "data": table})

    def continuing(self, findings: FormulaFindings) -> Self:
        each = findings.targets.values() or [findings]
        origins = {name: day for one in each for name, day in one.origins.items()}
        earlier = {name: _earlier(one) for name, one in findings.targets.items()}
        own = {"earlier": earlier} if earlier else dict(_earlier(findings))
        return self.model_copy(update={**own, "origins": self.origins | origins})

    def _features(self, table: Table, targets: list[str], roles: dict[str, str]) -> tuple[Table, list[str]]:
        if self.features is None:
            table, features = inputs.default_features(table, targets[0], [*targets, *roles.values()])
        else:
            features = list(dict.fromkeys(map(table.find, self.features)))
        for name in features:
            if name in targets or name == roles.get("group"):
                role = "target" if name in targets else "group"
                raise InputError(f"{name!r} is the {role}, so it cannot be a feature too; leave it out")
        if not features:
            raise InputError(f"there is no column of numbers to work out {targets[0]!r} from; give one")
        return table, features

    def _columns(self, table: Table, targets: list[str]) -> Table:
        names = [name for name in (*targets, self.weights, self.sigma, *(self.features or ())) if name]
        words = [
            name
            for name in names
            if inputs.holds_words(table, name) and name not in (self.weights, self.sigma)
        ]
        return table.only(
            [name for name in names if name not in words], [*words, *filter(None, [self.group])]
        )

    def _usable_rows(self, table: Table) -> Table:
        """Those that are complete in all but the optional columns."""
        needed = replace(
            table,
            columns={name: column for name, column in table.columns.items() if name not in self.optional},
            categories={
                name: labels for name, labels in table.categories.items() if name not in self.optional
            },
            axes={"row": np.arange(table.rows, dtype=float)},
        )
        needed = rows_that_weigh(needed, self.weights, self.sigma)
        if self.group:
            _check_groups(self.group, needed.categories[self.group])
        kept = table if needed.rows == table.rows else table.take(needed.axes["row"].astype(np.intp))
        return replace(kept, notes=needed.notes)


def _earlier(findings: FormulaFindings) -> Earlier:
    return Earlier(
        start="; ".join(findings.examples()[:MAX_STARTS]),
        unseen_below=findings.unseen_below,
        held_out_by=findings.held_out_by,
        template_start=findings.functions,
    )


def _targets(table: Table, names: list[str]) -> list[str]:
    """One name with commas in it is several, unless a column has that very name."""
    if len(names) == 1 and "," in names[0]:
        with suppress(InputError):
            return [table.find(names[0])]
        names = [name.strip() for name in next(csv.reader(names, skipinitialspace=True))]
    if not 0 < len(names) <= MAX_TARGETS:
        raise InputError(f"a job takes from 1 to {MAX_TARGETS} targets")
    return list(dict.fromkeys(map(table.find, names)))


def _check_groups(name: str, groups: Category) -> None:
    if len(groups.labels) > MAX_GROUPS:
        raise InputError(f"{name!r} has over {MAX_GROUPS:,} labels; search on a sample of the groups")
    if np.bincount(groups.codes).max() < FEWEST_IN_A_GROUP:
        raise InputError(f"no label in {name!r} has {FEWEST_IN_A_GROUP} rows; group by a column that repeats")


def _with_classes_as_numbers(table: Table, target: str) -> tuple[Table, tuple[str, str] | None]:
    """A target of two words is 1 for the later in the alphabet, as in scikit-learn."""
    classes = len(table.categories[target].labels) if inputs.holds_words(table, target) else 0
    if 2 < classes <= inputs.FEW_LABELS and classes < table.rows / inputs.ROWS_PER_LABEL:
        raise InputError(f"{target!r} has {classes} classes, and a formula tells only two apart; merge some")
    if classes != 2:
        table.resolve(target)
        return table, None
    no, yes = sorted(table.categories[target].labels)
    codes = table.categories[target].codes_among((no, yes))
    return table.with_columns({target: np.where(codes == NO_LABEL, np.nan, codes)}), (no, yes)


def _bound(start: Expression, table: Table, features: list[str]) -> Expression:
    """A starting formula with the exact names of its inputs."""
    indicators = inputs.indicators_for(table, features)
    table = inputs.with_indicators(table.take(slice(1)), indicators)
    start = start.substituted({name: Name(table.resolve(name)) for name in start.names()})
    known = inputs.input_names(features, indicators)
    for name in start.names():
        if name not in known:
            shown = to_text(start, SHORT)[:80]
            raise InputError(
                f"the starting formula {shown} uses {name!r}; "
                f"it may use only the features: {listed(list(known))}"
            )
    return start
