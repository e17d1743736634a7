"""The kinds of error, each a likelihood or an M-estimator. A new one is a class, named in `AnyObjective`."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

import numpy as np
from pydantic import Field

from skerry_shared.errors import InputError, suggestion
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.tree import Apply, Expression, Name, Number, apply
from skerry_shared.record import Floats
from skerry_shared.regression.custom_loss import Custom
from skerry_shared.regression.objective import MEstimator, Objective, Values

MAX_LOSS_SIZE = 60  # nodes
MANY_COUNTS = 1e9  # past which they are as good as continuous
WIDE_COUNT_NATS = 4.0  # since whole numbers that scatter widely were more often measured than counted
POISSON_DISPERSION = 1.35  # times the standard deviation that true counts have
BULK, OUTLYING = 4.0, 6.0  # scales, within which a row is no outlier, and beyond which it surely is
MOST_SKEW, MOST_OUTLIERS, MOST_TIES = 0.3, 0.3, 0.25  # of that bulk, and as shares of the rows


class Normal(Objective):
    """Least squares. With a known scale, the weights are one over the squares of absolute sigmas."""

    name: Literal["squared"] = "squared"
    family = "squared"
    description = "normal errors of one size"
    reweighted = False
    even = True

    MISFIT = "w*((y - f)/s)^2/2"
    SPREAD = "s/sqrt(w)"


class Relative(Objective):
    name: Literal["proportional"] = "proportional"
    family = "relative"
    description = "normal errors in proportion to the value"
    log_link = True

    MISFIT = "w*((y - f)/f/s)^2/2 + log(abs(f/y))"
    NORMALISER = "log(2*pi/w)/2 + log(abs(y))"
    SPREAD = "s*abs(f)/sqrt(w)"
    WORKING_SPREAD = "abs(f)/sqrt(w/s^2 + 2)"  # the size of the errors tells of f too

    @classmethod
    def fault(cls, y: Floats) -> str | None:
        return None if _of_one_sign(y) else "needs a target of one sign, without zeros; use 'relative'"


class Growing(Objective):
    """A variance of a^2 + b^2*f^2, where b is the scale and a/b the shape."""

    name: Literal["growing"] = "growing"
    family = "relative"
    description = "normal errors with a constant part and a part that grows with the value"

    MISFIT = "w*((y - f)/c/s)^2/(1 + (f/c)^2)/2 + log((1 + (f/c)^2)/(1 + (y/c)^2))/2"
    NORMALISER = "log(2*pi/w)/2 + log(c) + log(1 + (y/c)^2)/2"
    SPREAD = "s*c*sqrt((1 + (f/c)^2)/w)"
    WORKING_SPREAD = "c*sqrt((1 + (f/c)^2)/(w/s^2 + 2 - 2/(1 + (f/c)^2)))"

    @classmethod
    def fault(cls, y: Floats) -> str | None:
        return None if y.any() else "needs a target that is not all zero; use 'squared'"

    @classmethod
    def starting(cls, y: Floats) -> Self:
        return cls(shape=max(float(np.quantile(np.abs(y[y != 0]), 0.1)), cls.shapes(y)[0]))

    @classmethod
    def shapes(cls, y: Floats) -> tuple[float, float]:
        sizes = np.abs(y[y != 0]) if y.any() else np.ones(1)
        return max(float(sizes.min()), 1e-100 * float(sizes.max())) / 10, 10 * float(sizes.max())


class LogNormal(Objective):
    """The formula gives the median."""

    name: Literal["lognormal"] = "lognormal"
    family = "relative"
    description = "log-normal scatter"
    log_link = gives_median = True

    MISFIT = "w*(log(y/f)/s)^2/2"
    NORMALISER = Relative.NORMALISER
    SPREAD = Relative.SPREAD
    RESIDUAL = "sqrt(w)*log(y/f)/s"

    @classmethod
    def fault(cls, y: Floats) -> str | None:
        return Relative.fault(y)

    def summary(self, y: Floats, f: Floats, w: Values) -> str:
        return (
            f"rows are typically off by a factor of {math.exp(self.scale):.3g}, and the formula is the median"
        )

    def shifted(self, curve: Floats, shifts: Floats) -> Floats:
        return _shifted_in_logs(curve, shifts)

    def quantile(
        self, p: float, f: Floats, w: Values = 1.0, error: Values = 0.0, freedom: float = math.inf
    ) -> Floats:
        with np.errstate(all="ignore"):
            return np.where(f == 0, 0, f * np.exp((super().quantile(p, f, w, error, freedom) - f) / f))


class StudentT(MEstimator):
    """With two degrees of freedom, so that up to a third of the rows may be wild."""

    name: Literal["robust"] = "robust"
    family = "robust"
    description = "errors with outliers"
    resistant = gives_median = even = True

    MISFIT = "1.5*log(1 + w*((y - f)/s)^2/2)"
    NORMALISER = "log(8/w)/2"
    SPREAD = Normal.SPREAD
    WORKING_SPREAD = "s*sqrt((2/w + ((y - f)/s)^2)/3)"  # the weights of the EM algorithm

    def is_credible(self, y: Floats, f: Floats, w: Values) -> bool:
        """Heavy tails also come of a skewed target, or of one that is mostly zero, where no row is wrong."""
        residuals, ties = self.residuals(y, f, w), np.unique(y, return_counts=True)[1].max()
        bulk = residuals[np.abs(residuals) < BULK]
        if len(bulk) < (1 - MOST_OUTLIERS) * len(y) or ties > MOST_TIES * len(y):
            return False
        centred = bulk - bulk.mean()
        skew = np.mean(centred**3) / np.mean(centred**2) ** 1.5
        return bool(abs(skew) < MOST_SKEW + math.sqrt(24 / len(bulk)))

    def summary(self, y: Floats, f: Floats, w: Values) -> str:
        far = np.count_nonzero(np.abs(self.residuals(y, f, w)) > OUTLYING)
        return f"{far} {'row lies' if far == 1 else 'rows lie'} far off" if far else ""

    def quantile(
        self, p: float, f: Floats, w: Values = 1.0, error: Values = 0.0, freedom: float = math.inf
    ) -> Floats:
        own = (2 * p - 1) / math.sqrt(2 * p * (1 - p)) * self.spread(f, w)
        return f + np.copysign(np.hypot(own, self.deviate(p, freedom) * error), own)


class Discrete(Objective):
    """Its misfit is half the deviance, in which 1e-100 makes 0*log(0) zero.

    A scale above 1 makes it a quasi-likelihood.
    """

    counted = True

    known: bool = True

    def least_scale(self, y: Floats, w: Values) -> float:
        return 1.0


class Poisson(Discrete):
    """With a weight, the target is the mean of so many counts."""

    name: Literal["poisson"] = "poisson"
    family = "poisson"
    description = "Poisson counts"
    log_link = True

    MISFIT = "w*(y*log((y + 1e-100)/(f + 1e-100)) - y + f)/s^2"
    SPREAD = "s*sqrt((f + 1e-100)/w)"
    PILOT = "y + 0.5/w"

    @classmethod
    def fault(cls, y: Floats) -> str | None:
        counts = y.min() >= 0 and y.max() < 1e100
        return None if counts else "needs counts, which cannot be negative or over 1e100; use 'relative'"

    @classmethod
    def is_plausible(cls, y: Floats) -> bool:
        return bool(y.min() >= 0 and y.max() < 1e12 and (y == np.round(y)).all())

    def is_credible(self, y: Floats, f: Floats, w: Values) -> bool:
        return self.scale < POISSON_DISPERSION

    def normaliser(self, y: Floats, w: Values) -> Floats:
        return _stirling(w * y)

    def shifted(self, curve: Floats, shifts: Floats) -> Floats:
        return _shifted_in_logs(curve, shifts)

    def quantile(
        self, p: float, f: Floats, w: Values = 1.0, error: Values = 0.0, freedom: float = math.inf
    ) -> Floats:
        """Of the negative binomial distribution with the same mean and variance."""
        from scipy.special import betainc, gammaincinv

        with np.errstate(all="ignore"):
            mean = w * np.maximum(f, 1e-12)
            dispersion = np.maximum(
                np.square(w * np.hypot(self.spread(np.abs(f), w), error) / np.sqrt(mean)), 1.0001
            )
            size, few = mean / (dispersion - 1), mean * dispersion < MANY_COUNTS
            top = np.where(
                few, np.ceil(mean + np.sqrt(mean * dispersion / (1 - p))), 0
            )  # by Cantelli's bound
            counts = _least_count(lambda count: betainc(size, count + 1, 1 / dispersion) >= p, top)
            return np.asarray(np.where(few, counts, gammaincinv(mean / dispersion, p) * dispersion) / w)


class NegativeBinomial(Poisson):
    """A variance of f + f^2/shape."""

    name: Literal["negative-binomial"] = "negative-binomial"  # type: ignore[assignment]
    description = "counts that scatter more than Poisson's (negative binomial)"

    MISFIT = "w*(y*log((y + 1e-100)/(f + 1e-100)) - (y + c)*log((y + c)/(f + c)))/s^2"
    SPREAD = "s*sqrt((f + 1e-100)*(1 + f/c)/w)"

    shape: float = Field(default=5.0, gt=0)

    @classmethod
    def shapes(cls, y: Floats) -> tuple[float, float]:
        return 0.01, 100 * max(float(y.max()), 1.0)

    def doubt(self, plainest: Objective) -> float:
        return 0.0 if plainest.family == self.family else WIDE_COUNT_NATS

    def normaliser(self, y: Floats, w: Values) -> Floats:
        counts, size = w * y, w * self.shape
        return _stirling(counts) + _stirling(size) - _stirling(counts + size) + np.log1p(counts / size)


class Binomial(Discrete):
    """The formula is a probability. With a weight, the target is the share of so many trials."""

    name: Literal["binomial"] = "binomial"
    family = "binomial"
    description = "outcomes of yes or no"
    two_classes = True

    MISFIT = "w*(y*log((y + 1e-100)/(f + 1e-100)) + (1 - y)*log((1 - y + 1e-100)/(1 - f + 1e-100)))/s^2"
    SPREAD = "s*sqrt((f*(1 - f) + 1e-12)/w)"
    PILOT = "(w*y + 0.5)/(w + 1)"

    @classmethod
    def fault(cls, y: Floats) -> str | None:
        cure = "give 0 and 1, or shares with the numbers of trials as weights"
        return None if y.min() >= 0 and y.max() <= 1 else f"needs a target between 0 and 1; {cure}"

    @classmethod
    def is_plausible(cls, y: Floats) -> bool:
        return bool(y.min() == 0 and y.max() == 1 and (y == np.round(y)).all())

    def normaliser(self, y: Floats, w: Values) -> Floats:
        return _stirling(w * y) + _stirling(w * (1 - y)) - _stirling(w)

    def shifted(self, curve: Floats, shifts: Floats) -> Floats:
        odds = curve / (1 - curve) * np.exp(shifts / (curve * (1 - curve)))
        return np.where((curve > 0) & (curve < 1), 1 / (1 + 1 / odds), np.clip(curve + shifts, 0, 1))

    def quantile(
        self, p: float, f: Floats, w: Values = 1.0, error: Values = 0.0, freedom: float = math.inf
    ) -> Floats:
        """Of the binomial distribution, widened for the error of the probability of several trials."""
        from scipy.special import betainc

        trials, f = np.clip(np.round(w), 1, MANY_COUNTS) * np.ones(len(f)), np.clip(f, 0, 1)
        share = _least_count(lambda count: betainc(trials - count, count + 1, 1 - f) >= p, trials) / trials
        widened = f + np.copysign(np.hypot(share - f, self.deviate(p, freedom) * error), share - f)
        return np.asarray(np.where((trials > 1) | np.isnan(f), np.clip(widened, 0, 1), share))


class Logit(Binomial):
    """The formula is the log of the odds, so that any value of it gives a probability."""

    name: Literal["logit"] = "logit"  # type: ignore[assignment]
    slope_prior = 10.0  # which keeps them finite where the classes part

    MISFIT = """w*((f + abs(f))/2 + log(1 + exp(-abs(f))) - y*f
        + y*log(y + 1e-100) + (1 - y)*log(1 - y + 1e-100))/s^2"""
    SPREAD = "2*s*cosh(f/2)/sqrt(w)"
    WORKING_SPREAD = "s/sqrt(w*(exp(-abs(f))/(1 + exp(-abs(f)))^2 + 1e-4))"
    RESIDUAL = f"(y - 1/(1 + exp(-f)))*{WORKING_SPREAD}*w/s^2"
    PILOT = "log((w*y + 0.5)/(w*(1 - y) + 0.5))"

    def response(self, formula: Expression) -> Expression:
        return 1 / (1 + apply("exp", -formula))

    def link(self, prediction: Expression) -> Expression:
        match prediction:
            case Apply("div", (Number(1), Apply("add", (Number(1), Apply("exp", (exponent,)))))):
                return -exponent
        return apply("log", prediction / (1 - prediction))

    def for_response(self) -> Objective:
        return Binomial()

    def summary(self, y: Floats, f: Floats, w: Values) -> str:
        return f"its log loss is {self.costs(y, f, w).mean():.3g}"

    def quantile(
        self, p: float, f: Floats, w: Values = 1.0, error: Values = 0.0, freedom: float = math.inf
    ) -> Floats:
        chance = self.values(self.response(Name("f")), f, f, w)
        return super().quantile(p, chance, w, error * chance * (1 - chance), freedom)


_Named: TypeAlias = (
    Normal | Relative | Growing | LogNormal | Poisson | NegativeBinomial | Binomial | Logit | StudentT
)
AnyObjective: TypeAlias = Annotated[_Named | Custom, Field(discriminator="name")]
"""For a field that stores one."""

_KINDS: dict[str, type[Objective]] = {kind.model_fields["name"].default: kind for kind in get_args(_Named)}
LOSSES = tuple(
    dict.fromkeys(
        ["auto", *(kind.family for kind in _KINDS.values()), *(name for name in _KINDS if name != "logit")]
    )
)


def counts_trials(loss: str | None) -> bool:
    """Whether the user's loss takes a weight for a number of trials."""
    return loss in _KINDS and _KINDS[loss].counted


