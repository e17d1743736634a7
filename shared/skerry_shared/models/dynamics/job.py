"""System identification: find the differential equations behind some series, or fit given ones."""

import re
from dataclasses import replace
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field, FiniteFloat

from skerry_shared.data.category import NO_LABEL
from skerry_shared.data.reading import comma_separated
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError, listed
from skerry_shared.expression.grammar import MAX_LENGTH
from skerry_shared.expression.printing import quoted
from skerry_shared.models.dynamics.findings import MAX_HORIZON, DynamicsFindings, check_inputs
from skerry_shared.models.dynamics.system import MAX_STATES, System, parse_system
from skerry_shared.models.dynamics.trajectory import Trajectory, trajectories_in
from skerry_shared.protocol.jobs import SeriesJob
from skerry_shared.regression.bounds import check_named, limits
from skerry_shared.regression.estimates import Derive, derived_quantities
from skerry_shared.regression.fields import FormulaText, Label, RegressionFields, joined
from skerry_shared.regression.objectives import objectives_for
from skerry_shared.regression.weights import rows_that_weigh

MAX_SOUGHT = 12  # states and inputs, when the equations are to be found
MAX_PARAMETERS = 64
MAX_ROWS = 200_000
MAX_GROUPS = 1_000
LEAST_ROWS = 10  # of each column, to find equations
LARGEST = 1e100  # so that products of columns stay within floats
CLOSING_SHARE, CLOSING_SECONDS = 0.7, 4.0  # the latter for each state
MODEL_OPTIONS = ("initial", "initial_time", "guess", "bounds", "shared", "derive", "loss", "sigma", "weights")


def _names(given: object) -> object:
    return comma_separated(given) if isinstance(given, str) else given


def _equations(given: object) -> object:
    if isinstance(given, dict):
        given = {f"{quoted(str(state))}'": rate for state, rate in given.items()}
    return joined(given)


def _assignments(given: object) -> object:
    if not isinstance(given, str):
        return {name: str(value) for name, value in given.items()} if isinstance(given, dict) else given
    parts = [part.partition("=") for part in re.split(r"[,;](?=[^,;=]*=|\s*$)", given) if part.strip()]
    if not all(equals for _, equals, _ in parts):
        raise ValueError("write it as x=1,y=0")
    return {name.strip(): value for name, _, value in parts}


Names = Annotated[list[Label], BeforeValidator(_names), Field(max_length=MAX_PARAMETERS)]
Text = Annotated[str, Field(max_length=MAX_LENGTH)]


