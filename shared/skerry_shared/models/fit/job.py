"""Fit the parameters of a model that the user gives."""

import math
from collections.abc import Sequence
from typing import ClassVar, Self, cast

from pydantic import Field, FiniteFloat

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError, suggestion
from skerry_shared.evolution.island_settings import Role
from skerry_shared.expression.grammar import MAX_LENGTH, parse
from skerry_shared.expression.operators import WAVES
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import Apply, Expression
from skerry_shared.models.fit.domain import check_domain
from skerry_shared.models.fit.findings import FitFindings
from skerry_shared.models.fit.names import bound_to
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import Job
from skerry_shared.regression.fields import Label, Loss, Optimizer
from skerry_shared.regression.weights import rows_that_weigh

MAX_PARAMETERS = 64
MAX_SIZE = 500  # nodes
CLOSING_SECONDS = 6e-8  # for each row and node: the last polish and the standard errors see every row


class FitJob(Job):
    kind: ClassVar[str] = "fit"

    target: Label
    model: str = Field(max_length=MAX_LENGTH)
    guess: dict[Label, FiniteFloat] = Field(default={}, max_length=MAX_PARAMETERS)
    bounds: dict[Label, tuple[float | None, float | None]] = Field(default={}, max_length=MAX_PARAMETERS)
    optimizer: Optimizer = "levenberg-marquardt"
    loss: Loss = "squared"
    weights: Label | None = None  # a column that multiplies each row's squared error
    rows: int = Field(default=0, ge=0, le=2**40)  # set by `prepared`

    @property
    def closing_share(self) -> float:
        needed = CLOSING_SECONDS * self.rows * parse(self.model).size / self.seconds
        return min(max(needed, super().closing_share), 0.6)

    def limits(self, name: str) -> tuple[float, float]:
        lower, upper = self.bounds.get(name, (None, None))
        return -math.inf if lower is None else lower, math.inf if upper is None else upper

    @property
    def fixed(self) -> dict[str, float]:
        """The parameters whose bounds meet."""
        limits = {name: self.limits(name) for name in self.bounds}
        return {name: lower for name, (lower, upper) in limits.items() if lower == upper}

    def prepared(self, table: Table) -> Self:
        target = table.resolve(self.target)
        weights = None if self.weights is None else table.resolve(self.weights)
        model = bound_to(parse(self.model), table, target, {*self.guess, *self.bounds})
        inputs = [name for name in model.names() if name in table.columns]
        parameters = [name for name in model.names() if name not in inputs]
        self._check_parameters(model, parameters)
        table = table.only([target, *inputs, *([] if weights is None else [weights])])
        check_domain(model, table, parameters)
        table = rows_that_weigh(table, weights)
        exact = {"target": target, "weights": weights, "model": to_text(model)}
        return self.model_copy(update={**exact, "rows": table.rows, "data": table})

    def roles(self) -> Sequence[Role]:
        shared: Role = {"capacity": [8], "founders": [48], "brood": [32], "stride": [2], "progress": [0.002]}
        alone: Role = {**shared, "patience": [3, 6]}
        roles: list[Role] = [
            {**alone, "detail": [1, 2]},
            {**alone, "detail": [4, 16]},
            {**shared, "patience": [8, 16], "detail": [4, 16], "recruits": [4], "immigrants": [1]},
        ]
        waves = any(isinstance(node, Apply) and node.operator in WAVES for node in parse(self.model).walk())
        return [*roles, {**alone, "windowed": [True]}] if waves else roles

    def continuing(self, findings: Findings) -> Self:
        return self.model_copy(update={"guess": cast(FitFindings, findings).parameters})

    def _check_parameters(self, model: Expression, parameters: list[str]) -> None:
        if not set(parameters) - set(self.fixed):
            raise InputError("the model has nothing to fit; write its unknowns as names, as in a*x + b")
        if len(parameters) > MAX_PARAMETERS or model.size > MAX_SIZE:
            raise InputError(f"a model may have {MAX_PARAMETERS} parameters and {MAX_SIZE} nodes; shorten it")
        for name in [*self.guess, *self.bounds]:
            lower, upper = self.limits(name)
            if name not in parameters:
                raise InputError(f"the model has no parameter {name!r}; {suggestion(name, parameters)}")
            if not lower <= upper or lower == math.inf or upper == -math.inf:
                raise InputError(f"no number lies within the bounds of {name}; give the lower one first")
            if name in self.guess and not lower <= self.guess[name] <= upper:
                raise InputError(f"the guess for {name} lies outside its bounds; move one or the other")
