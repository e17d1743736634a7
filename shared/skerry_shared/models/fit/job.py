"""Nonlinear regression: fit the parameters of a model that the user gives."""

from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field, FiniteFloat

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.expression.grammar import MAX_LENGTH, parse
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import Expression
from skerry_shared.models.fit.domain import check_domain, is_probability
from skerry_shared.models.fit.findings import FitFindings
from skerry_shared.models.fit.names import bound_to
from skerry_shared.models.fit.shapes import Expansion
from skerry_shared.protocol.jobs import Job
from skerry_shared.record import Floats
from skerry_shared.regression.bounds import check_named, limits
from skerry_shared.regression.estimates import Derive, derived_quantities
from skerry_shared.regression.fields import Label, Optimizer, RegressionFields
from skerry_shared.regression.objective import Objective
from skerry_shared.regression.objectives import objectives_for
from skerry_shared.regression.weights import rows_that_weigh

MAX_PARAMETERS = 64
MAX_SIZE = 500  # nodes
MAX_GROUPS = 20_000
MAX_COVARIANCES = 2_000_000  # over all groups
# The conclusion sees every row, profiles each parameter, and fits each group.
SECONDS_PER_ROW_AND_NODE, SECONDS_PER_NODE, SECONDS_PER_GROUP_AND_NODE = 1e-7, 4e-3, 2e-4
SECONDS_PER_WORK, MAX_PROFILE_WORK = 3e-7, 3e7  # beyond it, intervals come from the standard errors
FADDEEVA_NODES = 100  # that take as long as this function does
MOST_CLOSING = 0.8


def _names(value: object) -> object:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


