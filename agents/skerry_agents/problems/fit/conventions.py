"""Of the parameter values that give the very same curve, choose those that a person would write."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from skerry_agents.problems.fit.anatomy import Anatomy
from skerry_agents.problems.fit.fitter import NONE, Fitter
from skerry_agents.problems.fit.setup import Setup
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.tree import Expression, Name
from skerry_shared.record import Floats

SAME_CURVE = 1e-7  # in units of the target's spread
STRAYING = 100.0  # the price of leaving a guess, beside 1 for a minus sign


def conventional(setup: Setup, fitter: Fitter, equals: Floats) -> Floats:
    """The plainest of `equals` or of its mirror images: near any guess, positive, with its parts in order."""
    anatomy = setup.anatomy
    genes: Floats = equals[_awkwardness(anatomy, equals).argmin()]
    misses = setup.misses(genes, fitter.sample)

    def same_curve(others: Floats) -> Floats:
        others = others[
            ((anatomy.lower <= others) & (others <= anatomy.upper))[:, len(anatomy.linear) :].all(1)
        ]
        others = others[np.isfinite(fitter.improve(others, NONE))]
        gaps = np.array([np.abs(setup.misses(other, fitter.sample) - misses).max() for other in others])
        return np.asarray(others[gaps <= SAME_CURVE])

    with np.errstate(all="ignore"):
        for _ in anatomy.nonlinear:
            options = np.array([genes, *same_curve(np.array(list(_images(anatomy, genes))))])
            best = _awkwardness(anatomy, options).round(3).argmin()
            if not best:
                break
            genes = options[best]
        return next(iter(same_curve(_in_order(setup, genes)[None])), genes)


def _awkwardness(anatomy: Anatomy, genes: Floats) -> Floats:
    signs = (genes < 0) * np.where(anatomy.mask(anatomy.nonlinear), 2.0, 1.0)
    plain = np.where(anatomy.mask(anatomy.phases), np.abs(genes) > np.pi, signs)
    straying = np.abs(genes - anatomy.guess) / (np.abs(genes) + np.abs(anatomy.guess) + 1e-300)
    return np.asarray(np.where(np.isnan(anatomy.guess), plain, STRAYING * straying).sum(axis=1))


def _images(anatomy: Anatomy, genes: Floats) -> Iterator[Floats]:
    """Changes of sign within one component, and turns of a phase, any of which may be a symmetry."""
    phases = np.array(anatomy.mask(anatomy.phases))
    centre = np.nan_to_num(anatomy.guess)
    for component in anatomy.components:
        own = [name for name in anatomy.nonlinear if any(name in term.names() for term in component)]
        for names in [*combinations(own, 1), *combinations(own[:8], 2)]:
            chosen = np.array(anatomy.mask(names))
            yield np.where(chosen, -genes, genes)
            for turn in (0, np.pi) if phases[chosen].all() else ():
                yield np.where(chosen, (genes + turn - centre + np.pi) % (2 * np.pi) - np.pi + centre, genes)


def _in_order(setup: Setup, genes: Floats) -> Floats:
    """Components of one shape can trade parameters. Put slow waves first, and others by their first value."""
    anatomy = setup.anatomy
    values = setup.named(genes)
    guesses = setup.job.guess
    shapes: dict[tuple[Expression, ...], list[list[str]]] = defaultdict(list)
    for component in anatomy.components:
        own = list(dict.fromkeys(name for term in component for name in term.names() if name in values))
        blanks = {name: Name(f"#{place}") for place, name in enumerate(own)}
        if not set(own).isdisjoint(anatomy.nonlinear):
            shapes[tuple(term.substituted(blanks) for term in component)].append(own)

    def rank(names: list[str], values: dict[str, float]) -> float:
        for angle, frequency in anatomy.waves:
            if frequency in names:
                ends = {name: column[[0, -1]] for name, column in setup.whole.inputs.items()}
                return float(np.ptp(evaluate(angle, {**values, **ends}, 2)))
        return next(values[name] for name in anatomy.nonlinear if name in names)

    ordered = dict(values)
    for twins in shapes.values():
        guessed = [any(name in guesses for name in names if name in anatomy.nonlinear) for names in twins]
        if any(guessed) and not all(guessed):
            continue
        homes = sorted(twins, key=lambda names: rank(names, values | guesses)) if all(guessed) else twins
        for home, source in zip(homes, sorted(twins, key=lambda names: rank(names, values)), strict=True):
            ordered.update(zip(home, (values[name] for name in source), strict=True))
    return np.array(list(ordered.values()))
