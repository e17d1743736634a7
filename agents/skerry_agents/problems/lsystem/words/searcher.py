"""An island of partial sets of rules. A child forgets some of its parent's, and matches for more."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skerry_agents.problems.contract import IslandContext, Searcher
from skerry_agents.problems.lsystem.words.derivation import Derivation
from skerry_agents.problems.lsystem.words.genome import chromosome, decode
from skerry_agents.problems.lsystem.words.pattern_matching import (
    LONGEST_SIDE,
    MATCHES,
    UNKNOWN,
    Matcher,
    easiest_start,
    match_pattern,
    support,
)
from skerry_agents.problems.lsystem.words.suffix_automaton import Codes, suffix_automaton
from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.models.lsystem.expansion import is_balanced
from skerry_shared.models.lsystem.model import MAX_SYMBOLS, LSystem
from skerry_shared.models.lsystem.words import code_points

LINE_END = "\n"
AUTOMATON_CELLS = 1 << 21  # symbols studied, times the alphabet
STRETCHES = 8  # of a longer text, which stand for it
GRAM, GRAMS = 4, 1024  # the length of the n-grams by which rules are judged, and how many of the commonest
PATTERN = 200  # symbols, at most
LEAD = 8  # symbols of a pattern before the unknown one that it was chosen for, at most
WORK = 400_000  # steps for one pattern
AFRESH = 0.3  # the share of children that inherit nothing
SIGNS_FIXED = 0.85  # the share for which a symbol that is no letter or digit has no rule
LONGEST_SIDES = (4, 6, 8, 12, 12, 16, 24, 24, 48, LONGEST_SIDE)
ERASURES = (0, 0, 1, 1, 2)
TRIES = (1, 8, 32, 128)  # patterns, of which the easiest is matched
MOST_REFUTED = 0.6  # the share of n-grams up to which rules are kept
MOST_UNDECIDED = 0.2  # and up to which they are tried on the whole word
KEPT = 3  # partial solutions from one pattern


class WordConfig(IslandConfig):
    searcher: Literal["words"]


def word_role(patience: int) -> Role[WordConfig]:
    return Role(
        WordConfig(
            searcher="words", patience=patience, stride=2, capacity=24, brood=6, tournament=3, lifespan=10
        )
    )


class Corpus:
    """The words as codes: the `source` of patterns, its n-grams, and the automaton of what they become."""

    def __init__(self, derivation: Derivation) -> None:
        words = derivation.words
        self.alphabet = "".join(sorted(derivation.alphabet + LINE_END))
        earlier, later = (words[:-1], words[1:]) if len(words) > 1 else (words, words)
        self.source = self._studied(earlier)
        self.automaton = suffix_automaton(self._studied(later), len(self.alphabet))
        self.places = {
            self.alphabet[code]: np.flatnonzero(self.source == code) for code in np.unique(self.source)
        }
        grams = sliding_window_view(np.pad(self.source, (0, GRAM - 1), "edge"), GRAM).copy().view(np.uint32)
        grams, counts = np.unique(grams, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:GRAMS]
        self.grams = grams[commonest].view(np.uint8).reshape(-1, GRAM)
        self.shares = counts[commonest] / counts[commonest].sum()
        self.balanced = is_balanced(words[-1])

    def encoded(self, text: str) -> Codes:
        return np.searchsorted(code_points(self.alphabet), code_points(text)).astype(np.uint8)

    def _studied(self, words: Sequence[str]) -> Codes:
        text, most = self.encoded(LINE_END.join(["", *words, ""])), AUTOMATON_CELLS // len(self.alphabet)
        if len(text) <= most:
            return text
        starts = np.linspace(0, len(text) - most // STRETCHES, STRETCHES).astype(int)
        return np.concatenate([text[start : start + most // STRETCHES] for start in starts])


class WordSearcher(Searcher):
    def __init__(
        self, derivation: Derivation, corpus: Corpus, trivial: Population, view: IslandContext[WordConfig]
    ) -> None:
        self._derivation = derivation
        self._corpus = corpus
        self._trivial = trivial
        self._stop = view.stop
        self._matcher = Matcher.blank()
        self._solutions: dict[tuple[tuple[str, str], ...], Population] = {}
        signs = [symbol for symbol in derivation.alphabet if not symbol.isalnum()]
        self._signs = "".join(signs) if len(signs) < len(derivation.alphabet) else ""

    def initialise(self, count: int, rng: np.random.Generator) -> Population:
        return self._trivial[np.arange(1)]

    def breed(
        self, parents: Population, mates: Population, mutation_scale: float, rng: np.random.Generator
    ) -> Population:
        children = Population.empty()
        for genome in parents.genomes:
            if not self._stop[0]:
                self._match(self._inherited(decode(genome).rules, rng), rng)
                children += self._matches()
        return children

    def _inherited(self, rules: Mapping[str, str], rng: np.random.Generator) -> dict[str, str]:
        """Some of the rules: all but a few, or none."""
        symbols = {*self._derivation.alphabet}
        heads = [
            head for head, side in rules.items() if {head, *side} <= symbols and len(side) <= LONGEST_SIDE
        ]
        forgotten = len(heads) if rng.random() < AFRESH else rng.geometric(0.4) - 1
        return {heads[index]: rules[heads[index]] for index in rng.permutation(len(heads))[forgotten:]}

    def _match(self, known: Mapping[str, str], rng: np.random.Generator) -> None:
        """Match a pattern that holds a symbol whose side is not `known`."""
        corpus, matcher = self._corpus, self._matcher
        branching = {"[", "]"} <= {*corpus.alphabet} and (corpus.balanced or rng.random() < SIGNS_FIXED)
        fixed = LINE_END + "[]" * branching
        if rng.random() < SIGNS_FIXED:
            fixed += self._signs.replace("[", "").replace("]", "")
        known = {symbol: symbol for symbol in fixed} | dict(known)
        for code, symbol in enumerate(corpus.alphabet):
            side = corpus.encoded(known.get(symbol, ""))
            matcher.lengths[MATCHES, code] = len(side) if symbol in known else UNKNOWN
            matcher.sides[MATCHES, code, : len(side)] = side
            matcher.nesting[code] = branching * ((symbol == "[") - (symbol == "]"))
        matcher.nesting[corpus.alphabet.index(LINE_END)] = -LONGEST_SIDE  # so that no side holds one
        matcher.longest, matcher.erasures = rng.choice(LONGEST_SIDES), rng.choice(ERASURES)

        unknown = [places for symbol, places in corpus.places.items() if symbol not in known] or [
            np.arange(1)
        ]
        tries = rng.choice(TRIES)
        starts = rng.choice(unknown[rng.integers(len(unknown))], tries) - rng.integers(LEAD + 1, size=tries)
        start = easiest_start(corpus.source, starts.clip(0).astype(np.int32), matcher)
        match_pattern(corpus.source[start : start + PATTERN], corpus.automaton, WORK, matcher)
        self.evaluations += int(matcher.work) + 1

    def _matches(self) -> Population:
        """The best matches as partial solutions, and any that give the words as models too."""
        corpus, children, judged = self._corpus, Population.empty(), []
        for row in np.flatnonzero(np.isfinite(self._matcher.scores)).tolist():
            borne_out, refuted, undecided = support(
                corpus.grams, corpus.shares, corpus.automaton, self._matcher, row
            )
            if refuted <= MOST_REFUTED and (rules := self._rules(row)):
                judged.append((1 + refuted / 2 - borne_out, rules))
                if undecided <= MOST_UNDECIDED and not self._stop[0]:
                    children += self._solution(rules)
        for share, rules in sorted(judged, key=lambda pair: pair[0])[:KEPT]:
            model = LSystem(axiom=next(iter(rules)), rules=rules, depth=0)
            children += chromosome(model, unexplained=share * self._derivation.length, partial=True)
        return children

    def _solution(self, rules: Mapping[str, str]) -> Population:
        key = tuple(rules.items())
        if key not in self._solutions:
            self._solutions[key] = solution(self._derivation, rules)
        return self._solutions[key][np.arange(len(self._solutions[key]))]  # a copy: the island writes to it

    def _rules(self, row: int) -> dict[str, str]:
        """Those of a match, but for signs that stay as they are; or none, if too long for a model."""
        alphabet, sides = self._corpus.alphabet, self._matcher.sides[row]
        rules = {
            head: "".join(alphabet[code] for code in side[:length].tolist())
            for head, side, length in zip(alphabet, sides, self._matcher.lengths[row].tolist(), strict=False)
            if length != UNKNOWN
        }
        rules = {
            head: side for head, side in rules.items() if side != head or head not in self._signs + LINE_END
        }
        return rules if sum(map(len, rules.values())) < MAX_SYMBOLS else {}


def solution(derivation: Derivation, rules: Mapping[str, str]) -> Population:
    """The shortest model with these rules, if there is one that gives the words."""
    model = derivation.shortest_model({head: side for head, side in rules.items() if side != head})
    if not model or (strays := derivation.strays(model)) is None:
        return Population.empty()
    return chromosome(model, sum(map(len, strays)), cut=derivation.excess(model) > 0)
