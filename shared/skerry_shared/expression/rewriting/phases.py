"""Identities for the phase of a wave, in plain arithmetic so that kernels can compile them too."""

import math
from typing import Any

QUARTER_TURN = math.pi / 2


def quarter_turn(is_cos: bool, quarters: int) -> tuple[bool, float]:
    """The wave that sin or cos of u + quarters*pi/2 is of u alone: whether it is a cosine, and its sign."""
    turned = (quarters + (1 if is_cos else 0)) % 4
    return turned % 2 == 1, -1.0 if turned >= 2 else 1.0


def wrapped(phase: Any, centre: Any = 0.0) -> Any:
    """The same phase, within half a turn of `centre`. It may be an array."""
    return (phase - centre + math.pi) % (2 * math.pi) - math.pi + centre
