"""Find and fit differential equations: skerry on one worker beside PySINDy, SciPy and `skerry forecast`.

    python -m benchmarks.dynamics hidden chaos
    python -m benchmarks.dynamics clean noisy clean-half noisy-half --odebench FILE.py
    python -m benchmarks.dynamics hidden --no-peer --only 'sir|robertson'

PySINDy needs the `benchmarks` extra.
"""

import argparse
import re

from benchmarks import dynamics_chaos, dynamics_hidden, dynamics_odebench
from skerry.client import run
from skerry_agents.problems.dynamics.problem import DynamicsProblem
from skerry_agents.problems.formula.problem import FormulaProblem


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suites", nargs="+", choices=["hidden", "chaos", *dynamics_odebench.SUITES])
    parser.add_argument("--odebench", metavar="FILE", help="the module that loads and judges its cases")
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default=".*", metavar="REGEX", help="the cases whose whole names match")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="every Nth case")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    if not options.odebench and set(options.suites) & set(dynamics_odebench.SUITES):
        parser.error("these suites need --odebench")

    def chosen(cases):
        return dict([case for case in cases.items() if re.fullmatch(options.only, case[0])][:: options.every])

    for job in (*DynamicsProblem.warm_up_jobs(), *FormulaProblem.warm_up_jobs()):
        run(job, workers=1)
    for suite in options.suites:
        if suite in dynamics_odebench.SUITES:
            dynamics_odebench.measure(suite, options, chosen)
        else:
            {"hidden": dynamics_hidden, "chaos": dynamics_chaos}[suite].measure(options, chosen)


if __name__ == "__main__":
    main()
