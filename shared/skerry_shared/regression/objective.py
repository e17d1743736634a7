"""An objective says what an error is: a negative log-likelihood, from which all else is derived.

Its parts are formulas in the target `y`, the formula's value `f`, a row's prior weight `w` (one over its
variance, or its number of trials), the scale `s` of the errors and a shape `c`. NumPy evaluates them here,
and the kernels run the same formulas on the tape. The cost of a row is

    log(s) + misfit(y, f, w, s, c) + normaliser(y, w, c)
"""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import ClassVar, Self, TypeAlias

import numpy as np
from pydantic import Field

from skerry_shared.data.norms import root_mean_square
from skerry_shared.expression.differentiation import derivative
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.tree import Expression, Name
from skerry_shared.record import Floats, Record
from skerry_shared.regression.scale import MOST_SCALE_STEPS, secant_step

Values: TypeAlias = Floats | float  # one for each row, or one for all

SURVEY_ROWS = 4096  # enough to tell a shape, or the best constant
SHAPE_GRID, SHAPE_ZOOMS = 9, 3
SCALE_TOLERANCE = 1e-9
ROUNDING = float(np.finfo(float).eps)
TINY = 1e-300

_derivative = lru_cache(maxsize=64)(derivative)


class Objective(Record):
    family: ClassVar[str]  # the value of `loss` that asks for it, among others
    description: ClassVar[str]
    reweighted: ClassVar[bool] = True  # if not, plain least squares minimises it
    resistant: ClassVar[bool] = False  # to outliers
    log_link: ClassVar[bool] = False  # its usual linear model is one for the logarithm of the value
    gives_median: ClassVar[bool] = False  # and not the mean
    even: ClassVar[bool] = False  # whether rows of one weight have errors of one size, whatever their values
    counted: ClassVar[bool] = False  # whether a weight counts trials, so that its size matters
    two_classes: ClassVar[bool] = False  # whether the formula tells yes from no
    slope_prior: ClassVar[float] = math.inf  # the variance that a linear model's slopes share beforehand

    MISFIT: ClassVar[str]  # near 0 where f = y
    SPREAD: ClassVar[str]  # one over the root of the Fisher information about f
    WORKING_SPREAD: ClassVar[str] = ""  # in its place while fitting, if that converges better
    NORMALISER: ClassVar[str] = "log(2*pi/w)/2"
    RESIDUAL: ClassVar[str] = ""  # if not (y - f)/spread
    PILOT: ClassVar[str] = "y"  # a value of f at which to start

    name: str = ""
    scale: float = Field(default=1.0, gt=0)
    shape: float = Field(default=1.0, gt=0)
    known: bool = False  # whether the scale is given, and not estimated

    @classmethod
    def starting(cls, y: Floats) -> Self:
        """With a shape that will do until there is a fit."""
        return cls()

    @classmethod
    def fault(cls, y: Floats) -> str | None:
        """Why it cannot describe this target, with the cure."""
        return None

    @classmethod
    def is_plausible(cls, y: Floats) -> bool:
        """Whether `auto` should try it."""
        return cls.fault(y) is None

    @classmethod
    def shapes(cls, y: Floats) -> tuple[float, float] | None:
        """The range of the shape, if it has one."""
        return None

    @property
    def loss(self) -> str:
        return self.family

    @property
    def parameters(self) -> int:
        """How many numbers are estimated to describe the errors."""
        return (not self.known) + ("c" in self.misfit.names())

    @property
    def power(self) -> float:
        """Of the scale, by which the misfit is divided."""
        return 2.0

    @property
    def misfit(self) -> Expression:
        return parse(self.MISFIT)

    @property
    def slope(self) -> Expression:
        return _derivative(self.misfit, "f")

    @property
    def score(self) -> Expression:
        """Its mean is 1 at the likeliest scale."""
        return -Name("s") * _derivative(self.misfit, "s")

    @property
    def working_spread(self) -> Expression:
        return parse(self.WORKING_SPREAD or self.SPREAD)

    def response(self, formula: Expression) -> Expression:
        """What a formula predicts of the target: the inverse of the link."""
        return formula

    def link(self, prediction: Expression) -> Expression:
        """The formula whose `response` is this."""
        return prediction

    def for_response(self) -> "Objective":
        """The same errors, for a formula that is the `response` itself."""
        return self

    def is_credible(self, y: Floats, f: Floats, w: Values) -> bool:
        """Whether the residuals, at this scale, bear it out. If not, only a user who asks for it gets it."""
        return True

    def doubt(self, plainest: "Objective") -> float:
        """The nats that it must gain on the plainest kind that suits, besides those of its parameters."""
        return 0.0

    def summary(self, y: Floats, f: Floats, w: Values) -> str:
        """What a reader should know of a fit besides the `description`, as a clause."""
        return ""

    def values(self, part: Expression | str, y: Values, f: Values, w: Values) -> Floats:
        """One of its formulas, on these rows."""
        columns = {"y": y, "f": f, "w": w, "s": self.scale, "c": self.shape}
        return evaluate(parse(part) if isinstance(part, str) else part, columns, np.broadcast(y, f, w).size)

    def normaliser(self, y: Floats, w: Values) -> Floats:
        return self.values(self.NORMALISER, y, y, w)

    def costs(self, y: Floats, f: Values, w: Values = 1.0) -> Floats:
        """The negative log-likelihood of each row, in nats: infinite where `f` is impossible."""
        with np.errstate(invalid="ignore"):
            costs = math.log(self.scale) + self.values(self.misfit, y, f, w) + self.normaliser(y, w)
        return np.where(np.isnan(costs), np.inf, costs)

    def pilot(self, y: Floats, w: Values = 1.0) -> tuple[Floats, Floats]:
        """The targets and root weights, up to a factor, of a least-squares problem with a similar optimum."""
        start = self.values(self.PILOT, y, y, w)
        spread = self.values(self.SPREAD, y, start, w)
        return start, spread.min() / spread

    def working(self, y: Floats, f: Floats, w: Values = 1.0) -> tuple[Floats, Floats]:
        """The residuals and root weights of the next round of reweighted least squares."""
        spread = self.values(self.working_spread, y, f, w)
        with np.errstate(all="ignore"):
            return np.where(
                spread < np.inf, -self.values(self.slope, y, f, w) * spread * spread, 0
            ), 1 / spread

    def information(self, y: Floats, f: Floats, w: Values = 1.0) -> Floats:
        """Root weights for the Jacobian, whose normal matrix is then the inverse of the covariance."""
        return 1 / self.values(self.SPREAD, y, f, w)

    def residuals(self, y: Floats, f: Values, w: Values = 1.0) -> Floats:
        """In units of each row's own spread."""
        return self.values(self.RESIDUAL or f"(y - f)/({self.SPREAD})", y, f, w)

    def spread(self, f: Floats, w: Values = 1.0) -> Floats:
        """The typical error of a new row."""
        return self.values(self.SPREAD, f, f, w)

    def quantile(
        self, p: float, f: Floats, w: Values = 1.0, error: Values = 0.0, freedom: float = math.inf
    ) -> Floats:
        """Of a new row, if `f` has this standard `error` and the scale these degrees of `freedom`."""
        return f + self.deviate(p, freedom) * np.hypot(self.spread(f, w), error)

    def shifted(self, curve: Floats, shifts: Floats) -> Floats:
        """An end of a confidence band. A link function can keep a probability one, or a rate positive."""
        return curve + shifts

    def deviate(self, p: float, freedom: float) -> float:
        """The quantile of Student's t, or of the normal distribution if the scale is known."""
        if self.known or freedom == math.inf:
            return NormalDist().inv_cdf(p)
        from scipy.special import stdtrit

        return float(stdtrit(freedom, p)) if freedom > 0 else math.copysign(math.inf, p - 0.5)

    def fitted(self, y: Floats, f: Values, w: Values = 1.0, spent: int = 0) -> Self:
        """With the likeliest shape and scale; the scale allows for the `spent` parameters of the formula."""
        objective = self._reshaped(*thinned(y, f, w))
        if self.known:
            return objective
        scale = objective.rescaled(y, f, w).scale * math.sqrt(len(y) / max(len(y) - spent, 1))
        return objective.model_copy(update={"scale": scale})

    def rescaled(self, y: Floats, f: Values, w: Values = 1.0) -> Self:
        """With the likeliest scale, even if that is known."""
        least, score = self.least_scale(y, w), self.score
        scale = root_mean_square(self._with_scale(1.0).residuals(y, f, w))
        scale, step, excess = max(scale if scale < math.inf else 1.0, least), 0.0, 0.0
        for _ in range(MOST_SCALE_STEPS):
            mean = float(self._with_scale(scale).values(score, y, f, w).mean())
            if not mean < math.inf:
                break
            last_excess, excess = excess, math.log(max(mean, TINY)) / self.power
            step = secant_step(excess, last_excess, step)
            before, scale = scale, max(scale * math.exp(max(min(step, 100), -100)), least)
            if abs(scale / before - 1) < SCALE_TOLERANCE:
                break
        return self._with_scale(scale)

    def least_scale(self, y: Floats, w: Values) -> float:
        """The scale that the rounding of floats explains, which an exact fit has."""
        rounding = np.abs(self._with_scale(1.0).residuals(y, y * (1 + ROUNDING), w))
        return max(float(np.median(rounding)) or float(rounding.mean()), TINY)

    def best_constant(self, y: Floats, w: Values = 1.0) -> float:
        """Near enough to serve as a reference."""
        target, weights = self.pilot(y, w)
        means = [np.average(target, weights=weights**2), np.average(target, weights=np.ones(len(y)) * w)]
        constants = [float(constant) for constant in (*means, *np.quantile(target, [0.1, 0.5, 0.9]))]
        return min(constants, key=lambda constant: self.rescaled(y, constant, w).costs(y, constant, w).sum())

    def _with_scale(self, scale: float) -> Self:
        return self.model_copy(update={"scale": scale})

    def _reshaped(self, y: Floats, f: Floats, w: Floats) -> Self:
        """By a grid search on the profile likelihood, which zooms in on its best point."""
        if (limits := self.shapes(y)) is None:
            return self
        low, high = limits
        for _ in range(SHAPE_ZOOMS):
            grid = np.geomspace(low, high, SHAPE_GRID).tolist()
            trials = [self.model_copy(update={"shape": shape}) for shape in grid]
            trials = trials if self.known else [trial.rescaled(y, f, w) for trial in trials]
            best = int(np.argmin([trial.costs(y, f, w).sum() for trial in trials]))
            low, high = grid[max(best - 1, 0)], grid[min(best + 1, SHAPE_GRID - 1)]
        return trials[best]


