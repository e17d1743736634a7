"""Lower a whole formula: the genome's sums, and around them the template, if there is one."""

from skerry_agents.problems.formula.genome.genes import Genome
from skerry_agents.problems.formula.genome.lowering import Program, lower_sum
from skerry_agents.problems.formula.genome.search_space import SearchSpace, TemplateInput, value_row
from skerry_agents.regression.recipes import splice
from skerry_agents.regression.tape import (
    ADD_SCALED,
    LOAD,
    LOG_ABS,
    MAX_STEPS,
    NO_SLOT,
    ONE,
    ZERO,
    Tape,
    append,
)
from skerry_shared.jit.decorators import subroutine

UNUSED = -1


@subroutine
def _load_substituted(tape: Tape, call: TemplateInput, row: int) -> int:
    for place in range(call.count):
        change = call.substitutions[place]
        if value_row(change.formal) <= row <= value_row(change.formal) + 1:
            shift = append(tape, ADD_SCALED, ZERO, ONE, NO_SLOT, change.shift)
            actual = append(tape, LOAD, value_row(change.actual), ZERO, NO_SLOT, 0.0)
            value = append(tape, ADD_SCALED, shift, actual, NO_SLOT, change.ratio)
            return (
                value if row == value_row(change.formal) else append(tape, LOG_ABS, value, ZERO, NO_SLOT, 0.0)
            )
    return append(tape, LOAD, row, ZERO, NO_SLOT, 0.0)


@subroutine
def _call_again(program: Program, call: TemplateInput, result: int) -> int:
    """Repeat the steps that lead to a register, on other columns but with the same parameters."""
    tape, copies = program.tape, program.copies
    for index in range(result):
        copies[index] = UNUSED
    copies[result] = result
    for index in range(result, ONE, -1):
        step = tape.steps[index]
        if copies[index] != UNUSED and step.operation != LOAD:
            copies[step.left], copies[step.right] = step.left, step.right
    for index in range(ONE + 1, result + 1):
        step = tape.steps[index]
        if copies[index] != UNUSED and step.operation == LOAD:
            copies[index] = _load_substituted(tape, call, step.left)
        elif copies[index] != UNUSED:
            left, right = copies[step.left], copies[step.right]
            copies[index] = append(tape, step.operation, left, right, step.slot, step.factor)
    return int(copies[result])


@subroutine
def lower(program: Program, space: SearchSpace, genome: Genome) -> bool:
    """Write the tape, and say whether there was room."""
    tape, template = program.tape, space.template
    if not lower_sum(program, space, genome):
        return False
    for place in range(template.count):
        given = template.inputs[place]
        if given.column >= 0:
            register = append(tape, LOAD, value_row(given.column), ZERO, NO_SLOT, 0.0)
        else:
            register = program.levels[0].sums[given.unknown]
        program.template_inputs[place] = _call_again(program, given, register) if given.count else register
    if template.count:
        append(tape, ADD_SCALED, ZERO, splice(tape, template.recipe, program.template_inputs), NO_SLOT, 1.0)
    return tape.length < MAX_STEPS
