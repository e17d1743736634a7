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
from skerry_shared.models.lsystem.model import MAX_DEPTH, MAX_SYMBOLS, LSystem
from skerry_shared.models.lsystem.words import code_points

LONGEST_AXIOM = 120
SHORTEST_WITH_STRAYS = 6  # block
SEEDS = (0, 3, 6)  # a block with strays must match for three symbols from one of these places
WORK = 1_500  # places that are visited for one set of rules
LEAST_DEPTH = 2  # of a single word: one rewriting shows no self-similarity


class Tiling(NamedTuple):
    axiom: str  # empty if there is none
    cost: int  # in symbols, with the price of its strays
    work: int


class Derivation:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self.length = sum(map(len, words))
        self.alphabet = "".join(sorted(set().union(*words)))
        self._codes = [code_points(word) for word in words]

    def strays(self, model: LSystem) -> list[NDArray[np.intp]] | None:
        """For each word, the places where the model has another symbol; None if strays cannot explain it."""
        first = model.depth + 1 - len(self.words)
        if first < 0 or [*islice(model.lengths(), first, model.depth + 1)] != [*map(len, self.words)]:
            return None
        places = [
            np.flatnonzero(codes != code_points(model.word(depth)))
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
                tiling = self.tile(blocks, int(min(limit, cheapest)), work)
                work -= tiling.work
                if tiling.axiom and tiling.cost <= cheapest:
                    model, cheapest = pruned(tiling.axiom, rules, depth + later), tiling.cost
        return model

    def _blocks(self, rules: Mapping[str, str]) -> Iterator[dict[str, str]]:
        """Level by level, what each symbol has become, if that is no longer than the first word."""
        blocks = {symbol: symbol for symbol in sorted({*self.alphabet, *rules}.union(*rules.values()))}
        before: dict[str, str] = {}
        while blocks != before:
            yield blocks
            blocks, before = {}, blocks
            for symbol in before:
                parts = [before.get(child) for child in rules.get(symbol, symbol)]
                if None not in parts and sum(map(len, filter(None, parts))) <= len(self.words[0]):
                    blocks[symbol] = "".join(filter(None, parts))

    def tile(self, blocks: Mapping[str, str], limit: int, work: int = WORK) -> Tiling:
        """The cheapest row of at most `limit` blocks that makes up the first word."""
        word, longest = self.words[0], max(map(len, blocks.values()), default=0)
        heap, visited = [(0, 0, "")], set[int]()
        while heap and len(visited) <= min(4 * limit, work):
            cost, place, axiom = heapq.heappop(heap)
            if place == len(word):
                return Tiling(axiom, cost, len(visited))
            if place not in visited and (limit - len(axiom)) * longest >= len(word) - place:
                visited.add(place)
                for symbol, block in blocks.items():
                    if block and (strays := self._mismatches(block, place)) is not None:
                        heapq.heappush(
                            heap, (cost + 1 + STRAY_SYMBOLS * strays, place + len(block), axiom + symbol)
                        )
        return Tiling("", 0, len(visited))

    def _mismatches(self, block: str, place: int) -> int | None:
        """How many symbols of the block differ from the word's there, if strays could explain that many."""
        word = self.words[0]
        if word.startswith(block, place):
            return 0
        if len(block) < SHORTEST_WITH_STRAYS or place + len(block) > len(word):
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
