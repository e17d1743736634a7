"""A system of differential equations as people read it, with its trajectories and its phase portrait."""

from collections.abc import Iterator, Mapping
from itertools import combinations, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.views.blocks import Block, Chart, Grid, Headline, Remark, Trace
from skerry.views.regression import ESTIMATE_HEADER, equation, estimate_rows
from skerry_shared.errors import listed
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.export.to_latex import to_latex
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import SHORT, number_text, quoted, to_text
from skerry_shared.expression.tree import Name
from skerry_shared.models.dynamics.findings import DynamicsFindings
from skerry_shared.models.dynamics.system import parse_system
from skerry_shared.protocol.results import Result
from skerry_shared.record import Floats

MOST_GROUP_LINES = 60
MOST_CHARTS, MOST_PORTRAITS = 12, 3
FRONT_REACH = 3  # systems shown on each side of the pick
SHOWN_STEPS = 5
LOST = 0.5  # of a column's spread: the error of a trajectory that does not follow it


def blocks(result: Result) -> Iterator[Block]:
    found = result.found(DynamicsFindings)
    if not found.supported:
        yield Remark(_no_system(found))
    for state, rate in found.equations.items():
        left = rf"\frac{{d\,{to_latex(Name(state))}}}{{d\,{to_latex(Name(found.time))}}}"
        yield Headline(_equation(state, rate, SHORT), f"{left} = {to_latex(parse(rate), SHORT)}")
    for name, output in parse_system(found.model).outputs.items():
        yield equation(name, to_text(output.substituted(found.parameters)))
    if found.given:
        yield from _estimates(found)
    yield from map(Remark, [*_goodness(found), *found.remarks])
    for other in found.equivalents:
        yield Remark(f"Other values fit as well: {_values(other)}.")
    if len(found.front) > 1:
        yield _front(found)
    if result.job.get("horizon") or len(next(iter(found.fits.values())).ending.times) > 1:
        yield _forecast(found)


def charts(result: Result) -> Iterator[Chart]:
    found = result.found(DynamicsFindings)
    fits = {label: fit for label, fit in found.fits.items() if fit.curve}
    fitted = "one row ahead" if found.gain and any(fit.sample for fit in fits.values()) else "model"
    for name in islice(found.forecast, MOST_CHARTS):
        traces = [
            Trace(label or title, _axis(found, columns[found.time]), columns[name], style)  # type: ignore[arg-type]
            for label, fit in fits.items()
            for title, columns, style in (("data", fit.sample, "points"), (fitted, fit.curve, "line"))
            if name in columns
        ]
        if not found.groups:
            times = _axis(found, np.array(found.forecast_times))
            traces.append(Trace("90% band", times, found.lower[name], "band", found.upper[name]))
            traces.append(Trace("forecast", times, found.forecast[name], "dashed"))
        yield Chart(
            name if name in found.noise else f"{name}, which was not measured", found.time, name, traces
        )
    for across, up in islice(combinations(found.equations, 2), MOST_PORTRAITS):
        traces = [
            Trace(label or title, columns[across], columns[up], style)  # type: ignore[arg-type]
            for label, fit in fits.items()
            for title, columns, style in (("data", fit.sample, "points"), (fitted, fit.curve, "line"))
            if across in columns and up in columns
        ]
        yield Chart("Phase portrait", across, up, traces)
    if len(found.equations) == 1 and not found.inputs and not found.groups:
        yield from _phase_line(found)


def _equation(state: str, rate: str, digits: int) -> str:
    return f"{quoted(state)}' = {to_text(parse(rate), digits)}"


def _values(values: Mapping[str, float], digits: int = SHORT) -> str:
    return ", ".join(f"{name} = {number_text(value, digits)}" for name, value in values.items())


def _each(values: Mapping[str, float]) -> str:
    return listed([f"{value:.3g} in {name}" for name, value in values.items()], 12)


def _no_system(found: DynamicsFindings) -> str:
    walk = "a random walk" + " with a drift" * any(rate != "0" for rate in found.equations.values())
    trivial = walk if found.gain else "noise about a constant"
    text = f"The data supports no system of equations: none that was tried says clearly more than {trivial}."
    if len(found.equations) == 1 and found.data_period:
        text += " One state alone cannot swing; for that, give --model with a second, unmeasured state."
    return text


