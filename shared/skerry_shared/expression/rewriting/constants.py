"""Plain numbers: fractions, their multiples of pi and of 1/pi, and short decimals, by description length.

A measured constant is taken for a plain one if naming that costs fewer nats than stating a real number to
within its standard error, even after paying for the worse fit.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

MAX_NUMERATOR, MAX_DENOMINATOR = 100, 12
ROUNDING = 4e-16  # a bit or two
REAL_NATS = 1.2  # to state a real number, beyond the log of its size over its standard error
PI_NATS = 3.0
DECIMAL_NATS = 3.0  # to place the point, and to say how many digits follow
MOST_DEVIATIONS = 3.5  # standard errors that a constant may move
FLOAT_NOISE = 1e-14  # the least relative standard error
MOST_DIGITS = 9
VAGUE, VAGUE_FOR_PI = 0.05, 0.002  # relative standard errors past which nothing is snapped


class Ratio(NamedTuple):
    """top * pi**pi_power / bottom"""

    top: float
    pi_power: int = 0
    bottom: int = 1

    @property
    def value(self) -> float:
        return self.top * math.pi**self.pi_power / self.bottom

    @property
    def nats(self) -> float:
        return 0.7 + 1.9 * math.log(self.top * self.bottom) + PI_NATS * abs(self.pi_power)


def _ratios_near(size: float, reach: float, with_pi: bool) -> Iterator[Ratio]:
    """The nearest for each denominator, if it is within reach; plainer ones first."""
    for pi_power in (0, 1, -1) if with_pi else (0,):
        for bottom in range(1, MAX_DENOMINATOR + 1):
            top = round(min(size * bottom / math.pi**pi_power, MAX_NUMERATOR))
            ratio = Ratio(top, pi_power, bottom)
            if top and math.gcd(top, bottom) == 1 and abs(ratio.value - size) <= reach:
                yield ratio


def spelled(size: float) -> Ratio:
    """A positive number in small whole numbers if it is that but for rounding, and not a short decimal."""
    if size != 0.5 and round(size, 3) == size:
        return Ratio(size)
    return next(_ratios_near(size, ROUNDING * size, with_pi=True), Ratio(size))


def plainest(value: float, deviation: float, with_pi: bool = True) -> tuple[float, float]:
    """The plain number that best stands for a measured one, and the nats that this saves, if any."""
    size = abs(value)
    if not 0 < size < math.inf or not deviation < VAGUE * size:
        return value, 0.0
    deviation = max(deviation, FLOAT_NOISE * size, math.ulp(0.0))
    ratios = _ratios_near(size, MOST_DEVIATIONS * deviation, with_pi and deviation < VAGUE_FOR_PI * size)
    best, most = size, 0.0
    for plain, nats in [*((ratio.value, ratio.nats) for ratio in ratios), *_decimals(size, deviation)]:
        deviations = abs(plain - size) / deviation
        saving = REAL_NATS + math.log(size / deviation) - nats - min(deviations, 100.0) ** 2 / 2
        if deviations < MOST_DEVIATIONS and saving > most:
            best, most = plain, saving
    return math.copysign(best, value), most


def _decimals(size: float, deviation: float) -> Iterator[tuple[float, float]]:
    for digits in range(1, min(MOST_DIGITS, int(math.log10(size / deviation))) + 1):
        yield float(f"{size:.{digits - 1}e}"), DECIMAL_NATS + digits * math.log(10)
