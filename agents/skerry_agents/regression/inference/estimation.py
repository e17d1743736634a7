"""Covariance, intervals and derived quantities at an optimum, for each group and for what they share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from skerry_agents.problems.contract import Flag
from skerry_agents.regression.inference.identifiability import Doubts, doubts_of
from skerry_agents.regression.inference.levenberg_marquardt import Minimum
from skerry_agents.regression.inference.linearisation import (
    Decomposition,
    Indices,
    Linearise,
    Mask,
    Regression,
    Scale,
)
from skerry_agents.regression.inference.profile_likelihood import Profiles
from skerry_agents.regression.inference.shared_parameters import Marginal, conditional
from skerry_shared.expression.differentiation import derivative
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.tree import Expression, Name
from skerry_shared.record import Floats
from skerry_shared.regression.estimates import LEVEL, Estimates

TRACES_AT_ONCE = 4096
EXACT = 1e4  # times the rounding: below this noise, a profile would trace nothing but rounding
MARGINAL_GAIN = 1e-7
HURRIED = "Time ran out before every interval had been profiled, so some come from the standard errors."


class Inference(NamedTuple):
    groups: list[Estimates]  # each with every parameter
    shared: Estimates  # of the shared and the fixed parameters, and of what derives from them alone
    doubts: Doubts
    rank: int  # the number of parameters that the data determines
    noise_ratios: Floats  # each group's scatter, as a multiple of that of all
    converged: bool  # whether no step promises a gain that would stand out from the noise
    remarks: list[str]

    @property
    def profiled(self) -> bool:
        """Whether there was time for every profile that was asked for."""
        return HURRIED not in self.remarks


class Quantities:
    """The parameters, and then the quantities that are derived from them."""

    def __init__(self, regression: Regression, derived: Mapping[str, Expression]) -> None:
        self._parameters = parameters = regression.names
        self.names = [*parameters, *derived]
        self._derived = [
            (formula, *(derivative(formula, name) for name in parameters)) for formula in derived.values()
        ]
        common = set(np.array(parameters)[regression.shared | (regression.lower == regression.upper)])
        formulas = [*map(Name, parameters), *derived.values()]
        self.shared = np.array([common.issuperset(formula.names()) for formula in formulas])

    def __call__(self, points: Floats, numbers: Indices) -> tuple[Floats, Floats]:
        count = len(self._parameters)
        gradients = (numbers[:, None] == np.arange(count)).astype(np.float64)
        values = points[np.arange(len(points)), np.minimum(numbers, count - 1)]
        for number, formulas in enumerate(self._derived, count):
            if len(rows := np.flatnonzero(numbers == number)):
                named = dict(zip(self._parameters, points[rows].T, strict=True))
                value, *slopes = (evaluate(formula, named, len(rows)) for formula in formulas)
                values[rows], gradients[rows] = value, np.transpose(slopes)
        return values, gradients

    def all_at(self, points: Floats) -> tuple[Floats, Floats]:
        count = len(self.names)
        values, gradients = self(np.repeat(points, count, axis=0), np.tile(np.arange(count), len(points)))
        return values.reshape(-1, count), gradients.reshape(len(points), count, -1)


@np.errstate(all="ignore")
def estimate(
    regression: Regression, optima: Floats, derived: Mapping[str, Expression], stop: Flag, *, profile: bool
) -> Inference:
    """`optima` has a row for each group. Without `profile`, intervals are Wald's, from the covariance."""
    groups, fixed = np.arange(len(optima)), regression.lower == regression.upper
    whole = regression = replace(regression, shared=regression.shared & ~fixed)
    alone = fit = Minimum(optima, *regression.linearise(optima, groups))
    if whole.shared.any():
        regression = replace(whole, linearise=conditional(whole, alone))
        fit = Minimum(optima, *regression.linearise(optima, groups))
    local = Decomposition(fit.factors, fixed)
    own_ranks = Decomposition(alone.factors, fixed | whole.shared).rank
    rank = int(own_ranks.sum() + local.rank[0] - own_ranks[0])
    noise, freedom = _noise(whole, alone.costs, own_ranks, rank)

    quantities = Quantities(whole, derived)
    values, gradients = quantities.all_at(optima)
    unseen = local.unseen(gradients) | ~np.isfinite(values)
    spreads = np.hypot.reduce(gradients @ local.root, axis=2)
    errors = np.where(unseen | np.isnan(spreads), np.inf, np.where(spreads > 0, noise[:, None] * spreads, 0))
    quantiles = stdtrit(np.maximum(freedom, 1), (1 + LEVEL) / 2)
    ends = values[..., None] + (quantiles[:, None] * errors)[..., None] * [-1, 1]
    count, remarks = len(whole.names), []
    doubts = doubts_of(regression, fit, local, noise, errors[:, :count], unseen[:, :count])
    ends[:, :count][doubts.undetermined] = np.nan
    if profile:
        wanted = (errors > 0) & (errors < np.inf) & (noise > EXACT * whole.rounding)[:, None]
        traced = _traced(whole, regression.linearise, optima, quantities, wanted, quantiles * noise, stop)
        remarks += [HURRIED] if np.isnan(traced[wanted]).any() else []
        ends = np.where(np.isnan(traced), ends, traced)
    ends = np.where(np.isnan(ends), [-np.inf, np.inf], ends)
    ends[:, :count] = ends[:, :count].clip(whole.lower[:, None], whole.upper[:, None])

    roots = np.where(local.root == 0, 0, local.root * noise[:, None, None])
    promises = Decomposition(fit.factors, fixed | doubts.at_bound).promise
    pooled = _noise(replace(whole, shared=~fixed), alone.costs, own_ranks, rank)[0]
    table = _Table(quantities.names, values, errors, ends, roots, doubts.undetermined, freedom)
    return Inference(
        [table.estimates(group, np.arange(len(quantities.names))) for group in groups.tolist()],
        table.estimates(0, np.flatnonzero(quantities.shared)),
        doubts,
        rank,
        np.nan_to_num(noise / pooled, nan=1, posinf=np.inf),
        not (promises > (count + 4) * noise**2)[~doubts.undetermined.any(axis=1)].any(),
        remarks + ["Standard errors need more rows than parameters."] * bool((freedom <= 0).any()),
    )


