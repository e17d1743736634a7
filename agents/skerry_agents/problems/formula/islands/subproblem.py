"""How an island sees the data for one epoch: its rows, weights, target and operators."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.contract import IslandContext
from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.data.dataset import Dataset, Rows, deviation, root_mean_square
from skerry_agents.problems.formula.evaluation.evaluator import genomes_of
from skerry_agents.problems.formula.genome.decoding import Decoder
from skerry_agents.problems.formula.genome.genes import EXP, GROUP, TERM
from skerry_agents.problems.formula.islands.semantic_backpropagation import (
    Context,
    Genes,
    columns_in,
    gene,
    genes_of,
    split_off_subtree,
)
from skerry_agents.regression.tape import FIRST_INPUT, GIVEN_WEIGHT, TARGET, WEIGHT
from skerry_shared.record import Floats

FEW = 32  # rows; an island that holds all of more than these takes them as they are
POOL = 16  # rows looked at for each that an island draws
GROWTH = 0.25  # each epoch, in how far the largest complexity may be drawn above the usual, up to double
NARROW = 0.85  # the share of parts that are sought without the columns which only the rest uses
NUDGE = 1e-6  # added to a part, to see how the whole follows it
LOGARITHM = 0.0  # among powers
POWERS = {-1.0: "div", LOGARITHM: "exp", 2.0: "sqrt"}  # of the target, and the operator that undoes each

# Few laws use more than one family of functions, and the others only crowd them out with approximations.
ARITHMETIC = frozenset({"add", "sub", "mul", "div", "sqrt"})
PALETTES: tuple[set[str], ...] = (
    {"sin", "cos"},
    {"exp", "pow"},
    {"log"},
    set(),
    {"sin", "cos"},
    {"exp"},
    {"sin", "cos", "tan", "cot", "asin", "acos", "atan"},
    {"exp", "log", "tanh", "abs", "pow"},
    {"exp", "sin", "cos"},
)


@dataclass(frozen=True)
class Puzzle:
    """What an island fits, and the frame that turns its answers into formulas for the job's target."""

    dataset: Dataset
    data: Floats
    frame: Context = field(default_factory=Context)


class Subproblem(NamedTuple):
    puzzle: Puzzle
    operators: frozenset[str]
    largest: int  # complexity


def subproblem_for(common: CommonView, view: IslandContext) -> Subproblem:
    options, operators, dataset = view.config.options, common.job.allowed, common.dataset
    rows, emphasis = _drawn(common, common.affordable(int(options["rows"])), view.rng)
    largest = round(int(options["largest"]) * (1 + min(GROWTH * view.epoch, 1) * view.rng.random()))
    if "palette" in options:
        operators = ARITHMETIC | PALETTES[(int(options["palette"]) + view.epoch) % len(PALETTES)]
    plain, special = Puzzle(dataset, dataset.lanes(rows, emphasis)), None
    power = list(POWERS)[(view.epoch + view.epoch // len(PALETTES)) % len(POWERS)]
    with suppress(ArithmeticError, ValueError), np.errstate(all="ignore"):
        if len(view.patron):
            special = _part_of(genes_of(genomes_of(view.patron)[0]), plain, rows, view.rng)
        elif options.get("transforms") and POWERS[power] in common.job.allowed:
            special = _raised(plain, power)
    if special and np.isfinite(special.data[:FIRST_INPUT]).all():
        return Subproblem(special, operators, largest)
    return Subproblem(plain, operators, largest)


def _drawn(common: CommonView, count: int, rng: np.random.Generator) -> tuple[Rows, Floats | None]:
    """Rows and their emphasis.

    Relative errors show a law's shape where the target is small, but only noise if there is any. So epochs
    differ: some weigh small values up, and others prefer the rows that stand out.
    """
    dataset, searched = common.dataset, common.searched
    pool = searched[rng.choice(len(searched), min(len(searched), POOL * count), replace=False)]
    target = dataset.target[pool] / dataset.target_scale
    magnitude, spread = np.abs(target), dataset.deviation / dataset.target_scale
    style = rng.choice(["relative", "softened", "plain", "prominent"])
    if style == "plain" or count >= len(pool) > FEW:
        return pool[:count], None
    if style == "prominent":
        prominence = (1 + np.abs(target - np.median(target)) / spread) ** 2
        return pool[np.argsort(rng.exponential(size=len(pool)) / prominence)[:count]], None
    softness = np.median(magnitude) + (spread if style == "softened" else 1e-6 * spread)
    return pool[:count], 1 / (magnitude[:count] + softness)


def _raised(plain: Puzzle, power: float) -> Puzzle | None:
    """A target of one sign raised to a power, with weights that keep its errors as they were."""
    data = plain.data.copy()
    if not ((data[TARGET] > 0).all() or (data[TARGET] < 0).all()):
        return None
    magnitude = np.abs(data[TARGET])
    softened = magnitude + np.median(magnitude) * (power > 1)
    data[TARGET] = np.log(magnitude) if power == LOGARITHM else magnitude**power
    data[WEIGHT] = data[GIVEN_WEIGHT] = data[GIVEN_WEIGHT] * softened ** (1 - power) / (abs(power) or 1)
    undoing = Context.inside(EXP, 1.0) if power == LOGARITHM else Context.inside(GROUP, 1 / power)
    return Puzzle(plain.dataset, data, undoing)


def _part_of(patron: Genes, plain: Puzzle, rows: Rows, rng: np.random.Generator) -> Puzzle | None:
    """What one part of the `patron` would have to be, to first order, if the rest of it were right."""
    dataset = plain.dataset
    frame, part = split_off_subtree(patron, rng)
    columns = np.arange(dataset.inputs)
    if rng.random() < NARROW:
        columns = np.setdiff1d(columns, np.setdiff1d(columns_in(patron), columns_in(part)))
    genomes = [*Context().filled([part]), *frame.filled([part, np.append(part, gene(TERM, 0, NUDGE))])]
    if not len(columns) or not all(genome.length for genome in genomes):
        return None
    own, whole, nudged = (
        dataset.values(Decoder(genome, dataset).formula({}), rows) / dataset.target_scale
        for genome in genomes
    )
    lever = (nudged - whole) / NUDGE
    target = np.where(lever, own + (plain.data[TARGET] - whole) / lever, 0.0)
    weights = plain.data[GIVEN_WEIGHT] * np.abs(lever)
    scale = root_mean_square(target, weights**2)
    fewer = dataset.only(columns)
    data = fewer.lanes(rows)
    data[TARGET] = target / scale
    data[WEIGHT] = data[GIVEN_WEIGHT] = weights / (
        deviation(data[TARGET], weights**2) * np.linalg.norm(weights)
    )
    return Puzzle(fewer, data, replace(frame, scale=scale, columns=columns))
