"""Candidate rates by sparse regression: on the weak form, and on the sensitivities of a fitted system."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from skerry_agents.problems.dynamics.search.archive import Archive, Candidate
from skerry_agents.problems.dynamics.search.rates import Rate, Term, library
from skerry_agents.problems.dynamics.search.subsets import Subset, best_subsets
from skerry_agents.problems.dynamics.search.weak_form import FLOOR, WeakForm
from skerry_shared.errors import InputError

PROPOSALS = 10


@np.errstate(all="ignore")
def from_weak_form(form: WeakForm, terms: Sequence[Term]) -> list[Rate]:
    matrix = form.matrix(terms)
    prices = np.array([form.sample.price(term) for term in terms]) * len(matrix) / form.rows
    return [
        _rate(subset, terms) for subset in _proposals(best_subsets(matrix, prices, 2, FLOOR * len(matrix)))
    ]


def from_sensitivities(archive: Archive, leader: Candidate, place: int) -> list[Candidate]:
    """The best rates to first order, each with all else in the system adapted to it."""
    shooting, own = archive.sample.shooting, leader.rates[place]
    others = [term for rate in leader.rates for term in rate.terms]
    terms = list(
        {term.key: term for term in [*library(archive.sample.variables), *others, *own.terms]}.values()
    )
    present = {term.key: value for term, value in zip(own.terms, own.coefficients, strict=True)}
    coefficients = np.array([present.get(term.key, 0.0) for term in terms])
    wide = Rate(tuple(Term(term.filled()) for term in terms), tuple(coefficients))
    try:
        cost, matrix = shooting.standardised(archive.weighted(leader.with_rate(place, wide)))
    except InputError:  # too long for the tape
        return []
    if cost == math.inf:
        return []
    first = sum(len(rate.values) for rate in leader.rates[:place])
    columns = np.arange(first, first + len(terms))
    problem = np.column_stack([matrix[:, columns], matrix[:, -1] + matrix[:, columns] @ coefficients])
    nuisance = np.delete(matrix[:, :-1], columns, axis=1)
    lengths = np.linalg.norm(nuisance, axis=0).clip(1e-150)
    moves = np.linalg.lstsq(nuisance / lengths, problem, rcond=1e-10)[0] / lengths[:, None]
    floor = shooting.counts @ (shooting.floor**2 / shooting.variances(archive.residuals(leader)))
    rest, candidates = leader.with_rate(place, Rate()), []
    prices = np.array([archive.sample.price(term) for term in terms]) / archive.temper
    for subset in _proposals(best_subsets(problem - nuisance @ moves, prices, 4, float(floor))):
        point = rest.point + moves[:, -1] - moves[:, list(subset.columns)] @ subset.coefficients
        candidates.append(rest.at(point, leader.gain, math.inf).with_rate(place, _rate(subset, terms)))
    return candidates


def pruned(archive: Archive, leader: Candidate) -> list[Candidate]:
    """Ever smaller systems, by backward elimination over all rates at once, to first order."""
    cost, matrix = archive.sample.shooting.standardised(archive.weighted(leader))
    if cost == math.inf:
        return []
    whole = Rate(tuple(term for rate in leader.rates for term in rate.terms))
    plain = [place for place, term in zip(whole.places, whole.terms, strict=True) if not term.constants]
    lengths = np.linalg.norm(matrix[:, :-1], axis=0).clip(1e-150)
    root, point = np.linalg.pinv(matrix[:, :-1] / lengths, rcond=1e-14), leader.point * lengths
    candidates = []
    while len(plain) > 1:
        errors = np.linalg.norm(root, axis=1).clip(1e-150)
        plain.remove(place := min(plain, key=lambda one: abs(point[one]) / errors[one]))
        direction = root[place] / errors[place]
        point -= root @ direction * point[place] / errors[place]
        root -= np.outer(root @ direction, direction)
        point[place] = root[place] = 0
        moved = leader.at(point / lengths, leader.gain, math.inf)
        candidates.append(replace(moved, rates=tuple(rate.without_zeros() for rate in moved.rates)))
    return candidates


def _proposals(subsets: Sequence[Subset]) -> Iterator[Subset]:
    """The best of all, and the best of each smaller size."""
    sizes = set()
    for rank, subset in enumerate(subsets):
        size = len(subset.columns)
        if rank < PROPOSALS or (size not in sizes and size < len(subsets[0].columns)):
            sizes.add(size)
            yield subset


def _rate(subset: Subset, terms: Sequence[Term]) -> Rate:
    return Rate(tuple(terms[column] for column in subset.columns), tuple(subset.coefficients.tolist()))
