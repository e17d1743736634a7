"""A system of equations with its fit to each trajectory, and all that is needed to integrate it again."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, FiniteFloat, model_validator

from skerry_shared.data.table import Table
from skerry_shared.data.timeline import DAY, stamp_texts
from skerry_shared.errors import InputError, listed, suggestion
from skerry_shared.models.dynamics import forecasting
from skerry_shared.models.dynamics.filtering import Belief, StateSpace
from skerry_shared.models.dynamics.system import parse_system
from skerry_shared.models.dynamics.trajectory import Trajectory, trajectories_in
from skerry_shared.protocol.findings import Findings
from skerry_shared.record import Floats, PackedFloats, Record
from skerry_shared.regression.estimates import Estimates
from skerry_shared.regression.fields import FormulaText
from skerry_shared.regression.objectives import AnyObjective

MAX_HORIZON = 20_000  # rows of one prediction, over all groups
SAME_PERIOD = 0.15
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class FrontSystem(Record):
    equations: dict[str, FormulaText]
    size: int  # constants
    error: float  # as a share of each column's spread, over the stretch that it was scored on
    score: float  # nats of description length over the pick's
    gain: float = 0.0  # if any, `error` is that of one row ahead


class Ending(Record):
    """Where the measurements of a trajectory end."""

    times: list[FiniteFloat] = Field(min_length=1)  # of the last one, and of any rows after it
    inputs: list[list[FiniteFloat]]  # at those times
    state: list[float]
    root: list[list[float]]  # of the covariance of the states and then the parameters


class TrajectoryFit(Estimates):
    equations: dict[str, FormulaText]
    initial: dict[str, float]
    error: float  # root mean square, of the trajectory from `initial`, in the data's units
    rows: int = Field(ge=1)
    start: FiniteFloat  # the time of `initial`
    step: Positive
    first_inputs: list[FiniteFloat]
    ending: Ending
    sample: dict[str, PackedFloats] = {}  # some rows of the time and the measurements, for charts
    curve: dict[str, PackedFloats] = {}  # the time and every channel, as fitted


class DynamicsFindings(TrajectoryFit, Findings):
    """With groups, the estimates are the shared ones, and `initial` and `forecast` are the first group's."""

    model: str  # with names for the constants
    given: bool  # by the user
    time: str
    origin: str | None = None  # if the time is a date: that of day 0
    inputs: list[str]
    group: str | None = None
    groups: dict[str, TrajectoryFit] = {}

    forecast_times: list[float] = []
    forecast: dict[str, list[float]] = {}
    lower: dict[str, list[float]] = {}
    upper: dict[str, list[float]] = {}

    supported: bool = True  # whether the equations say more than a random walk or a constant does
    adequate: bool  # whether they leave only noise
    errors: dict[str, float]  # of each column
    spreads: dict[str, float]  # each column's standard deviation
    gain: float = 0.0  # the share of each miss by which the fit pulled the state towards the data
    step_errors: dict[str, float] = {}  # with a gain: of each column, one row ahead
    period: float | None = None  # of the system's own swings
    data_period: float | None = None  # of the strongest cycle in the first column
    front: list[FrontSystem] = []
    remarks: list[str] = []

    loss: str
    noise: dict[str, AnyObjective]
    usual_weight: Positive = 1.0
    scales: list[Positive]
    diffusion: list[Annotated[FiniteFloat, Field(ge=0)]]
    rss: float
    aic: float
    r_squared: float | None = None
    chi_squared: float | None = None
    parameter_count: int

    @model_validator(mode="after")
    def _fits_its_model(self) -> Self:
        system = parse_system(self.model)
        states, names = len(system.rates), system.parameters([self.time, *self.inputs])
        sound = len(self.scales) == len(self.diffusion) == states and {*self.noise} <= {*system.channels}
        for fit in self.fits.values():
            end = fit.ending
            sound &= list(fit.parameters) == names and len(fit.covariance_root) == len(names)
            sound &= all(self.time in rows for rows in (fit.sample, fit.curve) if rows)
            sound &= len(end.state) == states and len(end.root) == states + len(names)
            sound &= len({*map(len, end.root)}) == 1 and len(end.inputs) == len(end.times)
            sound &= {*map(len, [fit.first_inputs, *end.inputs])} == {len(self.inputs)}
        bands = (self.forecast, self.lower, self.upper)
        sound &= all(list(band) == list(self.forecast) for band in bands)
        sound &= all(len(own) == len(self.forecast_times) for band in bands for own in band.values())
        if not sound or (self.origin and np.isnat(np.datetime64(self.origin, "D"))):
            raise ValueError("the fitted values do not match the equations")
        return self

    @property
    def holds(self) -> bool:
        return self.supported and self.adequate

    @property
    def misses_its_cycle(self) -> bool:
        return bool(self.data_period and abs((self.period or 0) / self.data_period - 1) > SAME_PERIOD)

    @property
    def fits(self) -> Mapping[str, TrajectoryFit]:
        return self.groups or {"": self}

    def state_space(self) -> StateSpace:
        system = parse_system(self.model)
        names = system.parameters([self.time, *self.inputs])
        scales, diffusion = np.array(self.scales), np.array(self.diffusion)
        return StateSpace(system, self.time, self.inputs, names, scales, self.noise, diffusion)

    def with_forecast(self, space: StateSpace, horizon: int | None) -> Self:
        fit = next(iter(self.fits.values()))
        belief, run = self._onward(space, fit, horizon)
        bands = self._bands(space, fit, belief, run)
        lists = {
            key: {name: band[place][1:].tolist() for name, band in bands.items()}
            for place, key in enumerate(("forecast", "lower", "upper"))
        }
        return self.model_copy(update={"forecast_times": run.times[1:].tolist(), **lists})

    def predictions(
        self,
        table: Table | None = None,
        horizon: int | None = None,
        initial: Mapping[str, float] | None = None,
        time: str | None = None,
    ) -> dict[str, Any]:
        """The time, and each channel with its band.

        They go on from the last measurement of `table`, or else of the data. From `initial`, or for a table
        that holds no measurement, they start at the first row. `time` is the table's name for the time.
        """
        space = self.state_space()
        initial = {_state(name, space): value for name, value in (initial or {}).items()}
        runs = dict.fromkeys(self.fits) if table is None else self._runs_in(table, space, time or self.time)
        if table is None and initial and not self.given:  # the groups differ only in where they start
            runs = dict.fromkeys(list(runs)[:1])
        if len(runs) * (horizon or 1) > MAX_HORIZON:
            raise InputError(f"at most {MAX_HORIZON:,} rows can be predicted at once; ask for fewer")
        parts = [self._predicted(space, label, run, horizon, initial) for label, run in runs.items()]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if self.origin:
            columns[self.time] = self.stamps(columns[self.time])
        if self.group and "" not in runs and (len(runs) > 1 or not initial):
            columns = {self.group: np.repeat(list(runs), [len(part[self.time]) for part in parts])} | columns
        return columns

    def stamps(self, days: Floats) -> np.typing.NDArray[Any]:
        return np.array(stamp_texts(self.dates(days)))

    def dates(self, days: Floats) -> np.typing.NDArray[np.datetime64]:
        seconds = np.round(days * DAY / 1e6).clip(-1e11, 1e11).astype("timedelta64[s]")
        return np.asarray(np.datetime64(self.origin, "us") + seconds)

    def _predicted(
        self,
        space: StateSpace,
        label: str,
        run: Trajectory | None,
        horizon: int | None,
        initial: Mapping[str, float],
    ) -> dict[str, Floats]:
        fit = self._fit_for(label)
        if run is None and not initial and not self.groups and (horizon or 0) <= len(self.forecast_times):
            stored = {name: (own, self.lower[name], self.upper[name]) for name, own in self.forecast.items()}
            return self._columns(self.forecast_times, stored, slice(horizon))
        parameters = Belief(np.array([*fit.parameters.values()]), np.array(fit.covariance_root))
        if run is None and not initial:
            (belief, run), first = self._onward(space, fit, horizon or len(self.forecast_times)), 1
        elif run is None:
            times = fit.start + fit.step * np.arange(1 + (horizon or min(fit.rows, MAX_HORIZON) - 1))
            run, first = forecasting.blank_run(space, times, np.array(fit.first_inputs)), 0
            belief = forecasting.with_states(space, space.started(parameters, run), initial, 0)
        elif initial:
            run, first = run.take(slice(horizon and horizon + 1)), 0
            belief = forecasting.with_states(space, space.started(parameters, run), initial, 0)
        else:
            belief, run, first = self._following(space, fit, parameters, run, horizon)
        if len(run) > MAX_HORIZON + 1:
            raise InputError(f"at most {MAX_HORIZON:,} rows can be predicted at once; ask for fewer")
        return self._columns(run.times, self._bands(space, fit, belief, run), slice(first, None))

    def _columns(
        self, times: ArrayLike, bands: Mapping[str, Sequence[ArrayLike]], rows: slice
    ) -> dict[str, Floats]:
        columns = {self.time: times}
        for name, band in bands.items():
            columns |= dict(zip((name, f"{name}_lower", f"{name}_upper"), band, strict=True))
        return {name: np.asarray(column, float)[rows] for name, column in columns.items()}

    def _following(
        self, space: StateSpace, fit: TrajectoryFit, parameters: Belief, run: Trajectory, horizon: int | None
    ) -> tuple[Belief, Trajectory, int]:
        """A belief, the rows from there on, and the first to show. The fit fills in what they lack."""
        measured = run.measured_rows
        complete = np.flatnonzero(
            run.seen[: max(measured - forecasting.FILTERED_ROWS, 1), : space.states].all(1)
        )
        if not len(complete) and run.times[0] > fit.start:
            longer = run.including(np.array([fit.start]))
            belief = space.advanced(space.started(parameters, longer), longer, 1)
        else:
            belief = space.started(parameters, run)
        if not measured:
            if run.times[0] < fit.start:
                raise InputError(
                    f"the fit starts at {self.time} = {fit.start:g}; give later times, or --initial"
                )
            return belief, run.take(slice(horizon)), 0
        past = forecasting.weighted(run.take(slice(complete.max(initial=0), measured)), self.usual_weight)
        future = forecasting.future_of(run, fit.step, horizon, len(self.forecast_times))
        return forecasting.after(space, belief, past)[0], future, 1

    def _onward(
        self, space: StateSpace, fit: TrajectoryFit, horizon: int | None
    ) -> tuple[Belief, Trajectory]:
        end = fit.ending
        run = forecasting.blank_run(space, np.array(end.times), np.zeros(len(self.inputs)))
        run.inputs[:] = end.inputs
        belief = Belief(np.array([*end.state, *fit.parameters.values()]), np.array(end.root))
        return belief, forecasting.future_of(run, fit.step, horizon, min(max(fit.rows // 4, 1), 100))

    def _bands(
        self, space: StateSpace, fit: TrajectoryFit, belief: Belief, run: Trajectory
    ) -> dict[str, tuple[Floats, Floats, Floats]]:
        run = forecasting.weighted(run, self.usual_weight)
        return forecasting.banded(space, belief, run, fit.freedom, self.spreads if self.gain else {})

    def _fit_for(self, label: str) -> TrajectoryFit:
        """Any label will do if all groups follow the same equations."""
        first, *others = self.fits.values()
        if label not in self.fits and any(other.equations != first.equations for other in others):
            raise InputError(
                f"each {self.group} has its own constants; give one of {listed(list(self.fits))}"
            )
        return self.fits.get(label, first)

    def _runs_in(self, table: Table, space: StateSpace, time: str) -> dict[str, Any]:
        times = table.columns[time := table.resolve(time)]
        if time in table.origins:
            if not self.origin:
                raise InputError(f"{time!r} holds dates, but the equations count time in numbers; give those")
            shift = np.datetime64(table.origins[time], "D") - np.datetime64(self.origin, "D")
            times = times + shift.astype(float)
        table = table.with_columns({self.time: times})
        measured = [name for name in self.noise if table.matching([name])]
        names = [self.time, *self.inputs, *measured]
        table = table.with_columns({name: table.columns[table.resolve(name)] for name in names})
        group = self.group if self.group and table.matching([self.group]) else None
        runs = trajectories_in(table, self.time, space.system.channels, self.inputs, group)
        check_inputs(runs, self.inputs)
        return runs


def check_inputs(runs: Mapping[str, Trajectory], inputs: list[str]) -> None:
    for label, run in runs.items():
        for place in np.flatnonzero(np.isnan(run.inputs).all(axis=0)):
            where = f" for {label!r}" * bool(label)
            raise InputError(f"the input {inputs[place]!r} has no value{where}; fill it in")


def _state(name: str, space: StateSpace) -> str:
    states = space.system.rates
    alike = [name] if name in states else [state for state in states if state.casefold() == name.casefold()]
    if len(alike) != 1:
        raise InputError(f"the system has no state {name[:50]!r}; {suggestion(name[:50], states)}")
    return alike[0]
