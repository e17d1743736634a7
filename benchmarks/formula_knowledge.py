"""What prior knowledge buys: units on a few noisy rows, and a right template for a hard law.

    python -m benchmarks.formula_knowledge units            the laws in formula_units.csv
    python -m benchmarks.formula_knowledge units-unseen     those among them that nothing was tuned on
    python -m benchmarks.formula_knowledge templates

Fifteen noisy rows cannot fix a law's constants, so there a law is found if the answer is short and becomes
exact once its constants, but not its exponents, are fitted to clean rows.
"""

import argparse
import csv
import re
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares
from threadpoolctl import threadpool_limits

from benchmarks import formula_cases
from skerry.client import run
from skerry_agents.problems.formula.problem import FormulaProblem
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import Apply, Name, Number, apply
from skerry_shared.models.formula.job import FormulaJob

TARGET = "target_"
FEW_ROWS, NOISE, FEW_ROWS_SECONDS = 15, 0.03, 5.0
TEMPLATE_SECONDS = 30.0

# A law on columns from 1 to 3, and a right template.
TEMPLATES = {
    "damped": ("(a*b + 1.7*sin(2.3*a))*exp(-0.8*c**2/(1 + d))", "f(a,b)*exp(-g(c,d))"),
    "quotient": ("(a**2*b + 2*cos(3*b))/(c*exp(0.6*d) + log(c*d + 1) + 1)", "f(a,b)/g(c,d)"),
    "chirp": ("a/(a + 0.5*b**2)*sin(c**2 + 2*d/c) + 0.3*sqrt(e)", "f(a,b)*sin(g(c,d)) + h(e)"),
    "norm": ("sqrt((a*sin(2*b))**2 + (c - 2*log(d))**2 + exp(-e))", "sqrt(f(a,b)**2 + g(c,d)**2 + h(e))"),
    "product": ("(1 + a*sin(3*a))*(b + 2/(1 + b*c))*(exp(-d) + 0.3*d*e)", "f(a)*g(b,c)*h(d,e)"),
    "logistic": ("a*b/(1 + exp(c**2 - 2*c*d + sin(3*e)))", "f(a,b)/(1 + exp(g(c,d) + h(e)))"),
    "pairs": ("(a*cos(2*b) + c*cos(2*d) + 7)/(1 + e**2*exp(-e))", "(g(a,b) + g(c,d))/f(e)"),
    "power": ("(a + b**2/3)**(0.5 + 0.4*sin(2*c)) + d/(e + d**2)", "f(a,b)**g(c) + h(d,e)"),
}


def search(case, X, y, seconds, seed, **knowledge):
    data = {**dict(zip(case.variables, X.T, strict=True)), TARGET: y}
    return run(FormulaJob(data=data, target=TARGET, time_limit=seconds, seed=seed, **knowledge), workers=1)


def has_the_form(case, text):
    values = []

    def freed(node):
        if isinstance(node, Number):
            values.append(node.value)
            return node * Name(f"#{len(values) - 1}")
        if isinstance(node, Apply) and node.operator == "pow" and not node.operands[1].names():
            return freed(node.operands[0]) ** node.operands[1]
        return apply(node.operator, *map(freed, node.operands)) if isinstance(node, Apply) else node

    formula, (X, y) = freed(Number(1) * parse(text)), formula_cases.draw(case, 1, rows=200)

    def misses(factors):
        columns = dict(zip(case.variables, X.T, strict=True)) | {f"#{k}": v for k, v in enumerate(factors)}
        return np.nan_to_num((evaluate(formula, columns, len(y)) - y) / y.std(), nan=1e6).clip(-1e6, 1e6)

    short = formula_cases.size(case, text) <= 2 * formula_cases.size(case, case.formula) + 5
    return short and np.abs(least_squares(misses, np.ones(len(values)), gtol=1e-14).fun).max() < 1e-5


def units(tables, options):
    folder = Path(__file__).parent
    with (folder / "formula_units.csv").open(encoding="utf-8") as file:
        stated = {row["name"]: f"{row['units']};{TARGET}={row['target']}" for row in csv.DictReader(file)}
    cases = [case for table in tables for case in formula_cases.load(folder / f"formula_{table}.csv")]
    cases = [case for case in cases if case.name in stated and re.search(options.only, case.name)]
    found = {"with": 0, "without": 0} if options.unaided else {"with": 0}
    for case in cases:
        X, y = formula_cases.draw(case, options.seed, NOISE, FEW_ROWS)
        for side in found:
            knowledge = {"units": stated[case.name]} if side == "with" else {}
            text = search(case, X, y, options.seconds or FEW_ROWS_SECONDS, options.seed, **knowledge).formula
            found[side] += (right := bool(has_the_form(case, text)))
            shown = to_text(parse(text), 4)[:100]
            print(f"{case.name:20} {side:8} {'yes' if right else 'NO':3} {shown}", flush=True)
    return f"of {len(cases)} laws: " + ", ".join(f"{count} {side} units" for side, count in found.items())


def templates(options):
    lines = []
    for name, (law, template) in TEMPLATES.items():
        if not re.search(options.only, name):
            continue
        variables = tuple(sorted(parse(law).names()))
        case = formula_cases.Case(name, law, variables, ((1.0, 3.0),) * len(variables))
        X, y = formula_cases.draw(case, options.seed)
        line = f"{name:10}"
        for knowledge in [{"template": template}, {}][: 1 + options.unaided]:
            result = search(case, X, y, options.seconds or TEMPLATE_SECONDS, options.seed, **knowledge)
            right = formula_cases.recovered(case, result.formula)
            side = "template" if knowledge else "unaided"
            line += f"  {side}: {'yes' if right else 'NO':3} {result.seconds:5.2f} s"
            print(name, to_text(parse(result.formula), 4)[:120], flush=True)
        lines.append(line)
    return "\n".join(lines)


def main():
    suites = {
        "units": partial(units, ["laws", "development"]),
        "units-unseen": partial(units, ["unseen"]),
        "templates": templates,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--only", default="", metavar="REGEX", help="take the laws whose names match")
    parser.add_argument("--no-unaided", dest="unaided", action="store_false", help="only with the knowledge")
    parser.add_argument("--seconds", type=float, help="for each search, in place of 5, or 30 for a template")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for rehearsal in FormulaProblem.warm_up_jobs():
        run(rehearsal, workers=1)
    with threadpool_limits(1):
        print("", suites[options.suite](options), sep="\n")


if __name__ == "__main__":
    main()
