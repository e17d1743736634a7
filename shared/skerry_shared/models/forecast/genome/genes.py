"""The genome of a forecaster."""

from typing import Annotated, Any, Literal, TypeAlias, get_args

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from skerry_shared.record import Record
from skerry_shared.series.options import MAX_HORIZON, MAX_PERIODS, Period

MAX_WINDOW = 10_000
MAX_ANALOGS = 200
MAX_RANK = 64
MAX_CHANNELS = 16  # with the target
MAX_MEMORY = 1_000_000

AnalogRule: TypeAlias = Literal["best", "mean", "weighted", "linear", "kernel"]
Baseline: TypeAlias = Literal["naive", "seasonal-naive", "average", "drift"]
Rule: TypeAlias = Literal[AnalogRule, "regression", "smoothing", Baseline, "classical"]
Family: TypeAlias = Literal["analogs", "smoothing", "regression"]

LinearDistance: TypeAlias = Literal["components", "slope", "euclidean", "mahalanobis"]
ShapeDistance: TypeAlias = Literal["rms", "standardised", "frobenius", "whitened"]
CovarianceDistance: TypeAlias = Literal["hotelling", "pillai", "roy", "wilks", "kullback-leibler", "joint"]
Distance: TypeAlias = Literal[LinearDistance, ShapeDistance, "absolute", CovarianceDistance]

ANALOG_RULES: tuple[AnalogRule, ...] = get_args(AnalogRule)
BASELINES: tuple[Baseline, ...] = get_args(Baseline)
UNTUNED_RULES: tuple[Rule, ...] = (*BASELINES, "classical")
RULES: tuple[Rule, ...] = get_args(Rule)
LINEAR_DISTANCES: tuple[LinearDistance, ...] = get_args(LinearDistance)
SHAPE_DISTANCES: tuple[ShapeDistance, ...] = get_args(ShapeDistance)
COVARIANCE_DISTANCES: tuple[CovarianceDistance, ...] = get_args(CovarianceDistance)
DISTANCES: tuple[Distance, ...] = get_args(Distance)

Share = Annotated[float, Field(ge=0, le=1)]
Span = Annotated[float, Field(ge=0.01, le=1e6)]  # in rows


class Genome(Record):
    """One way to forecast. docs/forecast.md explains each gene."""

    rule: Rule = "kernel"
    memory: int = Field(default=MAX_MEMORY, ge=1, le=MAX_MEMORY)  # the latest rows that it reads

    # What is forecast.
    channels: tuple[str, ...] = Field(default=(), max_length=MAX_CHANNELS - 1)  # beside the target
    align: bool = False
    log: bool = False
    keep_zeros: bool = False  # or else a few values that have no logarithm are gaps
    periods: tuple[Period, ...] = Field(default=(), max_length=MAX_PERIODS)
    harmonics: int = Field(default=12, ge=1, le=200)
    season_rate: Share = 0.1
    long_season_rate: Share = 0.1
    level_rate: Share = 0.2
    trend_rate: Share = 0.001
    trend_life: Span = 0.1
    echo_life: Span = 0.1

    # How windows are compared.
    distance: Distance = "components"
    window: int = Field(default=12, ge=1, le=MAX_WINDOW)
    shift: int = Field(default=1, ge=1, le=MAX_WINDOW)
    smoothing: float = Field(default=1.0, ge=0.001, le=1)
    centre: bool = False
    rank: int = Field(default=12, ge=1, le=MAX_RANK)
    decay: float = Field(default=1.0, ge=0, le=20)
    whiten: Share = 0.0
    phase: float = Field(default=0.0, ge=0, le=10)
    mirror: bool = False
    samplings: int = Field(default=1, ge=1, le=4)

    # How aftereffects become a forecast.
    analogs: int = Field(default=48, ge=1, le=MAX_ANALOGS)
    sharpness: float = Field(default=0.0, ge=0, le=20)
    ridge: float = Field(default=1e-6, ge=1e-16, le=100)
    length: float = Field(default=1.0, ge=0.01, le=100)
    stretch: Share = 0.5
    caution: Share = 0.1
    degree: int = Field(default=0, ge=0, le=9)
    anchor: Literal["none", "last", "mean"] = "none"
    step: int = Field(default=1, ge=1, le=MAX_HORIZON)

    @property
    def active(self) -> frozenset[str]:
        """The genes that bear on this genome's forecasts."""
        idle: set[str] = set()
        if len(self.periods) < 2:
            idle.add("long_season_rate")
        if not self.periods:
            idle |= {"harmonics", "season_rate", "phase"}
        if not self.periods and self.rule != "smoothing":
            idle |= {"level_rate", "trend_rate"}
        if self.window == 1:
            idle |= {"decay", "centre"}
        if not self.log:
            idle.add("keep_zeros")
        if not self.channels:
            idle.add("align")
        if not self.has_components:
            idle |= _COMPONENTS
        return GENES_OF_RULE[self.rule] - idle

    @property
    def family(self) -> Family:
        if self.rule in ANALOG_RULES:
            return "analogs"
        return "regression" if self.rule == "regression" else "smoothing"

    @property
    def has_components(self) -> bool:
        return (
            self.rule in ("linear", "kernel", "regression")
            or self.distance == "components"
            or self.degree > 0
        )

    @property
    def copies(self) -> int:
        """Of the history, in its library."""
        return self.samplings * (1 + self.mirror)

    @property
    def rows_needed(self) -> int:
        """The shortest history that it can forecast from."""
        season = 0 if self.rule == "classical" else round(max(self.periods, default=0)) + 1
        if "window" not in GENES_OF_RULE[self.rule]:
            return max(season, 2)
        return max(season, self.window + self.step + 2)

    @model_serializer(mode="wrap")
    def _active_genes(self, written: SerializerFunctionWrapHandler) -> dict[str, Any]:
        active = self.active
        return {gene: value for gene, value in written(self).items() if gene in active}


_ALWAYS = frozenset({"rule", "memory"})
_SEASONS = _ALWAYS | {
    "log",
    "keep_zeros",
    "periods",
    "harmonics",
    "season_rate",
    "long_season_rate",
    "level_rate",
    "trend_rate",
}
_COMPONENTS = frozenset({"rank", "decay", "whiten", "phase"})
_WINDOWS = _SEASONS | _COMPONENTS | {"channels", "align", "window", "smoothing", "centre", "anchor", "step"}
_MATCHES = _WINDOWS | {"distance", "shift", "mirror", "samplings"}

GENES_OF_RULE: dict[Rule, frozenset[str]] = {
    "best": _MATCHES,
    "mean": _MATCHES | {"analogs"},
    "weighted": _MATCHES | {"analogs", "sharpness"},
    "linear": _MATCHES | {"analogs", "sharpness", "ridge"},
    "kernel": _MATCHES | {"analogs", "sharpness", "ridge", "length", "stretch", "caution", "degree"},
    "regression": _WINDOWS | {"ridge", "degree"},
    "smoothing": _SEASONS | {"trend_life", "echo_life"},
    "naive": _ALWAYS,
    "seasonal-naive": _ALWAYS | {"periods"},
    "average": _ALWAYS,
    "drift": _ALWAYS,
    "classical": _ALWAYS | {"periods", "sharpness"},
}
