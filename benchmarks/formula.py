"""Recover laws and predict real tables: skerry on one worker beside Operon and eggp on one thread.

    python -m benchmarks.formula                          laws, noisy, mixed, tables and million
    python -m benchmarks.formula unseen unseen-noisy      laws that nothing was tuned on
    python -m benchmarks.formula srsd srsd-idle srsd-noisy --srsd FILE
    python -m benchmarks.formula laws --no-peer --every 4
    python -m benchmarks.formula unseen --peers eggp

formula_cases.py and formula_srsd.py say when a law counts as recovered. skerry's pick must be the law,
while a peer has it if any formula on its Pareto front is. formula_peers.py has what the peers are given.
The peers and the tables need the `benchmarks` extra.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import formula_cases, formula_srsd, formula_tables
from benchmarks.formula_peers import PEERS
from skerry.client import run
from skerry_agents.problems.formula.problem import FormulaProblem
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import to_text
from skerry_shared.models.formula.job import FormulaJob

# The table of laws, and the noise as a share of the target's deviation.
LAW_SUITES = {
    "laws": ("laws", 0.0),
    "noisy": ("laws", 0.01),
    "mixed": ("mixed", 0.0),
    "development": ("development", 0.0),
    "unseen": ("unseen", 0.0),
    "unseen-noisy": ("unseen", 0.01),
}
# The relative noise, and whether there are idle columns.
SRSD_SUITES = {"srsd": (0.0, False), "srsd-idle": (0.0, True), "srsd-noisy": (0.01, False)}
USUAL_SUITES = ["laws", "noisy", "mixed", "tables", "million"]
LAW_SECONDS, TABLE_SECONDS, QUICK_SECONDS = 5.0, 10.0, 0.25
FAR_BELOW = 0.03
TARGET = "target_"


def search(X, y, names, seconds, seed):
    data = {**dict(zip(names, X.T, strict=True)), TARGET: y}
    return run(FormulaJob(data=data, target=TARGET, time_limit=seconds, seed=seed), workers=1)


def chosen(cases, names, options):
    named = [case for case, name in zip(cases, names, strict=True) if re.search(options.only, name)]
    return named[:: options.every]


def srsd(suite: str, options: argparse.Namespace) -> str:
    noise, idle = SRSD_SUITES[suite]
    cases = formula_srsd.load(options.srsd)
    cases, found = chosen(cases, [law["name"] for law in cases], options), 0
    for law in cases:
        X, y = formula_srsd.draw(law, options.seed, noise=noise, dummies=idle)
        names = [f"x{column}" for column in range(X.shape[1])]
        result = search(X, y, names, options.seconds or LAW_SECONDS, options.seed)
        text = result.formula
        right = formula_srsd.accurate(law, text, noise) if noise else formula_srsd.recovered(law, text)
        found += right
        verdict = f"{'yes' if right else 'NO':3} {result.seconds:5.2f} s {result.status:10}"
        print(f"{law['name']:20} {verdict} {to_text(parse(text), 4)[:110]}", flush=True)
    return f"{suite}: {found}/{len(cases)} {'accurate' if noise else 'recovered'}"


def laws(suite: str, options: argparse.Namespace) -> str:
    table, noise = LAW_SUITES[suite]
    cases = formula_cases.load(Path(__file__).with_name(f"formula_{table}.csv"))
    cases = chosen(cases, [case.name for case in cases], options)
    seconds = options.seconds or LAW_SECONDS
    found = quick = candidates = spent = 0
    peers_found = dict.fromkeys(options.peers, 0)
    for case in cases:
        X, y = formula_cases.draw(case, options.seed, noise)
        result = search(X, y, case.variables, seconds, options.seed)
        right = formula_cases.recovered(case, result.formula, noise)
        found, quick = found + right, quick + (right and result.seconds <= QUICK_SECONDS)
        candidates, spent = candidates + result.evaluations, spent + result.seconds
        verdicts = ""
        for peer in options.peers:
            answer = PEERS[peer](X, y, list(case.variables), noise * y.std(), seconds, options.seed)
            peer_right = any(formula_cases.recovered(case, text, noise) for text in answer.front)
            peers_found[peer] += peer_right
            verdicts += f"{peer} {'yes' if peer_right else 'no':3}  "
        shown = to_text(parse(result.formula), 4)[:90]
        print(
            f"{case.name:26} {'yes' if right else 'NO':3} {result.seconds:5.2f} s  {verdicts}{shown}",
            flush=True,
        )
    line = f"{suite}: skerry {found}/{len(cases)}"
    line += "" if noise else f", {quick} within {QUICK_SECONDS} s"
    line += f", {candidates / spent:,.0f} fitted candidates a second"
    return line + "".join(f"; {peer} {count}/{len(cases)}" for peer, count in peers_found.items())


def tables(options: argparse.Namespace) -> str:
    seconds, scores = options.seconds or TABLE_SECONDS, []
    for split in list(formula_tables.splits(options.seed))[:: options.every]:
        names = [f"x{column}" for column in range(split.X.shape[1])]
        result = search(split.X, split.y, names, seconds, options.seed)
        tested = dict(zip(names, split.X_test.T, strict=True))
        predictions = {
            "skerry": evaluate(parse(result.formula), tested, len(split.y_test)),
            "linear": split.plane(split.X_test),
        }
        noise = float(np.std(split.y - split.plane(split.X)))
        for peer in options.peers:
            answer = PEERS[peer](split.X, split.y, names, noise, seconds, options.seed)
            predictions[peer] = answer.predict(split.X_test)
        scores.append([split.r_squared(prediction) for prediction in predictions.values()])
        shown = (f"{name} {score:.3f}" for name, score in zip(predictions, scores[-1], strict=True))
        print(f"{split.name:14}", *shown, sep="  ", flush=True)
    ours, linear, *peers = np.transpose(scores)
    line = f"tables: mean test R2 of skerry {ours.mean():.3f}, of linear regression {linear.mean():.3f}"
    for peer, theirs in zip(options.peers, peers, strict=True):
        line += f", of {peer} {theirs.mean():.3f} (median lead {np.median(ours - theirs):+.3f})"
    return line + f"; over {FAR_BELOW} below linear on {np.sum(ours < linear - FAR_BELOW)} of {len(ours)}"


def million(options: argparse.Namespace) -> str:
    """From the shell, reading the file included."""
    columns = np.random.default_rng(options.seed).uniform(1, 5, (1_000_000, 10))
    columns[:, 9] = 2.5 * columns[:, 0] * columns[:, 3] / columns[:, 5] ** 2 + np.sin(columns[:, 7])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "million.csv")
        np.savetxt(path, columns, "%.17g", ",", header="a,b,c,d,e,f,g,h,i,y", comments="")
        del columns
        command = [
            Path(sys.executable).with_name("skerry"),
            "formula",
            path,
            "--target=y",
            "--workers=1",
            "--json",
        ]
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            result = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - started
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return f"million: {result['status']} in {seconds:.1f} s and {megabytes:.0f} MB: {result['formula']}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    runners = {suite: partial(laws, suite) for suite in LAW_SUITES}
    runners |= {suite: partial(srsd, suite) for suite in SRSD_SUITES}
    runners |= {"tables": tables, "million": million}
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(runners))
    parser.add_argument("--srsd", type=Path, metavar="FILE", help="the laws of SRSD-Feynman, as JSON")
    parser.add_argument("--only", default="", metavar="REGEX", help="take the laws whose names match")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--no-peer", dest="peers", action="store_const", const=[], help="run skerry alone")
    parser.add_argument("--every", type=int, default=1, metavar="K", help="take every K-th case")
    parser.add_argument(
        "--seconds", type=float, help="for each case, in place of 5 for a law and 10 for a table"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.suites) - set(runners):
        parser.error(f"there is no suite {unknown.pop()}")
    if set(options.suites) & set(SRSD_SUITES) and not options.srsd:
        parser.error("the SRSD suites need --srsd FILE")
    for rehearsal in FormulaProblem.warm_up_jobs():
        run(rehearsal, workers=1)
    with threadpool_limits(1):
        # The million rows go first: a child's peak memory counts that of its parent at the fork.
        suites = sorted(options.suites or USUAL_SUITES, key=lambda suite: suite != "million")
        lines = [runners[suite](options) for suite in suites]
    print("", *lines, sep="\n")


if __name__ == "__main__":
    main()