class FitJob(RegressionFields, Job[FitFindings]):
    """Fit the parameters of a model that you give, with no need for starting values.

    Attributes:
        target: The column to explain.
        model: Its formula, such as "a*exp(-time/tau) + c". Each name that is no column is a parameter.
        guess: Where to look first, such as {"tau": 2}. A better fit elsewhere still wins.
        bounds: Limits, such as {"tau": (0, None)}. Equal ends hold a parameter fixed.
        loss: As in `FormulaJob`. By default least squares, or binomial for 0 and 1 under a model of a
            probability.
        sigma: The column of each row's standard deviation.
        weights: The column that multiplies each row's squared error.
        group: A column of labels, each with parameters of its own.
        shared: The parameters that are common to all groups.
        derive: Further quantities to give with intervals, such as "half_life=log(2)*tau".
        define: Functions of your own, such as "gauss(u)=exp(-u^2)".
        optimizer: As in `FormulaJob`.
        keep_rows: Whether the result may hold a sample of the rows, for its charts.
    """

    kind: ClassVar[str] = "fit"

    target: Label
    model: str = Field(max_length=MAX_LENGTH)
    guess: dict[Label, FiniteFloat] = Field(default={}, max_length=MAX_PARAMETERS)
    bounds: dict[Label, tuple[float | None, float | None]] = Field(default={}, max_length=MAX_PARAMETERS)
    optimizer: Optimizer = "levenberg-marquardt"
    weights: Label | None = None
    shared: Annotated[list[Label], BeforeValidator(_names), Field(max_length=MAX_PARAMETERS)] = []
    derive: Derive = None
    keep_rows: bool = True
    group_guesses: dict[str, list[FiniteFloat]] = Field(default={}, max_length=MAX_GROUPS)  # set by resuming
    rows: int = Field(default=0, ge=0, le=2**40)  # this and the next are set by `prepared`
    group_count: int = Field(default=1, ge=1, le=MAX_GROUPS)

    @property
    def closing_share(self) -> float:
        rate = SECONDS_PER_ROW_AND_NODE * self.rows + SECONDS_PER_NODE
        if self.group_count > 1:
            rate += SECONDS_PER_GROUP_AND_NODE * self.group_count + 5 * SECONDS_PER_NODE
        profiling = SECONDS_PER_WORK * self.profile_work if self.profile_work <= MAX_PROFILE_WORK else 0
        needed = rate * parse(self.model).size + profiling
        return min(max(needed / self.seconds, super().closing_share), MOST_CLOSING)

    @property
    def profile_work(self) -> float:
        """Rows, times quantities, times the work of evaluating and factorising a row."""
        model = parse(self.model)
        count, nodes = len(model.names()), model.size + FADDEEVA_NODES * self.model.count("faddeeva(")
        return self.rows * (count + (self.derive or "").count("=")) * (nodes + count * count / 4)

    def limits(self, name: str) -> tuple[float, float]:
        return limits(self.bounds, name)

    @property
    def fixed(self) -> dict[str, float]:
        """The parameters whose bounds meet."""
        limits = {name: self.limits(name) for name in self.bounds}
        return {name: lower for name, (lower, upper) in limits.items() if lower == upper}

    def objectives(self, target: Floats) -> list[Objective]:
        """Those among which the loss leaves a choice, the plainest first."""
        return objectives_for(
            self.loss or "squared", target, sigma=self.sigma is not None, define=self.define
        )

    def prepared(self, table: Table) -> Self:
        """Its `model` and `derive` are plain formulas, with every shape and definition expanded."""
        target = table.resolve(self.target)
        weights, sigma = (
            None if name is None else table.resolve(name) for name in (self.weights, self.sigma)
        )
        group = None if self.group is None else table.find(self.group)
        shapes = Expansion()
        model = parse(self.model, self.define, shapes.functions)
        declared = {*self.guess, *self.bounds, *self.shared, *shapes.named}
        model = bound_to(model, table, target, declared, (weights, sigma, group))
        inputs = [name for name in model.names() if name in table.names]
        parameters = [name for name in model.names() if name not in inputs]
        self._check_parameters(model, parameters)
        numbers = [target, *inputs, *filter(None, (weights, sigma))]
        table = table.with_days(inputs, self.origins).only(numbers, [] if group is None else [group])
        check_domain(model, table, parameters)
        table = rows_that_weigh(table, weights, sigma)

        widths = {name: (0.0, None) for name in shapes.widths if name in parameters}
        widths = {name: ends for name, ends in widths.items() if self.guess.get(name, 0) >= 0}
        derived = derived_quantities(
            self.derive, parameters, lambda text: parse(text, self.define, Expansion().functions)
        )
        for name, formula in shapes.derived.items():
            if name not in parameters and set(formula.names()) <= set(parameters):
                derived.setdefault(name, formula)
        exact = {
            "target": target,
            "weights": weights,
            "sigma": sigma,
            "group": group,
            "model": to_text(model),
            "derive": "; ".join(f"{name}={to_text(formula)}" for name, formula in derived.items()) or None,
            "bounds": widths | self.bounds,
            "loss": self._loss(model, table, parameters, table.columns[target]),
            "group_count": 1 if group is None else _counted(table, group, len(parameters)),
        }
        return self.model_copy(update={**exact, "rows": table.rows, "data": table})

    def continuing(self, findings: FitFindings) -> Self:
        starts = {label: list(own.parameters.values()) for label, own in findings.groups.items()}
        guess = findings.fits[0].parameters
        return self.model_copy(update={"guess": guess, "group_guesses": starts, "origins": findings.origins})

    def _loss(self, model: Expression, table: Table, parameters: list[str], target: Floats) -> str | None:
        yes_or_no = np.isin(target, (0, 1)).all() and target.min() < target.max()
        if (
            self.loss is None
            and self.sigma is None
            and yes_or_no
            and is_probability(model, table, parameters)
        ):
            return "binomial"
        self.objectives(target)  # refuses a loss that does not suit it
        return self.loss

    def _check_parameters(self, model: Expression, parameters: list[str]) -> None:
        if not set(parameters) - set(self.fixed):
            raise InputError("the model has nothing to fit; write its unknowns as names, as in a*x + b")
        if len(parameters) > MAX_PARAMETERS or model.size > MAX_SIZE:
            raise InputError(f"a model may have {MAX_PARAMETERS} parameters and {MAX_SIZE} nodes; shorten it")
        if self.shared and self.group is None:
            raise InputError("parameters can be shared only among groups; name their column with --group")
        check_named(parameters, self.guess, self.bounds, self.shared)


def _counted(table: Table, group: str, parameters: int) -> int:
    count, most = len(table.category(group).labels), min(MAX_GROUPS, MAX_COVARIANCES // parameters**2)
    if count > most:
        raise InputError(f"{group!r} has {count:,} labels, and this model may have {most:,}; split the table")
    if count == table.rows > 1:
        raise InputError(
            f"every row has its own label in {group!r}; give --group a column whose labels repeat"
        )
    return count
