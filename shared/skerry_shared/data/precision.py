"""How a column was rounded when it was written: to decimals, to significant digits or to 32 bits."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skerry_shared.record import Floats

SAMPLE = 1024
FULL_DIGITS = 15  # any further ones may be the noise of binary arithmetic
FLOAT32_DIGITS = 9
ZERO = 1e-13  # of the largest value: sin(pi) among short numbers is a zero
FEWEST_SPARED_DIGITS = 3  # by significant digits over fixed decimals, or else they ended in 0 by chance


@dataclass(frozen=True)
class Digits:
    decimals: int  # the last place that any value uses; negative if all are whole tens
    significant: int  # the most that any value has; FULL_DIGITS if the decimals alone explain them
    single: bool = False  # they were 32-bit floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        """From a sample of the finite values."""
        sizes = np.abs(values[np.isfinite(values) & (values != 0)])
        if not len(sizes):
            return cls(np.finfo(np.float64).maxexp, FULL_DIGITS)
        sizes = np.unique(sizes[:: len(sizes) // SAMPLE + 1])
        written = [f"{size:.{FULL_DIGITS - 1}e}".split("e") for size in sizes.tolist()]
        digits = np.array([len(mantissa.rstrip("0")) - 1 for mantissa, _ in written])
        decades = np.array([int(exponent) for _, exponent in written])
        zeros = (sizes < ZERO * sizes[-1]) & (digits > FLOAT32_DIGITS)
        if digits[~zeros].max() <= FLOAT32_DIGITS:
            digits, decades = digits[~zeros], decades[~zeros]

        decimals, significant = int((digits - 1 - decades).max()), int(digits.max())
        with np.errstate(over="ignore"):
            single = significant > FLOAT32_DIGITS and np.array_equal(sizes.astype(np.float32), sizes)
        spared = np.maximum(decades + 1 - significant + decimals, 0).sum()
        return cls(decimals, significant if spared >= FEWEST_SPARED_DIGITS else FULL_DIGITS, single)

    def steps(self, values: Floats) -> Floats:
        """The unit of the last digit that a value of each size could hold. NaN stays NaN."""
        sizes = np.abs(values)
        with np.errstate(all="ignore"):
            places = np.maximum(-self.decimals, np.floor(np.log10(sizes)) + 1 - self.significant)
            spacing = np.spacing(sizes.astype(np.float32) if self.single else sizes)
            steps: Floats = np.maximum(10.0**places, spacing)
        return steps


def rounding_steps(values: Floats) -> Floats:
    """The unit of each value's last digit. Its rounding error has a standard deviation of that / sqrt(12)."""
    return Digits.of(values).steps(values)


def are_whole(values: Floats) -> bool:
    """Of those that are known."""
    return np.array_equal(np.round(values), values, equal_nan=True)
