"""The secant method for the likeliest scale of the errors. NumPy code and the kernels take the same steps."""

MOST_SCALE_STEPS = 40
LONGEST_STRIDE = 8.0


def secant_step(excess: float, last_excess: float, last_step: float) -> float:
    """How far to move the log of the scale, if a fixed-point iteration would move it by `excess`.

    That move is exact for normal errors, and falls short for heavy tails. The first `last_step` is 0.
    """
    if last_step == 0.0:
        return excess
    slope = (last_excess - excess) / last_step
    return excess / min(max(slope, 1.0 / LONGEST_STRIDE), 1.0)
