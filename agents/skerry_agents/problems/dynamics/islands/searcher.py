"""An island's moves. The archipelagos form a team for each state, and each team deals out its moves."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

import numpy as np

from skerry_agents.problems.contract import IslandContext, Searcher
from skerry_agents.problems.dynamics.islands.factors import loosened, matching_terms
from skerry_agents.problems.dynamics.islands.genome import Fronts, Genes, gene_of, rate_of
from skerry_agents.problems.dynamics.islands.projection import Scored, completions, plainer, pruned, scored
from skerry_agents.problems.dynamics.search.proposals import from_weak_form
from skerry_agents.problems.dynamics.search.rates import Rate, Term, library, monomials
from skerry_agents.problems.dynamics.search.sample import Sample
from skerry_agents.problems.dynamics.search.weak_form import WeakForm
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.share import Share
from skerry_shared.expression.rewriting.simplification import factorised
from skerry_shared.expression.tree import Name
from skerry_shared.record import Floats

SHORT = 3  # the size, or the terms, of a rate that is not exact by chance
EXACT, ADEQUATE = 1.0, 1.5  # the misfit of a right rate on clean rows, and on noisy ones
MOVES = 8  # in a cycle: a sparse regression, and then pursuits
SCREENED, REFINED = 18, 2  # the terms that a pursuit fits, and the sums that a regression does
FEW_MONOMIALS = 15


def patience(genes: Genes, sample: Sample) -> Floats:
    """For each rate, the fruitless moves after which it stands. A long one may only imitate the right one.

    That is never, for one that leaves more than the errors of the rows.
    """
    size, terms = ((genes[name].astype(float) - SHORT).clip(0) for name in ("size", "terms"))
    moves = MOVES * (size / 3 + 1.5 * terms.clip(max=3))
    if sample.noisy:
        return np.where(genes["misfit"] < ADEQUATE, moves + MOVES, np.inf)
    return np.where(genes["misfit"] < EXACT, moves, np.inf)


def assignments(states: Sequence[int], share: Share) -> list[tuple[int, Share]]:
    """This archipelago's states, each with its share among those that work on that state."""
    if share.among <= len(states):
        return [(state, Share()) for state in states[share.number % share.among :: share.among]]
    rank, place = divmod(share.number, len(states))
    return [(states[place], Share(rank, len(range(place, share.among, len(states)))))]


def _inner_variables(term: Term) -> set[str]:
    """Those that it has in functions, and not only as plain factors."""
    return {name for base in factorised(term.filled()).powers if base.operands for name in base.names()}