class MEstimator(Objective):
    """A loss that is not taken for the true likelihood, so that standard errors need Huber's sandwich."""

    def information(self, y: Floats, f: Floats, w: Values = 1.0) -> Floats:
        roots = np.sqrt(np.ones(len(y)) * w)
        step = self._bandwidth(y, f, roots)
        with np.errstate(all="ignore"):
            # From the residuals alone, so that no step is lost in the rounding of f.
            above, here, below = (
                self.values(self.slope, y - f, side * step / roots, w) / roots for side in (1, 0, -1)
            )
            precision = np.abs(np.mean(above - below)) / root_mean_square(here) / (2 * step)
        return np.asarray(roots * (precision if 0 < precision < math.inf else 1 / self.scale))  # if exact

    def _bandwidth(self, y: Floats, f: Floats, roots: Floats) -> float:
        """Over which the slope of the loss is differenced."""
        return 1e-4 * self.scale


def thinned(*columns: Values) -> tuple[Floats, ...]:
    """A few thousand rows, at an irrational stride so that no period in the table can hide."""
    arrays = np.broadcast_arrays(*columns)
    if (rows := len(arrays[0])) <= SURVEY_ROWS:
        return tuple(arrays)
    chosen = (np.arange(SURVEY_ROWS) * (math.sqrt(5) - 1) / 2 % 1 * rows).astype(np.intp)
    return tuple(array[chosen] for array in arrays)
