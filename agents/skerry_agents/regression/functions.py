"""Elementary functions by Cody-Waite range reduction and a Taylor series, to about 15 digits.

They have no branches or library calls, so that a loop over rows can be vectorised.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from skerry_shared.jit.decorators import UNWRAPPED, compiler

# Without reassociation, which would undo the splitting of constants into a head and a tail.
inlined = compiler(cache=False, fastmath={"contract"}, forceinline=True, **UNWRAPPED)

MANTISSA_BITS = 52
EXPONENT_BIAS = 1023
WHOLE = 1.5 * 2.0**MANTISSA_BITS  # adding this rounds to a whole number, and leaves it in the lowest bits
LARGEST_EXPONENT = 709.0
SMALLEST_EXPONENT = -708.0
SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# A head has so few bits that its product with a whole number is exact.
LN2_HEAD, LN2_TAIL = 0.6931471803691238, 1.9082149292705877e-10
PI_HEAD, PI_MIDDLE, PI_TAIL = 3.1415926218032837, 3.1786509424591713e-08, 1.2246467991473532e-16
LARGEST_ANGLE = 1e14  # past this a float cannot tell one part of a turn from another
SMALL_TANH = 0.01

EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13))
SIN_SERIES = tuple((-1) ** term / math.factorial(2 * term + 1) for term in range(10))
ATANH_SERIES = tuple(1 / (2 * term + 1) for term in range(10))
TANH_SERIES = (1.0, -1 / 3, 2 / 15, -17 / 315)


def _bitcast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


@intrinsic  # type: ignore[untyped-decorator]
def bits_of(_: Any, value: Any) -> Any:
    return types.int64(types.float64), _bitcast


@intrinsic  # type: ignore[untyped-decorator]
def float_of(_: Any, bits: Any) -> Any:
    return types.float64(types.int64), _bitcast


@intrinsic  # type: ignore[untyped-decorator]
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule, unrolled, on the even and the odd powers side by side to halve its latency."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def add_product(addend: Any, left: Any, right: Any) -> Any:
            return builder.fadd(addend, builder.fmul(left, right, flags=["contract"]), flags=["contract"])

        x, square = arguments[0], builder.fmul(arguments[0], arguments[0])
        terms = [builder.extract_value(arguments[1], power) for power in range(len(coefficients))]
        while len(terms) > 2:
            highest = terms.pop()
            terms[-2] = add_product(terms[-2], highest, square)
        return add_product(terms[0], terms[1], x)

    return types.float64(types.float64, coefficients), generate


@inlined
def exp(x: float) -> float:
    shifted = x * (1 / math.log(2.0)) + WHOLE
    doublings = shifted - WHOLE
    rest = x - doublings * LN2_HEAD - doublings * LN2_TAIL
    power_of_two = float_of((bits_of(shifted) + EXPONENT_BIAS) << MANTISSA_BITS)
    value: float = polynomial(rest, EXP_SERIES) * power_of_two
    value = 0.0 if x < SMALLEST_EXPONENT else value
    return math.inf if x > LARGEST_EXPONENT else value


@inlined
def log(x: float) -> float:
    doublings = (bits_of(x) - SQRT_HALF_BITS) >> MANTISSA_BITS
    mantissa = float_of(bits_of(x) - (doublings << MANTISSA_BITS))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    value: float = 2.0 * ratio * polynomial(ratio * ratio, ATANH_SERIES)
    value += (float_of(doublings + bits_of(WHOLE)) - WHOLE) * math.log(2.0)
    value = value if x < math.inf else x
    value = -math.inf if x == 0.0 else value
    return math.nan if x < 0.0 else value


@inlined
def sine(x: float, lead: float) -> float:
    """sin(x + lead * pi): a lead of 0.5 gives the cosine."""
    shifted = (x * (1 / math.pi) + lead) + WHOLE
    half_turns = (shifted - WHOLE) - lead
    rest = x - half_turns * PI_HEAD - half_turns * PI_MIDDLE - half_turns * PI_TAIL
    unsigned = rest * polynomial(rest * rest, SIN_SERIES)
    value: float = float_of(bits_of(unsigned) ^ (bits_of(shifted) << 63))
    return value if abs(x) < LARGEST_ANGLE else math.nan


@inlined
def tanh(x: float) -> float:
    near_zero: float = x * polynomial(x * x, TANH_SERIES)
    elsewhere = 1.0 - 2.0 / (exp(2.0 * x) + 1.0)
    return near_zero if abs(x) < SMALL_TANH else elsewhere