def _noise(regression: Regression, costs: Floats, own_ranks: Indices, rank: int) -> tuple[Floats, Floats]:
    """The deviation of a weighted residual in each group, and the degrees of freedom behind it.

    Groups that share nothing are separate fits by least squares, so each has its own.
    """
    rows, freedom = regression.rows, (regression.rows - own_ranks).astype(np.float64)
    if regression.scale == Scale.KNOWN:
        return np.ones(len(rows)), np.full(len(rows), np.inf)
    squares = costs if regression.scale == Scale.UNKNOWN else rows.astype(np.float64)
    if regression.shared.any() or regression.scale == Scale.FITTED:
        squares, freedom = np.full(len(rows), squares.sum()), np.full(len(rows), float(rows.sum() - rank))
    return np.where(freedom > 0, np.maximum(np.sqrt(squares / freedom), regression.rounding), np.inf), freedom


def _traced(
    regression: Regression,
    linearise: Linearise,
    optima: Floats,
    quantities: Quantities,
    wanted: Mask,
    heights: Floats,
    stop: Flag,
) -> Floats:
    """Both ends of each `wanted` quantity of each group, and NaN for the rest."""
    ends = np.full((*wanted.shape, 2), np.nan)

    def trace(linearise: Linearise, bounds: tuple[Floats, Floats], chosen: Mask) -> None:
        traces = np.argwhere(np.stack([chosen, chosen], axis=2))
        for start in range(0, len(traces), TRACES_AT_ONCE):
            groups, numbers, sides = traces[start : start + TRACES_AT_ONCE].T
            profiles = Profiles(
                linearise, quantities, bounds, stop, groups, numbers, 2.0 * sides - 1, heights[groups] ** 2
            )
            ends[groups, numbers, sides] = profiles.ends(optima[groups])

    if (common := (wanted & quantities.shared)[:1]).any():
        marginal = Marginal(regression, optima, stop, MARGINAL_GAIN)
        held = [np.where(regression.shared, bound, optima[0]) for bound in marginal.bounds]
        trace(marginal, (held[0], held[1]), common)
        ends[:] = ends[0]
    trace(linearise, (regression.lower, regression.upper), wanted & ~quantities.shared)
    return ends


class _Table(NamedTuple):
    """Arrays by group, and then by quantity or parameter."""

    names: list[str]
    values: Floats
    errors: Floats
    ends: Floats
    roots: Floats
    undetermined: Mask
    freedom: Floats

    def estimates(self, group: int, numbers: Indices) -> Estimates:
        def named(rows: Floats, chosen: Indices) -> dict[str, Any]:
            return dict(zip([self.names[number] for number in chosen], rows[chosen].tolist(), strict=True))

        slots, derived = np.split(numbers, [np.searchsorted(numbers, self.roots.shape[1])])
        root, unknown = self.roots[group, slots], np.isinf(self.errors[group, slots])
        covariance = np.where(unknown | unknown[:, None], np.inf, root @ root.T)
        return Estimates(
            parameters=named(self.values[group], slots),
            standard_errors=named(self.errors[group], slots),
            intervals=named(self.ends[group], numbers),
            derived=named(self.values[group], derived),
            derived_errors=named(self.errors[group], derived),
            covariance=np.where(np.isnan(covariance), np.inf, covariance).tolist(),
            covariance_root=root.tolist(),
            freedom=self.freedom[group],
            undetermined=[self.names[slot] for slot in slots if self.undetermined[group, slot]],
        )
