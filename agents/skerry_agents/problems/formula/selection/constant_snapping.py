"""Snap constants to whole numbers, simple fractions, multiples of pi and short decimals.

A constant is snapped when that shortens the description: naming the plain number must cost fewer nats than
stating a real one to within its standard error, even after paying for the worse fit.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.data.precision import MARGIN
from skerry_agents.problems.formula.evaluation.evaluator import Evaluator, FitSettings
from skerry_agents.problems.formula.evaluation.workspace import EXACT
from skerry_agents.problems.formula.genome.decoding import Decoder
from skerry_agents.problems.formula.genome.genes import FITTED, LOG, PINNED, TERM, Genomes
from skerry_shared.record import Floats

REAL_NATS = 1.2  # to state a real number, beyond the log of its size over its standard error
MOST_DEVIATIONS = 3.5  # standard errors that a constant may move
FLOAT_NOISE = 1e-14  # the least relative standard error
MOST_DIGITS = 9
PI_NATS = 3.0
UNIT_NATS = 2.0  # of fit that a logarithm with a plain argument may cost
VAGUE, VAGUE_FOR_PI = 0.05, 0.002  # relative standard errors past which nothing is snapped
DECIMAL_NATS = 3.0  # to place the point, and to say how many digits follow

_FRACTIONS = [(top, bottom) for top in range(1, 25) for bottom in range(1, 13) if math.gcd(top, bottom) == 1]
_PLAIN = np.array([top * math.pi**power / bottom for power in (0, 1, -1) for top, bottom in _FRACTIONS])
_PLAIN_NATS = np.array(
    [
        0.7 + 1.9 * math.log(top * bottom) + PI_NATS * abs(power)
        for power in (0, 1, -1)
        for top, bottom in _FRACTIONS
    ]
)


@dataclass(frozen=True)
class Tidied:
    genomes: Genomes  # just one
    exact: dict[int, float] = field(default_factory=dict)  # snapped coefficients, in the user's units
    saving: float = 0.0  # in nats


def _decimals(value: float, deviation: float) -> Iterator[tuple[float, float]]:
    for digits in range(1, min(MOST_DIGITS, int(math.log10(value / deviation))) + 1):
        yield float(f"{value:.{digits - 1}e}"), DECIMAL_NATS + digits * math.log(10)


def plainest(value: float, deviation: float, with_pi: bool = True) -> tuple[float, float]:
    """The plain number that best stands for a measured one, and the nats that this saves, if any."""
    size = abs(value)
    if not 0 < size < math.inf or not deviation < VAGUE * size:
        return value, 0.0
    deviation = max(deviation, FLOAT_NOISE * size)
    count = len(_PLAIN) if with_pi and deviation < VAGUE_FOR_PI * size else len(_FRACTIONS)
    near = np.flatnonzero(np.abs(_PLAIN[:count] - size) < MOST_DEVIATIONS * deviation)
    best, most = size, 0.0
    fractions = zip(_PLAIN[near].tolist(), _PLAIN_NATS[near].tolist(), strict=True)
    for plain, nats in [*fractions, *_decimals(size, deviation)]:
        deviations = abs(plain - size) / deviation
        saving = REAL_NATS + math.log(size / deviation) - nats - min(deviations, 100.0) ** 2 / 2
        if deviations < MOST_DEVIATIONS and saving > most:
            best, most = plain, saving
    return math.copysign(best, value), most


def tidy(genomes: Genomes, evaluator: Evaluator, dataset: Dataset, data: Floats, plan: FitSettings) -> Tidied:
    """One genome with its exponents and then its coefficients snapped."""
    plan, genomes = replace(plan, prune_threshold=0.0, cross_validated=True), genomes.copy()
    genes = genomes[0].genes[: genomes[0].length]
    genes["state"][genes["kind"] == TERM] = FITTED
    tidied = Tidied(genomes)
    with (
        suppress(ArithmeticError, np.linalg.LinAlgError),
        np.errstate(all="ignore"),
    ):  # constants beyond floats
        genes["state"][Decoder(genomes[0], dataset).leaders] = PINNED
        for logarithm in np.flatnonzero(genes["kind"] == LOG).tolist():
            tidied = _with_unit_argument(tidied, logarithm, evaluator, dataset, data, plan)
        for of_terms in (False, True):
            if ((genes["state"] == FITTED) & ((genes["kind"] == TERM) == of_terms)).any():
                tidied = _snapped(tidied, of_terms, evaluator, dataset, data, plan)
    return tidied


def _with_unit_argument(
    before: Tidied, logarithm: int, evaluator: Evaluator, dataset: Dataset, data: Floats, plan: FitSettings
) -> Tidied:
    """Scale what a logarithm takes so that it leads with 1, if the other constants can make up for that."""
    genomes = before.genomes.copy()
    genes, reading = genomes[0].genes, Decoder(genomes[0], dataset)
    terms = [term.index for term in reading.nodes[logarithm].children]
    leader = reading.nodes[logarithm].leader()
    genes["value"][terms] /= abs(leader.value * reading.units[leader.index])
    genes["state"][leader.index] = PINNED
    evaluator.fit(genomes, data, plan)
    if not genomes[0].loss <= before.genomes[0].loss * (1 + UNIT_NATS * 2 / data.shape[1]) + EXACT:
        return before
    return Tidied(genomes, before.exact | {leader.index: math.copysign(1.0, leader.value)})


def _snapped(
    before: Tidied, of_terms: bool, evaluator: Evaluator, dataset: Dataset, data: Floats, plan: FitSettings
) -> Tidied:
    genomes = before.genomes.copy()
    genome = genomes[0]
    genes = genome.genes[: genome.length]
    if of_terms:  # a coefficient's unit depends on the exponents, so they stay as they are now
        genes["state"][genes["kind"] != TERM] = PINNED
    if not np.isfinite(evaluator.fit(genomes, data, plan).population.cost[0]):
        return before
    refitted = genomes.copy()
    refitted["genes"]["state"] = before.genomes["genes"]["state"]
    fitted, normal = evaluator.curvature(genome.length)
    # A few rows can fit better than their digits by luck, which is no reason to trust a constant more.
    noise = max(genome.loss, plan.resolution / MARGIN**2 if genome.loss > EXACT else EXACT * 1e-6)
    loss, variance = genome.loss, noise / max(data.shape[1] - len(fitted), 1.0)
    scale = 1 / np.sqrt(np.diag(normal) + 1e-300)
    covariance = np.linalg.inv(normal * np.outer(scale, scale) + 1e-13 * np.eye(len(scale)))
    covariance *= variance * np.outer(scale, scale)

    units = Decoder(genome, dataset).units
    values, exact, saving = genes["value"][fitted], {}, 0.0
    waiting = [place for place, index in enumerate(fitted) if (genes["kind"][index] == TERM) == of_terms]
    while waiting:
        offers = {}
        for place in waiting:
            unit, deviation = units.get(fitted[place], 1.0), math.sqrt(abs(covariance[place, place]))
            offers[place] = plainest(float(values[place]) * unit, deviation * abs(unit), with_pi=of_terms)
        place = max(waiting, key=lambda place: offers[place][1])
        plain, gain = offers[place]
        if gain <= 0 or not covariance[place, place] > 0:
            break
        goal, pull = plain / units.get(fitted[place], 1.0), covariance[place] / covariance[place, place]
        values += pull * (goal - values[place])
        covariance -= np.outer(pull, covariance[place])
        waiting.remove(place)
        exact[fitted[place]], saving = plain, saving + gain
        genes["state"][fitted[place]] = PINNED
    if not exact:
        return replace(before, genomes=refitted)
    genes["value"][fitted] = values
    genes["value"][list(exact)] = [plain / units.get(index, 1.0) for index, plain in exact.items()]
    evaluator.fit(genomes, data, replace(plan, cross_validated=False))
    if not genome.loss <= loss + len(exact) * MOST_DEVIATIONS**2 * variance + EXACT * 1e-3:
        return before  # the fit was not as linear as the covariance took it to be
    return Tidied(genomes, before.exact | exact if of_terms else before.exact, before.saving + saving)
