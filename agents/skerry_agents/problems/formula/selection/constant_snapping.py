"""Constant snapping: to whole numbers, simple fractions, multiples of pi and short decimals.

A constant is snapped when that shortens the description: naming the plain number must cost fewer nats than
stating a real one to within its standard error, even after paying for the worse fit.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.data.precision import MARGIN
from skerry_agents.problems.formula.evaluation.evaluator import Evaluator, FitSettings
from skerry_agents.problems.formula.evaluation.workspace import EXACT
from skerry_agents.problems.formula.genome.decoding import Decoder
from skerry_agents.problems.formula.genome.genes import FITTED, LOG, PINNED, TERM, Genomes
from skerry_shared.expression.rewriting.constants import MOST_DEVIATIONS, plainest
from skerry_shared.record import Floats

UNIT_NATS = 2.0  # of fit that a logarithm with a plain argument may cost
UNCONVERGED = EXACT * 1e-6  # the loss at which a fit stops: it is a bias, which more rows do not average out
NEAR_ONE = 0.02


@dataclass(frozen=True)
class Snapped:
    genomes: Genomes  # just one
    exact: dict[int, float] = field(default_factory=dict)  # snapped coefficients, in the user's units
    saving: float = 0.0  # in nats


class Fitting(NamedTuple):
    evaluator: Evaluator
    dataset: Dataset
    data: Floats
    settings: FitSettings


def snapped(
    genomes: Genomes, evaluator: Evaluator, dataset: Dataset, data: Floats, settings: FitSettings
) -> Snapped:
    """One genome with its exponents and then its coefficients snapped."""
    settings, genomes = replace(settings, prune_threshold=0.0, cross_validated=True), genomes.copy()
    genes = genomes[0].genes[: genomes[0].length]
    genes["state"][(genes["kind"] == TERM) | (genes["value"] % 0.5 != 0)] = FITTED
    result, fitting = Snapped(genomes), Fitting(evaluator, dataset, data, settings)
    with (
        suppress(ArithmeticError, np.linalg.LinAlgError),
        np.errstate(all="ignore"),
    ):  # constants beyond floats
        genes["state"][Decoder(genomes[0], dataset).leaders] = PINNED
        for logarithm in np.flatnonzero(genes["kind"] == LOG).tolist():
            result = _with_unit_argument(result, logarithm, fitting)
        for of_terms in (False, True):
            if ((genes["state"] == FITTED) & ((genes["kind"] == TERM) == of_terms)).any():
                result = _with_plain_values(result, of_terms, fitting)
        result = _with_ones(result, fitting)
    return result


def _with_unit_argument(before: Snapped, logarithm: int, fitting: Fitting) -> Snapped:
    """Scale what a logarithm takes so that it leads with 1, if the other constants can make up for that."""
    evaluator, dataset, data, settings = fitting
    genomes = before.genomes.copy()
    genes, reading = genomes[0].genes, Decoder(genomes[0], dataset)
    terms = [term.index for term in reading.nodes[logarithm].children]
    leader = reading.nodes[logarithm].leader()
    genes["value"][terms] /= abs(leader.value * reading.units[leader.index])
    genes["state"][leader.index] = PINNED
    evaluator.fit(genomes, data, settings)
    if not genomes[0].loss <= before.genomes[0].loss * (1 + UNIT_NATS * 2 / data.shape[1]) + EXACT:
        return before
    return Snapped(genomes, before.exact | {leader.index: math.copysign(1.0, leader.value)})


def _with_plain_values(before: Snapped, of_terms: bool, fitting: Fitting) -> Snapped:
    evaluator, dataset, data, settings = fitting
    genomes = before.genomes.copy()
    genome = genomes[0]
    genes = genome.genes[: genome.length]
    if of_terms:  # a coefficient's unit depends on the exponents, so they stay as they are now
        genes["state"][genes["kind"] != TERM] = PINNED
    if (curvature := evaluator.fit_with_curvature(genomes, data, settings)) is None:
        return before
    refitted = genomes.copy()
    refitted["genes"]["state"] = before.genomes["genes"]["state"]
    fitted, normal = curvature
    # A few rows can fit better than their digits by luck, which is no reason to trust a constant more.
    noise = max(
        genome.loss, settings.resolution / MARGIN**2 if genome.loss > EXACT else UNCONVERGED * data.shape[1]
    )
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
    evaluator.fit(genomes, data, replace(settings, cross_validated=False))
    if not genome.loss <= loss + len(exact) * MOST_DEVIATIONS**2 * variance + EXACT * 1e-3:
        return before  # the fit was not as linear as the covariance took it to be
    return Snapped(genomes, before.exact | exact if of_terms else before.exact, before.saving + saving)


def _with_ones(before: Snapped, fitting: Fitting) -> Snapped:
    """Try 1 for each coefficient near it, by a fit: the covariance misjudges constants that trade off."""
    evaluator, dataset, data, settings = fitting
    for index in range(before.genomes[0].length):
        genomes = before.genomes.copy()
        gene, unit = genomes[0].genes[index], Decoder(genomes[0], dataset).units.get(index, 0.0)
        if gene.state != FITTED or not abs(abs(gene.value * unit) - 1) < NEAR_ONE:
            continue
        one = math.copysign(1.0, gene.value * unit)
        gene.value, gene.state = one / unit, PINNED
        genomes["genes"]["state"][genomes["genes"]["kind"] != TERM] = PINNED
        evaluator.fit(genomes, data, settings)
        noise = max(before.genomes[0].loss, settings.resolution / MARGIN**2, EXACT)
        if genomes[0].loss <= before.genomes[0].loss + noise * MOST_DEVIATIONS**2 / data.shape[1]:
            before = Snapped(genomes, before.exact | {index: one}, before.saving)
    return before