class DynamicsJob(RegressionFields, SeriesJob[DynamicsFindings]):
    """Find the differential equations behind some series, or fit those of `model`.

    Attributes:
        time: The column of times, which may be uneven.
        columns: The measured states; by default, all columns that have no other role.
        inputs: Columns that drive the system.
        group: A column of labels, one for each trajectory.
        horizon: The steps to forecast.
        keep_rows: Whether the result may hold the measurements, for its charts.
        model: Your own equations, such as "x' = -k*x; y' = k*x". The options below need them.
        initial: The initial values that are known, such as "x=1,y=0".
        initial_time: When those hold; by default, at each trajectory's first row.
        guess: As in `FitJob`, like the rest. An initial value is called "x(0)".
        bounds: Limits on the parameters.
        shared: The parameters that are common to all trajectories.
        derive: Further quantities to give with intervals.
        loss: The kind of error.
        sigma: The column of each row's standard deviation.
        weights: The column that multiplies each row's squared error.
        define: Functions of your own.
    """

    kind: ClassVar[str] = "dynamics"
    even_steps: ClassVar[bool] = False

    columns: Names | None = None
    inputs: Names = []
    horizon: int | None = Field(default=None, ge=1, le=MAX_HORIZON)
    keep_rows: bool = True
    sparse_only: bool = False  # no islands propose rates: only sparse regression does
    start: dict[Label, FormulaText] = Field(default={}, max_length=MAX_STATES)  # rates; set by resuming

    model: Annotated[Text | None, BeforeValidator(_equations)] = None
    initial: Annotated[dict[Label, Text], BeforeValidator(_assignments), Field(max_length=MAX_STATES)] = {}
    initial_time: FiniteFloat | None = None
    guess: dict[Label, FiniteFloat] = Field(default={}, max_length=MAX_PARAMETERS)
    bounds: dict[Label, tuple[float | None, float | None]] = Field(default={}, max_length=MAX_PARAMETERS)
    shared: Names = []
    derive: Derive = None
    weights: Label | None = None

    @property
    def has_islands(self) -> bool:
        return not (self.model or self.sparse_only)

    @property
    def closing_share(self) -> float:
        """For the pick among systems, which takes longer with each state."""
        most = CLOSING_SECONDS * len(self.columns or ()) / self.seconds
        return min(CLOSING_SHARE, most) if self.has_islands else super().closing_share

    @property
    def known(self) -> list[str]:
        """The names in an equation that are neither states nor parameters."""
        return [self.time or "", *self.inputs]

    def limits(self, name: str) -> tuple[float, float]:
        return limits(self.bounds, name)

    def trajectories(self, table: Table, channels: list[str]) -> dict[str, Trajectory]:
        """Those of a prepared job that have measurements, each from the time of its initial state."""
        column = self.sigma or self.weights
        weights = table.columns[column] ** (-2.0 if self.sigma else 1.0) if column else None
        runs = trajectories_in(table, self.time or "", channels, self.inputs, self.group, weights)
        first = np.array([] if self.initial_time is None else [self.initial_time])
        return {label: run.including(first) for label, run in runs.items() if run.measured_rows}

    def prepared(self, table: Table) -> Self:
        """Its `model` has exact names and holds the initial values, with every definition expanded."""
        if self.time is None:
            raise InputError("differential equations need a time; name its column with --time")
        given = {"time": self.time, "group": self.group, "sigma": self.sigma, "weights": self.weights}
        roles = {role: table.find(name) for role, name in given.items() if name is not None}
        inputs = list(dict.fromkeys(map(table.resolve, self.inputs)))
        columns = self.columns and list(dict.fromkeys(map(table.resolve, self.columns)))
        job = self.model_copy(update={**roles, "inputs": inputs, "columns": columns})
        job = job._for_a_search(table) if self.model is None else job._for_a_model(table)
        for name in job.columns or ():
            if name in {*roles.values(), *job.inputs}:
                raise InputError(f"{name!r} cannot be a state and have another role too; leave one out")
        table = job._usable(table)
        job._check_rows(table)
        return job.model_copy(update={"data": table})

    def continuing(self, findings: DynamicsFindings) -> Self:
        if not self.model:
            return self.model_copy(update={"start": findings.equations})
        return self.model_copy(update={"guess": next(iter(findings.fits.values())).parameters})

    def _for_a_search(self, table: Table) -> Self:
        for option in (name for name in MODEL_OPTIONS if getattr(self, name) not in (None, {}, [], "")):
            raise InputError(f"--{option.replace('_', '-')} is for equations that you give; add --model")
        others = self.columns or table.others([*self.known, self.group or ""])
        columns = [name for name in others if _varies(table.columns[name])]
        for name in (name for name in self.columns or () if name not in columns):
            raise InputError(f"column {name!r} never changes, so it has no rate to find; leave it out")
        if not columns:
            raise InputError(f"{table.source} has no column that changes with {self.time!r}; add the series")
        if len(columns) + len(self.inputs) > MAX_SOUGHT:
            raise InputError(
                f"equations can be found among {MAX_SOUGHT} columns at most; name some with --columns"
            )
        return self.model_copy(update={"columns": columns})

    def _for_a_model(self, table: Table) -> Self:
        initial = "".join(f"\n{_state_text(name)}(0) = {value}" for name, value in self.initial.items())
        system = _bound(parse_system(f"{self.model}{initial}", self.define), table, self.time or "")
        columns = self.columns or [name for name in system.channels if name in table.names]
        for name in (name for name in columns if name not in system.channels):
            raise InputError(f"the state {name!r} has no equation; add {quoted(name)}' = ... to the model")
        if not columns:
            raise InputError(
                f"no state of the model is a column of {table.source}; name one as the column that measures "
                f"it ({listed(table.others(self.known), 5)}), or add an equation such as column = x/v"
            )
        system = replace(
            system, outputs={name: system.outputs[name] for name in columns if name in system.outputs}
        )
        used = [
            name for name in system.names() if name in table.names and name not in {*system.rates, self.time}
        ]
        at_start = {name for formula in system.given.values() for name in formula.names()}
        for name in (name for name in used if name not in {*self.inputs, *at_start}):
            if self._varies_within_groups(table, name):
                raise InputError(
                    f"the state {name!r} has no equation; add {quoted(name)}' = ... to the model, "
                    f"or give --inputs {name} if it drives the system"
                )
        for name in (name for name in self.inputs if name not in {*used, self.time}):
            raise InputError(f"the model does not use the input {name!r}; leave it out")
        exact = {
            "model": system.text(),
            "initial": {},
            "columns": [*map(table.resolve, columns)],
            "inputs": used,
        }
        job = self.model_copy(update=exact)
        return job.model_copy(update={"shared": job._checked_parameters(system.parameters(job.known))})

    def _varies_within_groups(self, table: Table, name: str) -> bool:
        column = table.columns[table.resolve(name)]
        groups = table.category(self.group).rows_by_label().values() if self.group else [slice(None)]
        return any(_varies(column[rows]) for rows in groups)

    def _checked_parameters(self, parameters: list[str]) -> list[str]:
        """Returns the shared ones."""
        if all(lower == upper for lower, upper in map(self.limits, parameters)):
            raise InputError("the model has nothing to fit; write its unknowns as names, as in x' = -k*x")
        if len(parameters) > MAX_PARAMETERS:
            raise InputError(f"a model may have {MAX_PARAMETERS} parameters and initial values; shorten it")
        if self.shared and self.group is None:
            raise InputError("parameters can be shared only among groups; name their column with --group")
        everything = self.shared == ["all"] and "all" not in parameters
        shared = [name for name in parameters if not name.endswith("(0)")] if everything else self.shared
        check_named(parameters, self.guess, self.bounds, shared)
        derived_quantities(self.derive, parameters)
        return shared

    def _usable(self, table: Table) -> Table:
        weighing = [name for name in (self.sigma, self.weights) if name]
        table = table.only(
            [*self.known, *(self.columns or ()), *weighing], [self.group] if self.group else []
        )
        if table.rows > MAX_ROWS:
            raise InputError(
                f"equations are fitted to {MAX_ROWS:,} rows at most; keep every tenth, for example"
            )
        if self.group:
            category = table.category(self.group)
            if len(category.labels) > MAX_GROUPS:
                raise InputError(f"{self.group!r} has over {MAX_GROUPS:,} labels; split the table")
            table = table.take(category.codes != NO_LABEL)
        if weighing:
            rows = replace(table.only(weighing), axes={"row": np.arange(table.rows, dtype=float)}, notes=())
            rows = rows_that_weigh(rows, self.weights, self.sigma)
            table = replace(table.take(rows.axes["row"].astype(np.intp)), notes=(*table.notes, *rows.notes))
        for name, column in table.columns.items():
            largest = np.abs(column[np.isfinite(column)]).max(initial=0)
            if largest > LARGEST or 0 < largest < 1 / LARGEST:
                raise InputError(f"column {name!r} is of the size {largest:.0e}; change its unit")
        return table

    def _check_rows(self, table: Table) -> None:
        columns = self.columns or []
        runs = self.trajectories(table, columns)
        check_inputs(runs, self.inputs)
        for label, run in runs.items():
            if self.initial_time is not None and run.times[0] < self.initial_time:
                raise InputError(
                    f"there are rows before the initial time, {self.initial_time:g}; leave them out"
                )
            if run.times[run.measured_rows - 1] == run.times[0]:
                which = f"{label!r} of {self.group!r}" if self.group else table.source
                raise InputError(f"{which} has measurements at only one time; a trajectory needs more rows")
            if len(run) - run.measured_rows > MAX_HORIZON:
                raise InputError(f"over {MAX_HORIZON:,} rows at the end have no measurement; leave some out")
        counts = {name: int(np.isfinite(table.columns[name]).sum()) for name in columns}
        for name, count in counts.items():
            if count < (least := 1 if self.model else LEAST_ROWS):
                raise InputError(
                    f"column {name!r} has {count} values, which is too few; give at least {least} rows"
                )
            values = table.columns[name][np.isfinite(table.columns[name])]
            objectives_for(self.loss or "squared", values, sigma=bool(self.sigma), define=self.define)
        if self.model:
            names = parse_system(self.model).parameters(self.known)
            free = [name for name in names if np.ptp(self.limits(name))]
            unknowns = sum(1 if name in self.shared else len(runs) for name in free)
            if sum(counts.values()) < unknowns:
                raise InputError(
                    f"{sum(counts.values())} measurements are too few for {unknowns} unknowns; "
                    "add rows, or give known values with --initial or --bounds"
                )


def _varies(column: np.typing.NDArray[np.float64]) -> bool:
    known = column[np.isfinite(column)]
    return bool(len(known) and known.min() < known.max())


def _state_text(name: str) -> str:
    return name if name[:1] in '"`' else quoted(name.removesuffix("(0)"))


def _bound(system: System, table: Table, time: str) -> System:
    """With `t` for the time, and states in the letter case of their columns, where no name is taken."""
    taken = {*system.channels, *system.names()}
    names = {"t": time} if "t" not in {*system.channels, *table.names} else {}
    if time in system.channels:
        raise InputError(f"{time!r} is the time, so it cannot have an equation; rename the state")
    for name in system.channels:
        alike = [other for other in table.matching([name]) if other not in {*taken, time, *names.values()}]
        if name not in table.names and len(alike) == 1:
            names[name] = alike[0]
    return system.renamed(names)
