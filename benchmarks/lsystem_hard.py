"""Series of four and five rules that take one core a minute or more, for `benchmarks.scaling`.

The search was tuned on none of these. Unlike those of `lsystem_cases`, the systems may have two emitting
letters, use some letters far more than others, and have few signs or many.
"""

import math
import random
from functools import partial
from itertools import pairwise

from benchmarks.lsystem_cases import GIVEN, HIDDEN, Model, Rules, continued, counts, moments, recovered
from benchmarks.simulated import Trial
from skerry_shared.models.lsystem.job import LSystemJob

HARD = (96, 308)  # of the first 400, two that the order of the enumerations puts about a minute away
LEAST_DEPTH, MOST_DEPTH = 4, 12


def trial(number: int) -> Trial:
    truth = hard_system(number)
    series = [mean for mean, _ in moments(truth, counts(truth.axiom, truth.rules, truth.depth, GIVEN))]
    return Trial(
        partial(LSystemJob, data={"y": series}, seed=number),
        lambda findings: recovered(truth, Model(**findings.model.model_dump())),
        lambda best: math.isclose(best.error, 0, abs_tol=1e-6),
    )


def hard_system(number: int) -> Model:
    """One whose letters all lead to each other, and whose series has a continuation and is not periodic."""
    rng = random.Random(f"hard:{number}")
    letters, emitting = rng.choice([4, 5]), rng.choice([1, 1, 2])
    heads = "fg"[:emitting] + "XYZW"[: letters - emitting]
    while True:
        frequencies, density = [rng.gammavariate(4, 1) for _ in heads], rng.uniform(0.2, 0.6)
        rules = {head: _right_side(rng, heads, frequencies, density) for head in heads}
        if not _is_connected(rules):
            continue
        depth = next((d for d in range(MOST_DEPTH) if len(counts("f", rules, d, GIVEN + 1)) > GIVEN), 0)
        ups = [up for up, _ in continued("f", rules, depth, GIVEN, HIDDEN)] if depth >= LEAST_DEPTH else []
        moves = [later - earlier for earlier, later in pairwise(ups[:GIVEN])]
        if moves and not any(moves[period:] == moves[:-period] for period in range(1, GIVEN // 2)):
            return Model("f", rules, depth, round(rng.uniform(0, 100), 3), round(rng.uniform(0.5, 10), 3))


def _right_side(rng: random.Random, heads: str, frequencies: list[float], density: float) -> str:
    """Two to nine letters. The `density` is the chance of one sign, or two, beside each."""
    letters = rng.choices(heads, frequencies, k=round(rng.triangular(2, 9, 4)))
    return "".join(
        rng.choice(["+", "-", "+", "-", "++", "--"]) * (rng.random() < density) + letter
        for letter in [*letters, ""]
    )


def _is_connected(rules: Rules) -> bool:
    reached = {head: {*right} & rules.keys() for head, right in rules.items()}
    for _ in rules:
        reached = {head: near.union(*map(reached.get, near)) for head, near in reached.items()}
    return all(near == rules.keys() for near in reached.values())
