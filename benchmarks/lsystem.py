"""How often L-systems are recovered, on one worker: `python -m benchmarks.lsystem [PART ...]`.

The parts are `tiers` (the default), `strays`, `curves`, `paths`, `words`, `fractint`, `paper` and `scale`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.lsystem_cases import (
    GIVEN,
    SLACK,
    TIERS,
    Model,
    counts,
    make_case,
    moments,
    recovered,
    rewrite,
    size,
)
from benchmarks.lsystem_curves import CURVES, UNDETERMINED, corners_of, curve
from benchmarks.lsystem_paper import EXPERIMENTS, as_in_the_paper, paper_case
from benchmarks.lsystem_words import with_wrong_symbols, word_case
from skerry.client import run
from skerry_agents.problems.lsystem.problem import LSystemProblem
from skerry_shared.models.lsystem.job import LSystemJob
from skerry_shared.protocol.results import Result
from skerry_shared.record import Floats

TARGETS = {  # tier: seconds, and the share to recover
    **dict.fromkeys(["one", "noisy50", "changing", "one_half", "one_full"], (1, 0.98)),
    **dict.fromkeys(["two", "long"], (2, 0.98)),
    **dict.fromkeys(["emitting", "two_half", "two_full"], (10, 0.95)),
    "three": (60, 0.9),
    **dict.fromkeys(["four", "four_wide"], (60, 0.85)),
}
CURVE_SECONDS = 30
PAPER_SECONDS = 10
SECONDS = 10  # for words, and for series with strays
STRAY_SHARE = 0.01
SCALE = 100_000


class Outcome(NamedTuple):
    case: int | str
    right: bool
    result: Result


def search(realisations: Any, seconds: float, seed: int, **options: Any) -> tuple[Model, Result]:
    job = LSystemJob(data=np.transpose(realisations), time_limit=seconds, seed=seed, **options)
    result = run(job, workers=1)
    return Model(**result.model.model_dump()), result


def series_of(model: Model, points: int) -> Floats:
    return np.array(moments(model, counts(model.axiom, model.rules, model.depth, points)))[:, 0]


def header(*names: str) -> None:
    names = (*names, "recovered", "median s to find", "slowest s to find", "median s to end", "missed")
    print(f"\n| {' | '.join(names)} |\n|{' --- |' * len(names)}")


def row(labels: Iterable[object], outcomes: list[Outcome]) -> None:
    found = [outcome.result.improvements[-1].seconds for outcome in outcomes if outcome.right] or [np.nan]
    ended = np.median([outcome.result.seconds for outcome in outcomes])
    missed = [str(outcome.case) for outcome in outcomes if not outcome.right]
    cells = [*labels, f"{len(outcomes) - len(missed)} of {len(outcomes)}"]
    cells += [f"{np.median(found):.2f}", f"{max(found):.2f}", f"{ended:.2f}", " ".join(missed)]
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def seeds_of(options: argparse.Namespace, usual: int) -> range:
    return range(options.first, options.first + (options.cases or usual))


def with_strays(values: list[float], step: float, seed: int) -> tuple[Floats, list[int]]:
    """A hundredth of the points moved, and which. By the seed: by whole steps, by a few steps, or far."""
    rng, series = np.random.default_rng(seed), np.array(values)
    rows = np.sort(rng.choice(len(series), int(STRAY_SHARE * len(series)), replace=False))
    sizes = [rng.integers(1, 4, len(rows)), rng.uniform(0.3, 5, len(rows)), rng.uniform(10, 1000, len(rows))]
    series[rows] += step * sizes[seed % 3] * rng.choice([-1, 1], len(rows))
    return series, (rows + 1).tolist()


def tiers(options: argparse.Namespace) -> None:
    header("tier", "seconds", "target")
    for tier in options.tiers:
        seconds, outcomes = options.seconds or TARGETS[tier][0], []
        for seed in seeds_of(options, 50):
            truth, realisations = make_case(tier, seed)
            found, result = search(realisations, seconds, seed)
            outcomes.append(Outcome(seed, recovered(truth, found, len(realisations)), result))
        row([tier, seconds, f"{TARGETS[tier][1]:.0%}"], outcomes)


def strays(options: argparse.Namespace) -> None:
    """The system must be recovered, and just the strays named."""
    header("tier with 1% strays")
    for tier in ("one", "two"):
        outcomes = []
        for seed in seeds_of(options, 60):
            truth, (values,) = make_case(tier, seed)
            series, moved = with_strays(values, truth.step, seed)
            found, result = search([series], options.seconds or SECONDS, seed)
            named = [stray.point for stray in result.strays]
            outcomes.append(Outcome(seed, recovered(truth, found) and named == moved, result))
        row([tier], outcomes)


def paths(options: argparse.Namespace) -> None:
    """Each curve, moved, scaled, turned and rounded to 1% of a step: the same drawing, about as briefly."""
    header("rows")
    outcomes, rng = [], np.random.default_rng(options.first)
    for name in options.curves:
        truth = curve(name, GIVEN)
        step, start = 10 ** rng.uniform(-2, 2), complex(*rng.normal(0, 100, 2))
        corners = np.exp(2j * np.pi * rng.random()) * corners_of(truth, straight=not options.turns_only)
        corners = step * (start + corners).round(2)
        data, seconds = {"x": corners.real, "y": corners.imag}, options.seconds or CURVE_SECONDS
        result = run(LSystemJob(data=data, path="x,y", time_limit=seconds, seed=options.first), workers=1)
        same = result.verdict == "exact" and result.drawing.error < 0.01 * step and not result.strays
        outcomes.append(Outcome(name, same and result.size <= size(truth) + SLACK, result))
    row(["turns only" if options.turns_only else "every stroke"], outcomes)


def _from_word(case: int | str, truth: Model, given: str, seconds: float, seed: int) -> Outcome:
    result = run(LSystemJob(data=[given], words=True, time_limit=seconds, seed=seed), workers=1)
    found = Model(**result.model.model_dump())
    words = {"".join(rewrite(model.axiom, model.rules, model.depth)) for model in (truth, found)}
    return Outcome(case, len(words) == 1 and size(found) <= size(truth) + SLACK, result)


def words(options: argparse.Namespace) -> None:
    """Random bracketed systems from one word: the same word, in at most two more symbols."""
    header("rules", "wrong symbols")
    for rules in options.rules:
        outcomes = []
        for seed in seeds_of(options, 20):
            truth, word = word_case(rules, seed)
            given = with_wrong_symbols(word, options.wrong, seed)
            outcomes.append(_from_word(seed, truth, given, options.seconds or SECONDS, seed))
        row([rules, f"{options.wrong:.0%}"], outcomes)


def fractint(options: argparse.Namespace) -> None:
    """The same for the systems in a JSON list, each with its name, axiom, rules and depth."""
    header("file")
    outcomes = []
    for system in json.loads(options.file.read_text()):
        truth = Model(system["axiom"], system["rules"], system["depth"], 0, 1)
        word = "".join(rewrite(truth.axiom, truth.rules, truth.depth))
        outcomes.append(_from_word(system["name"], truth, word, options.seconds or SECONDS, options.first))
    row([options.file.name], outcomes)


def curves(options: argparse.Namespace) -> None:
    """Each curve whole; and from its first 1,000 headings, unless the next ones hold something new."""
    header("curve", "given")
    seconds, seeds = options.seconds or CURVE_SECONDS, seeds_of(options, 1)
    for name in options.curves:
        truth, outcomes = curve(name, GIVEN), []
        headings = series_of(truth, SCALE)
        for seed in seeds:
            found, result = search([headings], seconds, seed)
            exact = result.verdict == "exact" and np.allclose(
                series_of(found, len(headings)), headings, atol=1e-3
            )
            outcomes.append(Outcome(seed, exact and size(found) <= size(truth) + SLACK, result))
        row([name, f"all {len(headings):,}"], outcomes)
        if name not in UNDETERMINED:
            truth, outcomes = curve(name, 2 * GIVEN), []
            for seed in seeds:
                found, result = search([series_of(truth, GIVEN)], seconds, seed)
                outcomes.append(Outcome(seed, recovered(truth, found), result))
            row([name, f"first {GIVEN:,}"], outcomes)


def paper(options: argparse.Namespace) -> None:
    header("experiment", "method", "fitness", "mean generations")
    for name, experiment in EXPERIMENTS.items():
        ways = [("auto", "likelihood"), ("paper", "likelihood"), ("paper", "equation4")]
        for method, fitness in ways if experiment.realisations > 1 else ways[:2]:
            outcomes = []
            for seed in seeds_of(options, experiment.cases):
                truth, realisations = paper_case(name, seed)
                seconds = options.seconds or (PAPER_SECONDS if fitness == "likelihood" else PAPER_SECONDS / 3)
                found, result = search(realisations, seconds, seed, method=method, fitness=fitness)
                outcomes.append(Outcome(seed, as_in_the_paper(truth, found), result))
            generations = np.mean([_generations_to_find(outcome.result) for outcome in outcomes])
            row([name, method, fitness, f"{generations:.1f}"], outcomes)


def scale(options: argparse.Namespace) -> None:
    """From the shell, in a process of its own, so that the memory is that of one job."""
    print(
        f"\n| curve | s for {GIVEN:,} points | s for {SCALE:,} | ratio | verdict | peak MB |\n|{' --- |' * 6}"
    )
    for name in ("koch", "koch-snowflake", "dragon", "hilbert", "gosper"):
        series = series_of(curve(name, SCALE), SCALE)
        (short, _, _), (long, verdict, peak) = (_command(series[:n], options.first) for n in (GIVEN, SCALE))
        print(
            f"| {name} | {short:.2f} | {long:.2f} | {long / short:.1f} | {verdict} | {peak:.0f} |", flush=True
        )


def _command(series: Floats, seed: int) -> tuple[float, str, float]:
    """The seconds that `skerry lsystem` takes, its verdict, and its peak memory in MB."""
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        np.savetxt(file.name, series, "%.15g", header="heading", comments="")
        arguments = [file.name, "--workers=1", f"--seconds={CURVE_SECONDS}", f"--seed={seed}", "--json"]
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-m", "skerry", "lsystem", *arguments], stdout=subprocess.PIPE
        ) as child:
            verdict = json.load(child.stdout)["verdict"]
            usage = os.wait4(child.pid, 0)[2]
    return time.perf_counter() - start, verdict, usage.ru_maxrss / 1024


def _generations_to_find(result: Result) -> int:
    """Of the island where the winner arose."""
    winner = result.improvements[-1].island
    return next((island.convergence[-1][0] for island in result.islands if island.number == winner), 0)


def main() -> None:
    parts = {part.__name__: part for part in (tiers, strays, curves, paths, words, fractint, paper, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, default="tiers")
    parser.add_argument("--tiers", nargs="+", choices=TIERS, default=list(TARGETS))
    parser.add_argument("--curves", nargs="+", choices=CURVES, default=CURVES)
    parser.add_argument("--rules", nargs="+", type=int, default=range(1, 9), help="for `words`")
    parser.add_argument("--wrong", type=float, default=0, help="for `words`: the share of wrong symbols")
    parser.add_argument(
        "--turns-only", action="store_true", help="for `paths`: no corner where it goes straight"
    )
    parser.add_argument("--file", type=Path, default="fractint.json", help="for `fractint`")
    parser.add_argument("--cases", type=int, help="seeds for each row, in place of the part's own number")
    parser.add_argument("--first", type=int, default=1000, help="the first seed; those below were tuned to")
    parser.add_argument("--seconds", type=float, help="in place of each row's own budget")
    options = parser.parse_args()
    for job in LSystemProblem.warm_up_jobs():
        run(job, workers=1)
    for part in np.atleast_1d(options.parts):
        parts[part](options)


if __name__ == "__main__":
    main()