def loss_formula(text: str, define: str | None = None) -> Expression:
    """The tree of a loss that is given as text."""
    if text.replace("-", "").isalpha() and not set(text) <= set("yf-"):
        raise InputError(f"there is no loss {text[:50]!r}; {suggestion(text[:50], LOSSES)}")
    loss = parse(text, define)
    if set(loss.names()) != {"y", "f"}:
        raise InputError("a loss must use the target y, the prediction f and no other name, as in abs(y - f)")
    if loss.size > MAX_LOSS_SIZE:
        raise InputError(f"the loss has over {MAX_LOSS_SIZE} operators, names and numbers; shorten it")
    return loss


def objectives_for(
    loss: str, y: Floats, *, sigma: bool = False, logit: bool = False, define: str | None = None
) -> list[Objective]:
    """Those that `loss` asks for and that suit the target, the plainest first.

    With `sigma` the weights are absolute. With `logit` a formula for a probability gives its log odds.
    """
    if loss not in LOSSES:
        return [Custom.of(loss_formula(loss, define), y)]
    if sigma and loss in ("auto", "squared"):
        return [Normal(known=True)]
    if sigma and loss != "robust":
        raise InputError(f"the sigmas and the loss {loss!r} both say how large the errors are; drop one")
    binomial = Logit if logit else Binomial
    kinds = [kind for kind in _KINDS.values() if kind is binomial or not issubclass(kind, Binomial)]
    if loss == "auto":
        suited = [binomial] if binomial.is_plausible(y) else [kind for kind in kinds if kind.is_plausible(y)]
    else:
        asked = [kind for kind in kinds if kind.family == loss] or [_KINDS[loss]]
        if not (suited := [kind for kind in asked if kind.fault(y) is None]):
            raise InputError(f"the loss {loss!r} {asked[-1].fault(y)}")
    return [kind.starting(y) for kind in suited]


def _shifted_in_logs(curve: Floats, shifts: Floats) -> Floats:
    return np.where(curve == 0, 0, curve * np.exp(shifts / curve))


def _least_count(enough: Callable[[Floats], Any], top: Floats) -> Floats:
    """For each row, the least whole number up to `top` that is `enough`, by bisection."""
    low, high = np.zeros(len(top)), top
    while (unsettled := low < high).any():
        middle = np.floor((low + high) / 2)
        reached = enough(middle) | ~unsettled
        low, high = np.where(reached, low, middle + 1), np.where(reached, middle, high)
    return low


def _stirling(counts: Values) -> Floats:
    """log(n!) less n*log(n) - n, which is all that a deviance leaves out of a discrete likelihood."""
    distinct, places = np.unique(counts, return_inverse=True)
    return np.array([math.lgamma(n + 1) - n * math.log(n or 1) + n for n in distinct.tolist()])[places]


def _of_one_sign(y: Floats) -> bool:
    return bool(y.min() > 0 or y.max() < 0)