class RateSearcher(Searcher):
    def __init__(
        self, forms: Sequence[WeakForm], start: Population, view: IslandContext[IslandConfig]
    ) -> None:
        self._forms, self._view, self._sample = forms, view, forms[0].sample
        self._fronts = Fronts(len(forms))
        self._fronts.absorb(start)
        self._rounds = view.state.array("rounds", len(forms), np.uint32)  # of moves, for each state
        self._idle = view.state.array("idle", len(forms), np.float64)  # its team's moves since its last gain
        self._marks = view.state.array("marks", len(forms), np.float64)  # its nats then
        self._tried: set[object] = set()

    def initialise(self, count: int, rng: np.random.Generator) -> Population:
        return self._fronts.systems()

    def adopt(self, immigrants: Population) -> Population:
        self._fronts.absorb(immigrants)
        return super().adopt(immigrants)

    @np.errstate(all="ignore")
    def breed(
        self, parents: Population, mates: Population, mutation_scale: float, rng: np.random.Generator
    ) -> Population:
        """A move for each of its states. The children take every state's best rates from all parents."""
        fronts, place = self._fronts, 0
        fronts.absorb(parents + mates)
        self._idle[fronts.best["nats"] != self._marks] = 0
        self._marks[:] = fronts.best["nats"]
        unsettled = self._idle < patience(fronts.best, self._sample)
        states = np.flatnonzero(unsettled | ~unsettled.any()).tolist()
        self._idle[states] += max(self._view.share.among / len(states), 1)
        for place, team in assignments(states, self._view.share):
            if self._view.stop[0]:
                break
            move = int(self._rounds[place]) * team.among + team.number
            self._rounds[place] += 1
            for one in self._moved(place, move, rng):
                self._offer(place, one)
        return fronts.systems(niche=place)

    def _offer(self, place: int, one: Scored) -> None:
        if self._fronts.admits(place, one):
            one = plainer(self._forms[place], one, self._view.stop)
            if (gene := gene_of(one, self._sample.variables)) is not None:
                self._fronts.add(place, gene)

    def _moved(self, place: int, move: int, rng: np.random.Generator) -> Iterator[Scored]:
        rates = self._rates(place)
        cycle, kind = divmod(move, MOVES)
        if not kind or not (rates[0].terms or self._rounds[place] > 1):
            return self._recombined(place, rates)
        base = rates[0 if rng.random() < 0.5 else rng.integers(len(rates))]
        plain = {term.key for term in monomials(self._sample.variables, 1)}
        intricate = [term for term in base.terms if term.key not in plain]
        used = sorted({name for term in intricate or base.terms for name in term.variables})

        # In turn: one variable that the rate has, two of them, any one, and any two.
        names, size = used if used and kind % 4 in (1, 2) else self._sample.variables, 2 - kind % 2
        blocks = list(combinations(names, min(size, len(names))))
        return self._pursued(place, base, blocks[(move // 4 if kind % 4 else cycle) % len(blocks)], rng)

    def _rates(self, place: int) -> list[Rate]:
        return [rate_of(text, self._sample.variables) for text in self._fronts.of_state(place)]

    def _recombined(self, place: int, rates: Sequence[Rate]) -> Iterator[Scored]:
        """Sparse regression on the library, this state's terms so far, and the best of the other states."""
        form, others = self._forms[place], [self._rates(other)[0] for other in range(len(self._forms))]
        known = [term for rate in [*others, *rates[::-1]] for term in rate.terms]
        terms = list({term.key: term for term in [*library(self._sample.variables), *known]}.values())
        self.evaluations += len(terms)
        for rank, rate in enumerate(from_weak_form(form, terms)):
            yield from pruned(form, rate.terms, self._view.stop) if rank < REFINED else [scored(form, rate)]

    def _pursued(
        self, place: int, base: Rate, block: Sequence[str], rng: np.random.Generator
    ) -> Iterator[Scored]:
        """The base with a new term in these variables, beside or in the place of those that it has."""
        form, stop, context = self._forms[place], self._view.stop, self._context(base, block, rng)
        plain = [term for term in monomials(self._sample.variables, 2) if self._may_multiply(term, block)]
        parts = [part for term in base.terms for part in term.parts()]
        cofactors = list({term.key: term for term in [*plain, *parts]}.values())
        setting = place, frozenset(term.key for term in context)

        def is_new(term: Term) -> bool:
            new = (setting, term.key) not in self._tried
            self._tried.add((setting, term.key))
            return new

        ranked = islice(matching_terms(form, context, block, cofactors, rng), 4 * SCREENED)
        terms = list(islice(filter(is_new, ranked), SCREENED))
        self.evaluations += len(terms)
        for term in completions(form, context, terms, stop):
            yield from pruned(form, [*context, term], stop)

    def _may_multiply(self, monomial: Term, block: Sequence[str]) -> bool:
        """Among many variables, products of two others are left to later moves."""
        few = len(monomials(self._sample.variables, 2)) <= FEW_MONOMIALS
        return few or monomial.shape.size == 1 or not {*monomial.variables}.isdisjoint(block)

    def _context(self, base: Rate, block: Sequence[str], rng: np.random.Generator) -> list[Term]:
        """The terms to keep. Those in the block's variables may only be imitating the one that is sought."""
        touching = [term for term in base.terms if not {*term.variables}.isdisjoint(block)]
        within = [term for term in touching if _inner_variables(term) <= {*block}]
        some = [touching[i] for i in rng.permutation(len(touching))[: rng.choice([0, 1, 1, 2])]]
        dropped = (some, some, within, touching)[choice := rng.integers(4)]
        kept = [term for term in base.terms if term not in dropped]
        if rng.random() < 0.3:
            kept = [*map(loosened, kept)]
        if choice:  # a term may only show beside several plain ones, which are then pruned
            kept += [Term(Name(name)) for term in dropped for name in term.variables if name not in block]
            kept += monomials(tuple(block), int(rng.choice([0, 1, 1, 2, 4 - len(block)])))
        return list({term.key: term for term in kept}.values())
