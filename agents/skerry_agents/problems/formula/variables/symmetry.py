"""Symmetry and separability, read from the gradients of a surrogate, after Udrescu and Tegmark's AI Feynman.

If the target depends on two columns only through x + y or x - y, its gradients by them are equal or opposite
on every row. The same holds for their squares, and for their logarithms, which gives products and quotients.
Such a pair becomes one column, if the surrogate then fits no worse, and the test is repeated on the rest.
A column by which the target's elasticity is constant is a factor of it, and is divided out.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.formula.variables.reduction import Reduction, product
from skerry_agents.problems.formula.variables.surrogate import fitted_surrogate
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.tree import Expression, Name
from skerry_shared.record import Floats

ROWS, FEWEST_ROWS = 400, 60
MOST_COLUMNS = 20
MOST_FITS = 6
WIDE = 30.0  # a column of one sign whose values span this ratio is seen on a log scale
GOOD, USELESS = 0.1, 0.7  # errors of a surrogate
MISMATCH = 0.35  # the most by which two gradients may differ, as a share of their size
INERT = 0.02  # a column with this share of the largest gradient has no effect that the surrogate can see
LOGARITHM = 0  # among powers
POWERS = ((1, 1), (2, 2), (1, 2), (2, 1), (LOGARITHM, LOGARITHM))
EXPONENT_RATIOS = (1.0, 2.0, 0.5, 3.0, 1 / 3)
PLAIN_ENOUGH = 0.2  # on a log scale
STEADY = 0.1  # the most by which the elasticity of a factor may miss a half or a whole number


class _Fit(NamedTuple):
    variables: tuple[Expression, ...]
    values: Floats
    gradients: Floats
    error: float


class _Merger(NamedTuple):
    mismatch: float
    pair: tuple[int, int]
    merged: Expression


class _Sample(NamedTuple):
    """Rows, as the surrogate sees them. Any rising function of the target has the same symmetries."""

    columns: Mapping[str, Floats]
    target: Floats
    by_magnitude: bool  # signs are ignored, and everything is on a log scale

    @property
    def has_log_target(self) -> bool:
        return self.by_magnitude or not np.ptp(np.sign(self.target))

    def fit(self, variables: tuple[Expression, ...]) -> _Fit:
        values = np.column_stack([evaluate(one, self.columns, len(self.target)) for one in variables])
        sizes, heights = np.abs(values), np.abs(self.target)
        wide = self.by_magnitude | (np.ptp(np.sign(values), axis=0) == 0) & (
            sizes.max(0) > WIDE * sizes.min(0)
        )
        inputs = np.where(wide, np.log(sizes), values)
        target = (
            np.log(heights) if self.has_log_target else np.arcsinh(self.target / np.quantile(heights, 0.25))
        )
        spreads = np.append(inputs.std(axis=0), target.std())
        if not (np.isfinite(spreads).all() and spreads.all()):
            return _Fit(variables, values, values, np.inf)
        error, gradients = fitted_surrogate(inputs, target)
        return _Fit(variables, values, np.where(wide, gradients / values, gradients), error)


def reductions(columns: Mapping[str, Floats], target: Floats) -> list[Reduction]:
    """To ever fewer variables that seem to say as much of the target. None, if no symmetry shows."""
    if len(target) < FEWEST_ROWS or not 2 <= len(columns) <= MOST_COLUMNS:
        return []
    sample = _Sample({name: values[:ROWS] for name, values in columns.items()}, target[:ROWS], False)
    with np.errstate(all="ignore"):
        fit = sample.fit(tuple(map(Name, columns)))
        found = list(_reductions(sample, fit))
        if fit.error > GOOD:
            sample = sample._replace(by_magnitude=True)
            found += _reductions(sample, sample.fit(fit.variables))
    return list(dict.fromkeys(found))


def _reductions(sample: _Sample, fit: _Fit) -> Iterator[Reduction]:
    if fit.error > USELESS:
        return
    mergers = _disjoint_mergers(fit)
    for _ in range(MOST_FITS):
        if not mergers:
            break
        gone = {place for merger in mergers for place in merger.pair}
        kept = [one for place, one in enumerate(fit.variables) if place not in gone]
        trial = sample.fit((*kept, *(merger.merged for merger in mergers)))
        if trial.error <= fit.error:
            fit, mergers = trial, _disjoint_mergers(trial)
            yield Reduction(fit.variables)
        else:
            mergers = mergers[:-1]
    if sample.has_log_target:
        elasticities = fit.gradients * fit.values
        powers = np.round(2 * np.median(elasticities, axis=0)) / 2
        powers *= np.quantile(np.abs(elasticities - powers), 0.7, axis=0) < STEADY
        rest = tuple(one for one, power in zip(fit.variables, powers, strict=True) if not power)
        if powers.any() and rest:
            yield Reduction(rest, product(zip(fit.variables, powers.tolist(), strict=True)))


def _disjoint_mergers(fit: _Fit) -> list[_Merger]:
    """The likeliest first."""
    chosen: list[_Merger] = []
    for merger in sorted(_mergers(fit), key=lambda merger: merger.mismatch):
        if not any(set(merger.pair) & set(other.pair) for other in chosen):
            chosen.append(merger)
    return chosen


def _mergers(fit: _Fit) -> Iterator[_Merger]:
    effects = np.median(np.abs(fit.gradients * (fit.values - np.median(fit.values, axis=0))), axis=0)
    for pair in combinations(np.flatnonzero(effects > INERT * effects.max()).tolist(), 2):
        for powers in POWERS:
            # The slopes of the target by those powers of the two.
            first, second = (
                fit.gradients[:, place] * fit.values[:, place] ** (1 - power) / (power or 1)
                for place, power in zip(pair, powers, strict=True)
            )
            measured = float(np.median(second / first))
            plain = (1.0,) if all(powers) else EXPONENT_RATIOS
            distance, ratio = min(
                (abs(np.log(abs(measured) / one)), np.copysign(one, measured)) for one in plain
            )
            misses = np.abs(second - ratio * first) / (np.abs(second) + np.abs(ratio * first))
            if distance < PLAIN_ENOUGH and (mismatch := float(np.quantile(misses, 0.7))) < MISMATCH:
                yield _Merger(
                    mismatch, pair, _merged([fit.variables[place] for place in pair], powers, ratio)
                )


def _merged(pair: list[Expression], powers: tuple[int, int], ratio: float) -> Expression:
    if not any(powers):
        return product(zip(pair, (1, ratio) if abs(ratio) >= 1 else (1 / ratio, 1), strict=True))
    first, second = (product([one]) for one in zip(pair, powers, strict=True))
    return first + second if ratio > 0 else first - second
