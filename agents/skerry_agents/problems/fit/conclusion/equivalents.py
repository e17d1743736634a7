"""Equal optima: the discrete symmetries of a model, and of their images the one that a person would write."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.fit.local_fit import FINE, NEVER, NONE, ROUGH, LocalFitter
from skerry_agents.problems.fit.model.aliasing import Aliases
from skerry_agents.problems.fit.model.lowered import Model
from skerry_agents.problems.fit.model.structure import Structure, is_a
from skerry_shared.data.category import Rows
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.rewriting.phases import wrapped
from skerry_shared.expression.tree import Expression, Name
from skerry_shared.record import Floats
from skerry_shared.regression.objective import Objective
from skerry_shared.regression.objectives import Normal

# The price of leaving a guess, of a nonlinear parameter's minus sign, and of a negative difference of
# parameters, beside 1 for a linear parameter's minus sign or a phase beyond half a turn.
STRAYING, NONLINEAR_MINUS, REVERSED = 100.0, 2.0, 0.5
SAME_OF_NOISE, SAME_OF_SIZE = 1e-4, 1e-9  # shares by which two curves may differ, and be the same
ROWS_PER_PARAMETER = 64
MOST_SWAPPED = 8  # parameters of a model in which every pair is swapped
PROBES = 4  # groups on which each map is tried
FOLLOWED_STARTS = 32
MOST_EQUIVALENTS = 12
ALIKE = 1e-4  # the relative difference within which two values are one


class Map(NamedTuple):
    """A change of parameters that may be a symmetry, once the linear ones have been solved for again."""

    move: Callable[[Floats], Floats]
    swapped: NDArray[np.bool_] | None = None  # if so, these are held and all others are fitted again


class Symmetries:
    def __init__(self, model: Model, objective: Objective, genes: Floats, *, sharing: bool = True) -> None:
        """Find the maps that leave the curve of `genes` as it is. These have a row for each group.

        A map is tried by fitting its image to that curve, where a symmetry leaves no error at all.
        """
        self._structure, data = model.structure, model.data
        data = (
            data
            if model.job.group
            else data.thinned(ROWS_PER_PARAMETER * genes.shape[1], np.random.default_rng(0))
        )
        data = data.reweighted(objective.pilot(data.target, model.prior_weights(data))[1] ** 2)
        curve = model.values(genes, data)
        noise, size = (np.sqrt(data.means((own / model.spread) ** 2)) for own in (data.target - curve, curve))
        self._limits = np.log(SAME_OF_NOISE * noise + SAME_OF_SIZE * size + 2 * model.rounding)
        self._fitter = LocalFitter(model, replace(data, target=curve), Normal(), NEVER)
        self._shared = self._structure.shared & sharing
        self._twins, self._groups = _twins(self._structure), np.arange(len(genes))
        probes, maps = self._groups[:PROBES], _maps(self._structure, self._twins)
        self._maps = [one for one in maps if self._tried(one, genes[probes], probes)[1].any()]

    def plainest(self, genes: Floats, groups: Rows | None = None) -> Floats:
        """The image of each row that is near any guess, positive, and has its like terms in order."""
        groups, genes = self._groups if groups is None else groups, genes.copy()
        for _ in self._structure.nonlinear:
            before = genes.copy()
            for one in self._maps:
                moved, same = self._tried(one, genes, groups)
                plainer = same & _precedes(self._ranks(moved), self._ranks(genes))
                if (moved != genes)[:, self._shared].any():
                    plainer[:] = same.all() and plainer.mean() > 0.5
                genes[plainer] = moved[plainer]
            if (genes == before).all():
                break
        moved, same = self._tried(Map(self._in_order), genes, groups)
        return np.where(same[:, None], moved, genes)

    def plainest_of(self, genes: Floats, starts: Floats, aliases: Aliases) -> Floats:
        """The plainest image of `genes` and of each start that reaches their curve, the plainest first."""
        starts = starts.copy()
        starts = starts[self._fitter.improve(starts, ROUGH).argsort()[:FOLLOWED_STARTS]]
        starts = starts[(self._fitter.improve(starts, FINE) <= self._limits[0]) & ~aliases.among(starts)]
        # Where the curve hardly depends on a parameter, any start reaches it and has found nothing new.
        optima = np.vstack([genes, starts[_recurring(starts)]])
        images = self.plainest(optima, np.zeros(len(optima), np.intp))
        return images[np.lexsort(self._ranks(images).T[::-1])]

    def branches(self, genes: Floats) -> list[Floats]:
        """`genes`, and their images under each swap, where those hold."""
        images = [self._tried(one, genes, self._groups) for one in self._maps if one.swapped is not None]
        return [genes, *(np.where(same[:, None], moved, genes) for moved, same in images)]

    def orbit(self, genes: Floats, strays: Floats) -> list[Floats]:
        """Other values that give the curve of `genes`, with NaN for a group that has none.

        `strays` are near such values that no map leads to, if there are no groups.
        """
        orbit, strays = [genes], strays.copy()
        for stray in strays[self._fitter.improve(strays, FINE) <= self._limits[0]]:
            if not _alike(stray, np.vstack(orbit)).any():
                orbit.append(stray[None])
        for source in orbit:
            for one in self._maps:
                moved, same = self._tried(one, source, self._groups)
                new = same & ~np.any([_alike(moved, other) for other in orbit], axis=0)
                if new.any():
                    orbit.append(np.where(new[:, None], moved, np.nan))
                if len(orbit) > MOST_EQUIVALENTS:
                    return orbit[1:]
        return orbit[1:]

    def _tried(self, one: Map, genes: Floats, groups: Rows) -> tuple[Floats, NDArray[np.bool_]]:
        """The images of `genes`, and which of them give the same curve."""
        structure, moved = self._structure, np.array(one.move(genes), order="C")
        allowed = ((structure.lower <= moved) & (moved <= structure.upper))[:, len(structure.linear) :].all(
            axis=1
        )
        allowed &= np.isfinite(moved).all(axis=1) & (moved == moved[0])[:, self._shared].all()
        effort, held = (NONE, self._shared) if one.swapped is None else (FINE, self._shared | one.swapped)
        fitted, costs = moved[allowed], np.full(len(genes), np.inf)
        costs[allowed] = self._fitter.improve(fitted, effort, groups[allowed], held)
        moved[allowed] = fitted
        same = costs <= self._limits[groups]
        return moved, same & same.all() if (moved != genes)[:, self._shared].any() else same

    def _ranks(self, genes: Floats) -> Floats:
        """For each row, its price, and then its values to break a tie."""
        structure = self._structure
        signs = (genes < 0) * np.where(structure.mask(structure.nonlinear), NONLINEAR_MINUS, 1.0)
        plain = np.where(structure.mask(structure.phases), np.abs(genes) > np.pi, signs)
        straying = np.abs(genes - structure.guess) / (np.abs(genes) + np.abs(structure.guess) + 1e-300)
        price = np.where(np.isnan(structure.guess), plain, STRAYING * straying).sum(axis=1)
        point = dict(zip(structure.parameters, genes.T, strict=True))
        for node in structure.formula.walk():
            if is_a(node, ["sub"]) and not structure.varies(node):
                price += REVERSED * (evaluate(node, point, len(genes)) < 0)
        mantissas, exponents = np.frexp(genes[:, len(structure.linear) :])
        return np.column_stack([price.round(3), np.ldexp(mantissas.round(4), exponents)])

    def _in_order(self, genes: Floats) -> Floats:
        """Like terms can trade parameters. Put slow waves first, and others by their first value."""
        structure, ordered = self._structure, genes.copy()
        guessed_genes = np.where(np.isnan(structure.guess), genes, structure.guess)
        for twins in self._twins:
            guessed = (~np.isnan(structure.guess[twins]) & (twins >= len(structure.linear))).any(axis=1)
            if guessed.any() and not guessed.all():
                continue
            homes = twins[self._order(twins, guessed_genes)] if guessed.all() else twins
            rows = np.arange(len(genes))[:, None, None]
            ordered[rows, homes] = genes[rows, twins[self._order(twins, genes)]]
        return ordered

    def _order(self, twins: Rows, genes: Floats) -> Rows:
        structure = self._structure
        point = dict(zip(structure.parameters, genes.T, strict=True))

        def rank(slots: Rows) -> Floats:
            for angle, frequency in structure.waves:
                if structure.parameters.index(frequency) in slots:
                    inputs = self._fitter.sample.inputs
                    first, last = ({name: column[end] for name, column in inputs.items()} for end in (0, -1))
                    return np.abs(
                        evaluate(angle, point | last, len(genes)) - evaluate(angle, point | first, len(genes))
                    )
            return genes[:, slots[slots >= len(structure.linear)].min()]

        return np.argsort([rank(slots) for slots in twins], axis=0).T


def _alike(genes: Floats, others: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.isclose(genes, others, rtol=ALIKE, atol=0).all(axis=-1))


def _recurring(optima: Floats) -> NDArray[np.bool_]:
    return np.asarray(_alike(optima[:, None], optima).sum(axis=1) > 1)


def _precedes(ranks: Floats, others: Floats) -> NDArray[np.bool_]:
    """Which rows come first in lexical order."""
    rows, first = np.arange(len(ranks)), (ranks != others).argmax(axis=1)
    return np.asarray(ranks[rows, first] < others[rows, first])


def _twins(structure: Structure) -> list[Rows]:
    """For each shape that several terms have, a row of slots for each of those terms."""
    shapes: dict[tuple[Expression, ...], list[list[int]]] = defaultdict(list)
    for component in structure.components:
        own = list(
            dict.fromkeys(name for term in component for name in term.names() if name in structure.parameters)
        )
        blanks = {name: Name(f"#{place}") for place, name in enumerate(own)}
        if not set(own).isdisjoint(structure.nonlinear):
            shapes[tuple(term.substituted(blanks) for term in component)].append(
                list(map(structure.parameters.index, own))
            )
    return [np.array(slots) for slots in shapes.values() if len(slots) > 1]


def _maps(structure: Structure, twins: list[Rows]) -> Iterator[Map]:
    """Swaps of like terms and of pairs of parameters, changes of sign within a term, and turns of a phase."""
    slots, centre = np.arange(len(structure.parameters)), np.nan_to_num(structure.guess)

    def swap(first: Rows | int, second: Rows | int) -> Callable[[Floats], Floats]:
        order = slots.copy()
        order[first], order[second] = second, first
        return partial(np.take, indices=order, axis=1)

    def negate(chosen: NDArray[np.bool_], genes: Floats) -> Floats:
        return np.where(chosen, -genes, genes)

    def turn(chosen: NDArray[np.bool_], angle: float, genes: Floats) -> Floats:
        return np.where(chosen, wrapped(genes + angle, centre), genes)

    for rows in twins:
        yield from (Map(swap(first, second)) for first, second in pairwise(rows))
    for first, second in combinations(slots.tolist() if len(slots) <= MOST_SWAPPED else [], 2):
        if second >= len(structure.linear):
            yield Map(swap(first, second), np.isin(slots, (first, second)))
    phases = np.array(structure.mask(structure.phases))
    for component in structure.components:
        own = [name for name in structure.nonlinear if any(name in term.names() for term in component)]
        for names in [*combinations(own, 1), *combinations(own[:8], 2)]:
            chosen = np.array(structure.mask(names))
            yield Map(partial(negate, chosen))
            yield from (Map(partial(turn, chosen, angle)) for angle in (0, np.pi) if phases[chosen].all())
