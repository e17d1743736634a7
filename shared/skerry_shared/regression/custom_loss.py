"""An M-estimator whose loss the user gives as text, in the target `y` and the prediction `f`."""

import math
from typing import Literal, Self

import numpy as np
from pydantic import Field

from skerry_shared.data.norms import deviation, root_mean_square
from skerry_shared.errors import InputError
from skerry_shared.expression.differentiation import derivative
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import MAX_LENGTH, parse
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import Expression, Name, apply
from skerry_shared.record import Floats
from skerry_shared.regression.objective import ROUNDING, TINY, MEstimator, Values, thinned

EXTREME = 1e60  # so that the fourth power of an error is a float
NUDGE = 1e-100  # so that y*log(f) is 0 at y = f = 0
PERCENTILES = np.linspace(0, 1, 101)


class Custom(MEstimator):
    """A row costs w*loss/(p*s^p), where the loss grows as the power p of the error."""

    name: Literal["custom"] = "custom"
    family = "custom"
    description = "the loss that was given"
    even = True

    SPREAD = "c/sqrt(w)"  # the shape is the root mean square of the residuals

    text: str = Field(max_length=MAX_LENGTH)
    growth: float = 2.0
    centre: float | None = None  # the mean target, if the loss is not least at f = y
    floor: float = 0.0  # of the loss, in that case
    size: float = 1.0  # the standard deviation of the target
    percentiles: tuple[float, ...] = ()  # of the residuals

    @classmethod
    def of(cls, loss: Expression, y: Floats) -> Self:
        """Probe the loss on this target, for where it is least and how it grows."""
        (y,) = thinned(y)
        size = deviation(y) or abs(float(y[0])) or 1.0
        if not 1 / EXTREME < size < EXTREME:
            raise InputError("the target is too large or small for a loss given as text; change its unit")

        def at(f: Values) -> Floats:
            return evaluate(loss, {"y": y, "f": f}, len(y))

        def rise(share: float) -> Floats:
            """From f = y, on either side. The steps keep the sign of y, as the loss may need."""
            step = share * (np.minimum(np.abs(y), size) + size * (y == 0))
            return np.array([at(y + step), at(y - step)]) - least

        text, least = to_text(loss), at(y + NUDGE)
        with np.errstate(all="ignore"):
            if np.isfinite(least).all() and not (rise(1e-3) < -1e-12 * np.abs(least)).any():
                growth = np.nan_to_num(np.log2(np.nansum(rise(0.2)) / np.nansum(rise(0.1))), nan=2)
                return cls(text=text, size=size, shape=size, growth=float(np.clip(growth, 1, 4)))
        reach = np.geomspace(1e-6, 1e6, 121) * max(float(np.abs(y).max()), 1.0)
        lows = np.array([np.fmin.reduce(at(f)) for f in (*-reach[::-1], *reach)])
        if not np.isfinite(at((y + y.mean()) / 2)).all() or not np.isfinite(lows).any():
            raise InputError(f"the loss {text} is undefined on this target; change it")
        if np.fmin(lows[0], lows[-1]) < np.fmin.reduce(lows[10:-10]) - 1:  # still falling in the last decade
            raise InputError(f"the loss {text} falls without end; give one such as abs(y - f)")
        floor = min(float(np.nanmin(lows)), 0.0)
        return cls(text=text, size=size, shape=size, centre=float(y.mean()), floor=floor)

    @property
    def loss(self) -> str:
        return self.text

    @property
    def power(self) -> float:
        return self.growth

    @property
    def misfit(self) -> Expression:
        loss = parse(self.text)
        least = loss.substituted({"f": Name("y") + NUDGE}) if self.centre is None else self.floor
        return Name("w") * (loss - least) / Name("s") ** self.growth / self.growth

    @property
    def working_spread(self) -> Expression:
        """From the greater of the curvature and the secant to f = y, which serves for a loss with a kink."""
        nearest = self.size * (1e-7 if self.centre is None else 1.0)
        secant = apply("abs", self.slope) / apply("max", parse("abs(y - f)"), nearest)
        return 1 / apply("sqrt", apply("max", secant, derivative(self.slope, "f")) + 1e-6 / self.size**2)

    def pilot(self, y: Floats, w: Values = 1.0) -> tuple[Floats, Floats]:
        target, weights = super().pilot(y, w)
        return target if self.centre is None else (target + self.centre) / 2, weights

    def least_scale(self, y: Floats, w: Values) -> float:
        return ROUNDING * min(self.size, 1.0)

    def fitted(self, y: Floats, f: Values, w: Values = 1.0, spent: int = 0) -> Self:
        residuals = (y - f) * np.sqrt(w) * math.sqrt(len(y) / max(len(y) - spent, 1))
        percentiles = tuple(np.quantile(residuals, PERCENTILES, method="weibull").tolist())
        shape = max(root_mean_square(residuals), TINY)
        return super().fitted(y, f, w, spent).model_copy(update={"shape": shape, "percentiles": percentiles})

    def information(self, y: Floats, f: Floats, w: Values = 1.0) -> Floats:
        loss, shift = parse(self.text), self.size / 3
        if np.allclose(
            self.values(loss, y, f, w),
            self.values(loss, y + shift, f + shift, w),
            1e-3,
            1e-9 * self.size**self.growth,
        ):
            return super().information(y, f, w)
        # It depends on more than the residual, as a quasi-likelihood does, whose dispersion is Pearson's.
        residuals, weights = self.working(y, f, w)
        return weights / max(root_mean_square(residuals * weights), ROUNDING)

    def quantile(
        self, p: float, f: Floats, w: Values = 1.0, error: Values = 0.0, freedom: float = math.inf
    ) -> Floats:
        """From the residuals themselves, as the loss says nothing of their distribution."""
        middle, own = np.interp([0.5, p], PERCENTILES, self.percentiles)
        reach = np.hypot((own - middle) / np.sqrt(w), self.deviate(p, freedom) * error)
        return np.asarray(f + middle / np.sqrt(w) + np.copysign(reach, p - 0.5))

    def _bandwidth(self, y: Floats, f: Floats, roots: Floats) -> float:
        """Wide enough to take in many rows, since the slope may jump."""
        return 2.5 * max(float(np.median(np.abs(y - f) * roots)), 1e-9 * self.size) / math.pow(len(y), 0.2)
