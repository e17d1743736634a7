"""What a diagnosis holds. Each reading has a sentence on what it means for forecasting."""

from typing import Literal

from skerry.diagnose.decomposition import LevelKind
from skerry_shared.record import Record


class TrendReading(Record):
    order: int  # the polynomial's degree, or the spline's pieces
    share: float
    meaning: str


class StepReading(Record):
    row: int  # the first at the new level, from 1
    at: str  # its stamp, or "row N"
    before: float
    after: float


class LevelReading(Record):
    kind: LevelKind
    drift: float  # for each row; of the logarithms, if they were taken
    steps: list[StepReading]
    meaning: str


class Period(Record):
    length: float
    share: float
    season: bool  # the stamps suggested it

    def text(self) -> str:
        is_exact = self.season or self.length.is_integer() or self.length > 1000
        return f"{self.length:.{5 if is_exact else 3}g} rows"


class PeriodsReading(Record):
    found: list[Period]
    meaning: str


class LyapunovReading(Record):
    regime: Literal["chaotic", "regular", "random", "unknown"]
    exponent: float | None = None
    meaning: str


class Verdict(Record):
    statistic: float | None = None
    p_value: float | None = None
    rejected: bool = False
    meaning: str


class Diagnosis(Record):
    column: str
    rows: int
    gaps: int
    summary: str
    logarithms: bool
    spikes: list[str]
    level: LevelReading
    polynomial_trend: TrendReading
    spline_trend: TrendReading
    periods: PeriodsReading
    dickey_fuller: Verdict
    lyapunov: LyapunovReading
    runs: Verdict
    abbe: Verdict
    ljung_box: Verdict
    jarque_bera: Verdict
    pearson: Verdict
    notes: list[str]
