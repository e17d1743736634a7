"""An island's subproblem for one epoch: its subsample of rows, weights, working target and operators."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from skerry_agents.problems.contract import IslandContext
from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.data.view import View
from skerry_agents.problems.formula.evaluation.evaluator import genomes_of
from skerry_agents.problems.formula.genome.decoding import Decoder
from skerry_agents.problems.formula.genome.genes import EXP, GROUP, TERM
from skerry_agents.problems.formula.islands.roles import FormulaConfig
from skerry_agents.problems.formula.islands.semantic_backpropagation import (
    Context,
    Genes,
    columns_in,
    gene,
    genes_of,
    split_off_subtree,
)
from skerry_agents.problems.formula.knowledge.template_gaps import gap_in_template
from skerry_agents.problems.formula.variables.substitution import Substitutions
from skerry_agents.regression.solvers.likelihood import LoweredObjective
from skerry_agents.regression.tape import FIRST_INPUT, GIVEN_WEIGHT, TARGET, WEIGHT
from skerry_shared.data.category import Rows
from skerry_shared.data.norms import root_mean_square
from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective

FEW = 32  # rows; an island that holds all of more than these takes them as they are
POOL = 16  # rows looked at for each that an island draws
GROUPS = 3  # that an island fits each candidate to
GROWTH = 0.25  # each epoch, in how far the largest complexity may be drawn above the usual, up to double
NARROW = 0.85  # the share of parts that are sought without the columns which only the rest uses
NUDGE = 1e-6  # added to a part, to see how the whole follows it
PRECISE = 0.02  # a loss so low that fixed weights stand in for reweighting, and few rows for many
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
    {"exp", "cosh", "sinh"},
    {"sin", "cos", "tan", "cot", "asin", "acos", "atan"},
    {"exp", "log", "tanh", "cosh", "sinh", "abs", "pow"},
    {"exp", "sin", "cos"},
)


@dataclass(frozen=True)
class Subproblem:
    """What an island fits, and the context that turns its answers into formulas for the job's target."""

    dataset: Dataset
    data: Floats
    context: Context = field(default_factory=Context)
    other_groups: tuple[Floats, ...] = ()
    objective: LoweredObjective | None = None  # least squares


def operators_for(common: CommonView, island: IslandContext[FormulaConfig]) -> frozenset[str]:
    if island.config.palette is None:
        return common.job.allowed
    return ARITHMETIC | PALETTES[(island.config.palette + island.epoch) % len(PALETTES)]


def largest_for(island: IslandContext[FormulaConfig]) -> int:
    """The largest complexity in this epoch."""
    return round(island.config.largest * (1 + min(GROWTH * island.epoch, 1) * island.rng.random()))


