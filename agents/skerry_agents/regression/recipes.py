"""Put lowered steps on a tape, from within a kernel: as a whole formula, or inlined as one function of it."""

from collections.abc import Sequence
from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_agents.regression.tape import FIRST_INPUT, LOAD, NO_SLOT, ONE, ZERO, Step, Tape, append, begin
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Int, Struct

MAX_RECIPE_STEPS = 128

Steps: TypeAlias = NDArray[np.void]  # of Step.dtype; the first has the register after ONE


class Recipe(Struct):
    """The steps of a function, in which an input stands for an argument. Each thread needs its own."""

    steps: Annotated[Sequence[Step], Step.dtype, (MAX_RECIPE_STEPS,)]
    registers: Annotated[NDArray[np.int64], np.int64, (ONE + 1 + MAX_RECIPE_STEPS,)]  # where each went
    length: Int


@subroutine
def load(tape: Tape, steps: Steps, count: int, linear: int) -> None:
    """Start the tape afresh with a formula of `count` parameters, the first `linear` of them linear."""
    begin(tape, linear)
    for step in steps:
        append(tape, step["operation"], step["left"], step["right"], step["slot"], step["factor"])
    tape.count = count


@subroutine
def splice(tape: Tape, recipe: Recipe, arguments: NDArray[np.int64]) -> int:
    """Append a function of the registers in `arguments`, and return the register of its value."""
    registers = recipe.registers
    registers[ZERO], registers[ONE] = ZERO, ONE
    for index in range(recipe.length):
        step = recipe.steps[index]
        if step.operation == LOAD:
            register = arguments[step.left - FIRST_INPUT]
        else:
            left, right = registers[step.left], registers[step.right]
            register = append(tape, step.operation, left, right, NO_SLOT, step.factor)
        registers[ONE + 1 + index] = register
    return int(registers[ONE + recipe.length])
