"""The search for the L-system behind words, as the island engine sees it."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import IslandContext, Searcher, SearchOutcome, SearchProblem
from skerry_agents.problems.lsystem.scoring.verdict import CONFIRMED, SAMPLE, is_periodic
from skerry_agents.problems.lsystem.words.derivation import Derivation
from skerry_agents.problems.lsystem.words.genome import chromosome, decode, is_sound
from skerry_agents.problems.lsystem.words.hidden_letters import with_hidden_letters
from skerry_agents.problems.lsystem.words.searcher import (
    Corpus,
    WordConfig,
    WordSearcher,
    solution,
    word_role,
)
from skerry_shared.data.table import Table
from skerry_shared.evolution.population import Population
from skerry_shared.evolution.roles import Role
from skerry_shared.models.lsystem.findings import MOST_NAMED, LSystemFindings, Stray, Verdict
from skerry_shared.models.lsystem.job import LSystemJob
from skerry_shared.models.lsystem.model import LSystem
from skerry_shared.models.lsystem.words import code_points, words_in
from skerry_shared.protocol.results import Highlight

# A model that holds may not be the shortest: the search goes on for some generations without progress.
QUIET_PER_RULE, QUIET_PER_AXIOM_SYMBOL = 4, 4
QUIET_PER_SYMBOL_IF_CUT = 8  # other rules may yet give the word whole


class WordProblem(SearchProblem[LSystemJob, WordConfig]):
    def __init__(self, job: LSystemJob, table: Table) -> None:
        super().__init__(job, table)
        self._derivation = Derivation(words_in(table))
        self._corpus = Corpus(self._derivation)
        first_symbol = LSystem(axiom=self._derivation.words[0][0], rules={}, depth=0)
        self._trivial = chromosome(first_symbol, unexplained=self._derivation.length)

    @classmethod
    def warm_up_jobs(cls) -> Iterator[LSystemJob]:
        model = LSystem(axiom="F", rules={"F": "F[+F]-F"}, depth=4)
        yield LSystemJob(data=[model.word()], words=True, generations=2)

    def roles(self) -> Sequence[Role[WordConfig]]:
        return [word_role(patience=8), word_role(patience=40)]

    def initial_solutions(self) -> Population:
        if self.job.start is None:
            return self._trivial
        return self._trivial + solution(self._derivation, self.job.start.rules)

    def searcher(self, view: IslandContext[WordConfig]) -> Searcher:
        return WordSearcher(self._derivation, self._corpus, self._trivial, view)

    def well_formed(self, genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        return np.array([is_sound(genome) for genome in genomes], bool)

    def solved(self, champions: Population, quiet: int) -> bool:
        model = decode(champions.genomes[0])
        patience = QUIET_PER_RULE * len(model.rules) + QUIET_PER_AXIOM_SYMBOL * len(model.axiom)
        patience += QUIET_PER_SYMBOL_IF_CUT * model.size * (self._derivation.excess(model) > 0)
        return quiet >= patience and self._verdict(model) != "none"

    def highlight(self, champions: Population) -> Highlight:
        share = champions.metric("strays")[0] / self._derivation.length
        return Highlight(text=decode(champions.genomes[0]).text(), error=share)

    def conclude(self, outcome: SearchOutcome) -> LSystemFindings:
        derivation, champions = self._derivation, outcome.champions + self._trivial
        verdict = self._verdict(decode(champions.genomes[0]))
        model = decode((self._trivial if verdict == "none" else champions).genomes[0])
        if len(derivation.words) == 1 and not derivation.excess(model):
            model = with_hidden_letters(model, derivation)
        places = derivation.strays(model) or []
        count = sum(map(len, places))
        return LSystemFindings(
            model=model,
            verdict=verdict,
            held_out=None,
            error=1.0 if verdict == "none" else count / derivation.length,
            size=model.size,
            points=len(derivation.words[-1]),
            words=len(derivation.words),
            strays=list(islice(self._strays(model, places), MOST_NAMED)),
            stray_count=count,
        )

    def _verdict(self, model: LSystem) -> Verdict:
        """A model must be much shorter than a single word. Successive ones need only bear it out once."""
        derivation = self._derivation
        least = CONFIRMED * model.size if len(derivation.words) == 1 else model.size + 1
        if derivation.length < least or derivation.strays(model) is None:
            return "none"
        return (
            "periodic"
            if is_periodic(code_points(model.word()[: min(SAMPLE, len(derivation.words[-1]))]))
            else "exact"
        )

    def _strays(self, model: LSystem, places: Sequence[NDArray[np.intp]]) -> Iterator[Stray]:
        words = self._derivation.words
        for number, (word, wrong) in enumerate(zip(words, places, strict=False), 1):
            expected = model.word(model.depth - len(words) + number) if len(wrong) else ""
            for place in wrong.tolist():
                yield Stray(point=place + 1, value=word[place], expected=expected[place], word=number)
