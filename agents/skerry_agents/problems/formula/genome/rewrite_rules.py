"""Other ways to write the same function: the usual ones, and those that keep to the user's operators."""

from collections.abc import Mapping
from functools import partial, reduce

from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.rewriting.phases import QUARTER_TURN, quarter_turn
from skerry_shared.expression.rewriting.simplification import simplify
from skerry_shared.expression.rewriting.textbook import textbook
from skerry_shared.expression.tree import ONE, Apply, Expression, Number, apply
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.record import Floats

MEAN_DIGITS = 14  # the rest are the rounding of a sum
PHASE_DECIMALS, PHASE_ERROR = 2, 1e-9


def respelled(
    formula: Expression, job: FormulaJob, columns: Mapping[str, Floats] | None = None
) -> Expression:
    """Without `columns`, its factors stay where they are, as those of a formula at extreme scales must."""
    if not formula.names():
        return Number(float(f"{_value(formula):.{MEAN_DIGITS}g}"))
    if {"sin", "cos"} <= job.allowed and (rephased := formula.rewritten(_with_plain_phase)) != formula:
        formula = simplify(rephased)
    if columns is not None:
        formula = textbook(formula, columns, job.allowed)
    if job.max_size is None:
        formula = formula.rewritten(_as_saturation)
    if "pow" in job.allowed:
        formula = formula.rewritten(_as_power)
    return formula.rewritten(partial(_within, job.allowed))


def _value(constant: Expression) -> float:
    return float(evaluate(constant, {}, 1)[0])


def _as_saturation(node: Expression) -> Expression:
    """v*s/(k + s), which is defined at s = 0, for the shorter v/(1 + k/s)."""
    match node:
        case Apply("div", (top, Apply("add", (Number(1), Apply("div", (Number() as half, amount)))))):
            return (amount if top == ONE else top * amount) / (half + amount)
    return node


def _with_plain_phase(node: Expression) -> Expression:
    """sin(x + 1) for cos(x - 0.5707963)."""
    match node:
        case Apply("sin" | "cos" as wave, (Apply("add" | "sub" as sign, (angle, Number(phase))),)):
            pass
        case Apply("sin" | "cos" as wave, (Apply("add" as sign, (Number(phase), angle)),)):
            pass
        case _:
            return node
    phase *= 1 if sign == "add" else -1
    for quarters in (0, 1, -1, 2, -2, 3, -3):
        plain = round(rest := phase - quarters * QUARTER_TURN, PHASE_DECIMALS)
        if abs(rest - plain) < PHASE_ERROR:
            is_cos, factor = quarter_turn(wave == "cos", quarters)
            return factor * apply("cos" if is_cos else "sin", angle + plain) if quarters else node
    return node


def _as_power(node: Expression) -> Expression:
    match node:
        case Apply("exp", (Apply("mul", (exponent, Apply("log", (base,)))),)):
            return base**exponent
    return node


def _within(allowed: frozenset[str], node: Expression) -> Expression:
    """Without an operator that is ruled out, where others can stand for it."""
    match node:
        case Apply(operator) if operator in allowed:
            return node
        case Apply("pow", (base, Number(exponent))) if exponent % 0.5 == 0 and exponent:
            factors = [base] * int(abs(exponent)) + [apply("sqrt", base)] * bool(exponent % 1)
            product = reduce(Expression.__mul__, factors)
            return product if exponent > 0 else ONE / product
        case Apply("sqrt", (base,)):
            return base**0.5
        case Apply("div", (top, bottom)) if not bottom.names():
            return 1 / _value(bottom) * top if top.names() else Number(_value(node))
    return node
