"""Dijkstra's algorithm for the shortest axiom from which given rules derive the words, strays apart."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.lsystem.genome import STRAY_SYMBOLS
from skerry_agents.problems.lsystem.scoring.fit import STRAY_SHARE
from skerry_agents.problems.lsystem.scoring.verdict import SAMPLE, is_periodic
from skerry_shared.models.lsystem.model import MAX_DEPTH, MAX_GENERATED, MAX_SYMBOLS, LSystem
from skerry_shared.models.lsystem.words import code_points

LONGEST_AXIOM = 120
SHORTEST_WITH_STRAYS = 6  # block
SEEDS = (0, 3, 6)  # a block with strays must match for three symbols from one of these places
WORK = MAX_DEPTH * LONGEST_AXIOM  # places visited for one set of rules; slow growth leaves every depth to try
DETOURS = 8  # places visited at one depth, for each symbol that the axiom may have
LEAST_DEPTH = 2  # of a single word: one rewriting shows no self-similarity
CUT_SYMBOLS = 24  # the price of deriving more than a single word holds, so that a usual axiom is preferred


class Tiling(NamedTuple):
    axiom: str  # empty if there is none
    cost: int  # in symbols, with the price of its strays and of a cut
    work: int


class Derivation:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self.length = sum(map(len, words))
        self.alphabet = "".join(sorted(set().union(*words)))
        self._codes = [code_points(word) for word in words]
        # A word that only repeats a stretch is the start of countless others.
        self._may_be_cut = len(words) == 1 and not is_periodic(self._codes[0][:SAMPLE])

    def excess(self, model: LSystem) -> int:
        """The symbols by which the model's word is longer than the last one."""
        return model.length() - len(self.words[-1])

    def strays(self, model: LSystem) -> list[NDArray[np.intp]] | None:
        """For each word, the places where the model has another symbol; None if strays cannot explain it.

        A single word may be only the start of the model's.
        """
        first, given = model.depth + 1 - len(self.words), [*map(len, self.words)]
        lengths = [*islice(model.lengths(), max(first, 0), model.depth + 1)]
        if lengths != given and not (self._may_be_cut and given[0] < lengths[0] <= MAX_GENERATED):
            return None
        places = [
            np.flatnonzero(codes != code_points(model.word(depth)[: len(codes)]))
            for depth, codes in enumerate(self._codes, first)
        ]
        return places if sum(map(len, places)) <= STRAY_SHARE * self.length else None

    def shortest_model(self, rules: Mapping[str, str]) -> LSystem | None:
        """The model with these rules and the shortest axiom, if any gives the first word."""
        later = len(self.words) - 1
        limit = min(MAX_SYMBOLS if later else LONGEST_AXIOM, MAX_SYMBOLS - sum(map(len, rules.values())))
        model, cheapest, work = None, math.inf, WORK
        for depth, blocks in reversed([*enumerate(islice(self._blocks(rules), MAX_DEPTH + 1 - later))]):
            if later or depth >= LEAST_DEPTH:
                tiling = self.tile(blocks, int(min(limit, cheapest)), work, self._may_be_cut)
                work -= tiling.work
                if tiling.axiom and tiling.cost <= cheapest:
                    model, cheapest = pruned(tiling.axiom, rules, depth + later), tiling.cost
        return model

    def _blocks(self, rules: Mapping[str, str]) -> Iterator[dict[str, str]]:
        """Level by level, what each symbol has become, until that is longer than the first word."""
        most = len(self.words[0]) + 1
        blocks = {symbol: symbol for symbol in sorted({*self.alphabet, *rules}.union(*rules.values()))}
        before: dict[str, str] = {}
        while blocks != before:
            yield blocks
            blocks, before = {}, blocks
            for symbol in (symbol for symbol, block in before.items() if len(block) < most):
                block = ""
                for child in rules.get(symbol, symbol):
                    if len(block) < most and child not in before:
                        break
                    block += before.get(child, "")[: most - len(block)]
                else:
                    blocks[symbol] = block

    def tile(self, blocks: Mapping[str, str], limit: int, work: int = WORK, may_cut: bool = False) -> Tiling:
        """The cheapest row of at most `limit` blocks that makes up the first word, or that starts with it."""
        word, longest = self.words[0], max(map(len, blocks.values()), default=0)
        heap, visited = [(0, 0, "")], set[int]()
        while heap and len(visited) <= min(DETOURS * limit, work):
            cost, place, axiom = heapq.heappop(heap)
            if place == len(word):
                return Tiling(axiom, cost, len(visited))
            if place not in visited and (limit - len(axiom)) * longest >= len(word) - place:
                visited.add(place)
                for symbol, block in blocks.items():
                    cut = place + len(block) > len(word)
                    if (
                        block
                        and (may_cut or not cut)
                        and (strays := self._mismatches(block, place)) is not None
                    ):
                        price = 1 + STRAY_SYMBOLS * strays + CUT_SYMBOLS * cut
                        heapq.heappush(
                            heap, (cost + price, min(place + len(block), len(word)), axiom + symbol)
                        )
        return Tiling("", 0, len(visited))

    def _mismatches(self, block: str, place: int) -> int | None:
        """How many symbols of the block differ from the word's there, if strays could explain that many."""
        word = self.words[0]
        block = block[: len(word) - place]
        if word.startswith(block, place):
            return 0
        if len(block) < SHORTEST_WITH_STRAYS:
            return None
        if not any(
            word.startswith(block[start : start + 3], place + start) for start in SEEDS[: len(block) // 3]
        ):
            return None
        strays = int(np.count_nonzero(self._codes[0][place : place + len(block)] != code_points(block)))
        expected = STRAY_SHARE * len(block)
        return strays if strays <= expected + 3 * math.sqrt(expected) else None


def pruned(axiom: str, rules: Mapping[str, str], depth: int) -> LSystem:
    """The model with just the rules that its derivation uses, in the order in which it first does."""
    used: dict[str, str] = {}
    word = axiom
    for _ in range(depth):
        used |= {symbol: rules[symbol] for symbol in word if symbol in rules}
        word = "".join(dict.fromkeys("".join(rules.get(symbol, symbol) for symbol in word)))
    return LSystem(axiom=axiom, rules=used, depth=depth)
