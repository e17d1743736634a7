"""Which parameters the data cannot determine, and why not."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.regression.inference.levenberg_marquardt import Minimum, minimise
from skerry_agents.regression.inference.linearisation import Decomposition, Mask, Regression
from skerry_shared.errors import listed
from skerry_shared.record import Floats

ENTANGLED = 100.0  # how many times the other parameters may widen an error
SAME_COST = 1e-9  # as a share
FLAT = 0.04  # of the rise in cost that the derivative promises

_REMARKS = (
    "The data cannot determine {}, on which the fit hardly depends.",
    "The data cannot determine {}, only a combination. Fix one with bounds, or drop it.",
    "The standard error exceeds the value for {}.",
    "The fit stops at a bound for {}, so take the standard errors as rough.",
    "The fit changes only in jumps with {}, so that has no standard error, and the others take it as known.",
)


class Doubts(NamedTuple):
    """Masks by group and parameter."""

    idle: Mask
    entangled: Mask
    vague: Mask
    at_bound: Mask
    jumping: Mask

    @property
    def undetermined(self) -> Mask:
        return self.idle | self.entangled

    def remarks(self, names: Sequence[str], labels: Sequence[str] = ()) -> Iterator[str]:
        """`labels` are those of the groups, if there are any."""
        for text, mask in zip(_REMARKS, self, strict=True):
            if mask.any():
                which = ", ".join(np.array(names)[mask.any(axis=0)])
                where = [label for label, own in zip(labels, mask, strict=False) if own.any()]
                if where and len(where) < len(labels):
                    which += f" in the group{'s' * (len(where) > 1)} {listed(where, 5)}"
                yield text.format(which)


def doubts_of(
    regression: Regression, fit: Minimum, local: Decomposition, noise: Floats, errors: Floats, unseen: Mask
) -> Doubts:
    free = regression.lower < regression.upper
    vague = (errors > np.abs(fit.points)) & np.isfinite(noise)[:, None]
    idle = (local.lengths == 0) & free
    suspects = vague & ~idle & ~regression.offsets
    if suspects.any():
        idle[suspects] = _flat(regression, fit, noise[:, None] / local.lengths, noise, suspects)
    # An offset may simply be near zero, unless it is tied to a parameter that has run away.
    loose = vague & (errors * local.lengths > ENTANGLED * noise[:, None])
    runaway = (loose & ~regression.offsets & ~idle).any(axis=1, keepdims=True)
    entangled = (unseen | (loose & runaway)) & ~idle
    at_bound = ((fit.points == regression.lower) | (fit.points == regression.upper)) & free
    jumping = idle & regression.jumps
    return Doubts(idle & ~jumping, entangled, vague & ~idle & ~entangled, at_bound, jumping)


def pinned(regression: Regression, fit: Minimum, guess: Floats, stop: Flag) -> Floats:
    """Of a continuum of equal fits, the one whose last redundant parameters are at their guess, 0 or 1.

    `guess` is NaN where there is none.
    """
    points, factors, count = fit.points.copy(), fit.factors.copy(), len(regression.names)
    held = np.tile(regression.shared | (regression.lower == regression.upper), (len(points), 1))
    slack = SAME_COST * np.abs(fit.costs) + regression.rows * (64 * regression.rounding) ** 2
    redundant = Decomposition(factors, held).unseen(np.eye(count)[None])
    for slot in np.flatnonzero(redundant.any(axis=0))[::-1]:
        for value in (guess[slot], 0.0, 1.0):
            groups = np.flatnonzero(Decomposition(factors, held).unseen(np.eye(count)[None])[:, slot])
            if len(groups) and regression.lower[slot] <= value <= regression.upper[slot]:
                starts, holding = points[groups], held[groups]
                starts[:, slot], holding[:, slot] = value, True
                bounds = (
                    np.where(holding, starts, regression.lower),
                    np.where(holding, starts, regression.upper),
                )
                trial = minimise(regression.linearise, starts, groups, bounds, 1e-9 * slack[groups], stop)
                same = trial.costs <= (fit.costs + slack)[groups]
                kept = groups[same]
                points[kept], factors[kept], held[kept] = (
                    trial.points[same],
                    trial.factors[same],
                    holding[same],
                )
    return points


def _flat(regression: Regression, fit: Minimum, steps: Floats, noise: Floats, suspects: Mask) -> Mask:
    """Whether a step that should show above the noise barely does, as when a decay is over at once."""
    groups, slots = np.nonzero(suspects)
    moves = np.eye(len(regression.names))[slots] * np.nan_to_num(steps[suspects])[:, None]
    costs = [regression.linearise(fit.points[groups] + sign * moves, groups).costs for sign in (1, -1)]
    return np.asarray((np.abs(costs - fit.costs[groups]) < FLAT * noise[groups] ** 2).any(axis=0))