def subproblem_for(
    common: CommonView,
    island: IslandContext[FormulaConfig],
    substitutions: Substitutions,
    noise: View,
    loss: float,
) -> Subproblem:
    """`noise` has the kind of error that the island's best formula showed, and `loss` is that formula's.

    That kind is only a guess until the law is found, so explorers take it in every other epoch.
    """
    config, rng, objective = island.config, island.rng, noise.objective
    dataset = (
        common.dataset.with_labels()
        if island.epoch % 3 == 1 and not config.restart_immigrants
        else common.dataset
    )
    settled = common.kinds[0].reweighted and (common.kinds[0].counted or common.kinds[0].even)
    trusted = objective.reweighted and (settled or island.epoch % 2 or config.carried_over)
    count, groups = common.affordable(config.rows), dataset.by_group(common.training)
    if len(groups) > 1:
        groups = [rows for rows in groups if 2 * len(rows) >= len(groups[0])]
        groups = [groups[place] for place in rng.permutation(len(groups))[:GROUPS]]
    draw = _piloted if trusted else _emphasised
    rows, data = zip(*(draw(dataset, group, count, objective, rng) for group in groups), strict=True)
    plain = Subproblem(dataset, data[0], other_groups=data[1:])

    reweighted = trusted and (objective.resistant or loss > PRECISE)
    special, power = None, list(POWERS)[(island.epoch + island.epoch // len(PALETTES)) % len(POWERS)]
    transforms = config.transforms and not (config.reduces and island.epoch % 2)
    if not config.restart_immigrants:  # an island that takes in others' formulas keeps to their columns
        with suppress(ArithmeticError, ValueError), np.errstate(all="ignore"):
            elite = genes_of(genomes_of(island.elite)[0]) if len(island.elite) else None
            if reduction := substitutions.drawn(island.epoch, elite, rng, config.reduces):
                new = substitutions.applied(reduction, rows, data, may_divide=not (reweighted and settled))
                plain = Subproblem(new.dataset, new.data[0], new.context, tuple(new.data[1:]))
                reweighted = reweighted and not new.context.depth
            elif elite is not None:
                special = _part_of(elite, plain, rows[0], objective if trusted else None, rng)
            if transforms and POWERS[power] in common.job.allowed and not (settled or common.job.template):
                special = _raised(plain, power)
    if special and np.isfinite(special.data[:FIRST_INPUT]).all():
        return special
    return replace(plain, objective=noise.settings.objective) if reweighted else plain


def _piloted(
    dataset: Dataset, among: Rows, count: int, objective: Objective, rng: np.random.Generator
) -> tuple[Rows, Floats]:
    """Rows, as the least-squares problem that is nearest to the objective."""
    rows = among[rng.choice(len(among), min(len(among), count), replace=False)]
    return rows, dataset.channels(rows, *objective.pilot(dataset.target[rows], dataset.prior(rows)))


def _emphasised(
    dataset: Dataset, among: Rows, count: int, _: Objective, rng: np.random.Generator
) -> tuple[Rows, Floats]:
    """Rows with weights in one of four styles.

    Relative errors show a law's shape where the target is small, but only noise if there is any. So epochs
    differ: some weigh small values up, and others prefer the rows that stand out.
    """
    pool = among[rng.choice(len(among), min(len(among), POOL * count), replace=False)]
    target = dataset.target[pool] / dataset.target_scale
    magnitude, spread = np.abs(target), dataset.deviation / dataset.target_scale
    style, rows = rng.choice(["relative", "softened", "plain", "prominent"]), pool[:count]
    if style == "plain" or count >= len(pool) > FEW:
        return rows, dataset.channels(rows)
    if style == "prominent":
        prominence = (1 + np.abs(target - np.median(target)) / spread) ** 2
        rows = pool[np.argsort(rng.exponential(size=len(pool)) / prominence)[:count]]
        return rows, dataset.channels(rows)
    softness = np.median(magnitude) + (spread if style == "softened" else 1e-6 * spread)
    return rows, dataset.channels(rows, roots=np.sqrt(dataset.prior(rows)) / (magnitude[:count] + softness))


def _raised(plain: Subproblem, power: float) -> Subproblem | None:
    """The target to a power, with weights that keep its errors. Only a reciprocal keeps both signs apart."""
    data = plain.data.copy()
    if power > -1 and not ((data[TARGET] > 0).all() or (data[TARGET] < 0).all()):
        return None
    magnitude = np.abs(data[TARGET])
    softened = magnitude + np.median(magnitude) * (power > 1)
    data[TARGET] = np.log(magnitude) if power == LOGARITHM else data[TARGET] ** power
    data[WEIGHT] = data[GIVEN_WEIGHT] = data[GIVEN_WEIGHT] * softened ** (1 - power) / (abs(power) or 1)
    undoing = plain.context.inside(EXP, 1.0) if power == LOGARITHM else plain.context.inside(GROUP, 1 / power)
    return Subproblem(plain.dataset, data, undoing)


def _part_of(
    elite: Genes, plain: Subproblem, rows: Rows, objective: Objective | None, rng: np.random.Generator
) -> Subproblem | None:
    """Semantic backpropagation: what a part of the `elite` would have to be if the rest were right."""
    dataset = plain.dataset
    context, part, alone = (
        gap_in_template(elite, dataset, rng)
        if dataset.job.template
        else (*split_off_subtree(elite, rng), dataset)
    )
    columns, context = context.columns, replace(context, columns=None)
    if columns is None:
        others = np.setdiff1d(columns_in(elite), columns_in(part))
        columns = np.setdiff1d(np.arange(dataset.inputs), others if rng.random() < NARROW else [])
    genomes = [*Context().filled([part]), *context.filled([part, np.append(part, gene(TERM, 0, NUDGE))])]
    if not len(columns) or not all(genome.length for genome in genomes) or plain.other_groups:
        return None
    decoders = map(Decoder, genomes, (alone, dataset, dataset))
    own, whole, nudged = (dataset.values(decoder.formula({}), rows) for decoder in decoders)
    residuals, roots = dataset.target[rows] - whole, plain.data[GIVEN_WEIGHT]
    if objective:
        observed = dataset.target[rows], whole, dataset.prior(rows)
        residuals, roots = (objective if objective.known else objective.rescaled(*observed)).working(
            *observed
        )
    slope = (nudged - whole) / (NUDGE * dataset.target_scale)
    target, roots = np.where(slope, own + residuals / slope, 0.0), roots / roots.max() * np.abs(slope)
    scale = root_mean_square(target, roots**2) / dataset.target_scale
    fewer = alone.only(columns)
    data = fewer.channels(rows, target / scale, roots)
    return Subproblem(fewer, data, replace(context, scale=scale, columns=columns))