def _estimates(found: DynamicsFindings) -> Iterator[Grid]:
    if shared := list(estimate_rows(found)):
        yield Grid("Shared parameters" if found.groups else "Parameters", ESTIMATE_HEADER, shared, leads=True)
    names = {row[0] for row in shared}
    lines = [
        (label, *row)
        for label, fit in found.groups.items()
        for row in estimate_rows(fit)
        if row[0] not in names
    ]
    if lines:
        title = f"Parameters by {found.group}" + " (the first; --out saves them all)" * (
            len(lines) > MOST_GROUP_LINES
        )
        yield Grid(title, (str(found.group), *ESTIMATE_HEADER), lines[:MOST_GROUP_LINES], leads=True)


def _goodness(found: DynamicsFindings) -> Iterator[str]:
    rows = sum(fit.rows for fit in found.fits.values())
    start = f"From {_values(found.initial)} at {found.time} = {_stamp(found, found.start)}"
    start = f"Over {len(found.groups):,} trajectories" if found.groups else start
    if found.supported:
        yield f"{start}, the error (RMS) is {_each(found.errors)}, on {rows:,} rows."
    if found.gain:
        ahead, spread = _each(found.step_errors), _each(found.spreads)
        yield f"One row ahead the error is {ahead}. The data's standard deviation is {spread}."
    if found.gain and found.supported:
        lost = any(not error < LOST * found.spreads[name] for name, error in found.errors.items())
        yield (
            "No single trajectory follows all the rows, because of chaos, chance or a state that is missing. "
            "The equations were fitted to short stretches, and hold only over those."
            if lost
            else "The states drift a little from the equations, so those were fitted to short stretches."
        )
    if found.given:
        misfit = (
            f"Sum of squares {found.rss:.6g}"
            if found.chi_squared is None
            else f"Chi-squared {found.chi_squared:.6g}"
        )
        yield f"{misfit}, AIC {found.aic:.6g}." + f" The loss is {found.loss}." * (found.loss != "squared")
    unit = " days" * bool(found.origin)
    if found.data_period and (found.gain or found.misses_its_cycle):
        yield f"The data has a cycle of about {found.data_period:.3g}{unit}."
    if found.period and not found.groups:
        doubt = ", so they do not explain that cycle" * found.misses_its_cycle
        yield f"The equations swing with a period of about {found.period:.3g}{unit}{doubt}."


def _front(found: DynamicsFindings) -> Grid:
    pick = next((place for place, one in enumerate(found.front) if one.score == 0), 0)
    first = max(pick - FRONT_REACH, 0)
    rows = [
        (
            one.size,
            f"{one.error:.3g}" + " (one row ahead)" * bool(one.gain),
            f"{one.score:+.1f}",
            "; ".join(_equation(state, rate, 3) for state, rate in one.equations.items()),
        )
        for one in found.front[first : pick + FRONT_REACH]
    ]
    title = "Systems by size (a score of +2 is about 7 times less likely than the pick)"
    return Grid(title, ("constants", "error / spread", "score", "equations"), rows, marked=pick - first)


def _forecast(found: DynamicsFindings) -> Grid:
    steps = np.unique(np.linspace(0, len(found.forecast_times) - 1, SHOWN_STEPS).round().astype(int))
    rows = [
        (
            _stamp(found, found.forecast_times[step]),
            *(
                f"{own[step]:.5g} ({found.lower[name][step]:.4g} to {found.upper[name][step]:.4g})"
                for name, own in found.forecast.items()
            ),
        )
        for step in steps
    ]
    whose = f" of {found.group} {next(iter(found.groups))}" if found.groups else ""
    return Grid(f"Forecast{whose}, with its 90% band", (found.time, *found.forecast), rows)


def _phase_line(found: DynamicsFindings) -> Iterator[Chart]:
    ((state, text),) = found.equations.items()
    if {*(rate := parse(text)).names()} <= {state} and state in found.curve:
        values = np.linspace(np.nanmin(found.curve[state]), np.nanmax(found.curve[state]), 200)
        trace = Trace("model", values, evaluate(rate, {state: values}, len(values)))
        yield Chart("Phase portrait", state, f"{state}'", [trace], zero_line=True)


def _axis(found: DynamicsFindings, times: Floats) -> NDArray[Any]:
    return found.dates(times) if found.origin else times


def _stamp(found: DynamicsFindings, time: float) -> str:
    return str(found.stamps(np.array([time]))[0]) if found.origin else f"{time:.10g}"
