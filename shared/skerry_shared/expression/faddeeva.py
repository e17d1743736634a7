"""The Faddeeva function w(z) = exp(-z^2) erfc(-iz), by Weideman's rational series, to about 14 digits.

Its real part is the shape of a Voigt peak. The same code runs on arrays in NumPy, and on numbers in kernels.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

TERMS = 40
RADIUS = math.sqrt(TERMS / math.sqrt(2))


def _coefficients() -> tuple[float, ...]:
    """Those of a Fourier series on the circle that the real line maps to, the highest first."""
    angles = np.arange(1 - 2 * TERMS, 2 * TERMS) * math.pi / (2 * TERMS)
    squares = (RADIUS * np.tan(angles / 2)) ** 2
    samples = np.exp(-squares) * (RADIUS**2 + squares) / (4 * TERMS)
    return tuple(float(np.sum(samples * np.cos(order * angles))) for order in range(TERMS, 0, -1))


COEFFICIENTS = _coefficients()


def _real_part(turn: complex) -> Callable[[Any, Any], Any]:
    def part(x: Any, y: Any) -> Any:
        reciprocal = 1 / (RADIUS + np.abs(y) - 1j * x)
        point, series = 2 * RADIUS * reciprocal - 1, 0 * reciprocal
        for coefficient in COEFFICIENTS:
            series = series * point + coefficient
        return (turn * (2 * series * reciprocal + 1 / math.sqrt(math.pi)) * reciprocal).real

    return part


faddeeva = _real_part(1 + 0j)
"""The real part of w(x + i|y|)."""

faddeeva_imag = _real_part(-1j)
