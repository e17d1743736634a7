"""Memoised expansion: an L-system's word, or its points without ever writing the word."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from skerry_shared.record import Floats

MOVES = {"+": (1, 0), "-": (-1, 0), "*": (0, 1), "/": (0, -1)}


class Path(NamedTuple):
    """At each point, the net count of `+` and `-` before it, and that of `*` and `/`."""

    ups: Floats
    wides: Floats

    @property
    def points(self) -> int:
        return int(self.ups.shape[-1])

    def first(self, count: int) -> "Path":
        return Path(self.ups[..., :count], self.wides[..., :count])

    def starts_like(self, other: "Path") -> bool:
        """Whether it makes all the moves of `other` first, wherever the two begin."""
        own = self.first(other.points)
        return all(np.array_equal(np.diff(a), np.diff(b)) for a, b in zip(own, other, strict=True))


class _Block(NamedTuple):
    """Where the descendants of one symbol were written, and the net counts before and across them."""

    start: int
    points: int
    up: float
    wide: float
    rise: float
    widening: float


def expand(axiom: str, rules: Mapping[str, str], depth: int, count: int) -> Path:
    """The first `count` points of the word after `depth` rewritings; fewer if it ends before.

    A symbol is rewritten once for each depth, and copied from then on. So the work is the size of the
    rules times the depth, plus the points, however long the word is. Brackets pair within one rule.
    """
    ups, wides = np.empty(count), np.empty(count)
    blocks: dict[tuple[str, int], _Block] = {}
    written, up, wide = 0, 0.0, 0.0

    def write(word: str, rewritings: int) -> None:
        nonlocal written, up, wide
        forks = []
        for symbol in word:
            if written == count:
                return
            if block := blocks.get((symbol, rewritings)):
                points = min(block.points, count - written)
                source, target = slice(block.start, block.start + points), slice(written, written + points)
                np.add(ups[source], up - block.up, out=ups[target])
                np.add(wides[source], wide - block.wide, out=wides[target])
                written, up, wide = written + points, up + block.rise, wide + block.widening
            elif rewritings and symbol in rules:
                start, up_before, wide_before = written, up, wide
                write(rules[symbol], rewritings - 1)
                blocks[symbol, rewritings] = _Block(
                    start, written - start, up_before, wide_before, up - up_before, wide - wide_before
                )
            elif move := MOVES.get(symbol):
                up, wide = up + move[0], wide + move[1]
            elif symbol == "[":
                forks.append((up, wide))
            elif symbol == "]" and forks:
                up, wide = forks.pop()
            elif symbol.islower():
                ups[written], wides[written] = up, wide
                written += 1

    write(axiom, depth)
    return Path(ups[:written], wides[:written])


def block_lengths(lengths: dict[str, int], rules: Mapping[str, str]) -> Iterator[dict[str, int]]:
    """What each symbol counts for after 0, 1, 2... rewritings, if it counts for `lengths` as it stands."""
    while True:
        yield lengths
        lengths = {symbol: sum(map(lengths.__getitem__, rules.get(symbol, symbol))) for symbol in lengths}


def derive(axiom: str, rules: Mapping[str, str], depth: int) -> str:
    """The word after `depth` rewritings. It is built bottom up, as an earlier word may be far longer."""
    levels = [set(axiom)]
    for _ in range(depth):
        levels.append({child for symbol in levels[-1] for child in rules.get(symbol, symbol)})
    blocks = {symbol: symbol for symbol in levels.pop()}
    for level in reversed(levels):
        blocks = {symbol: "".join(blocks[child] for child in rules.get(symbol, symbol)) for symbol in level}
    return "".join(blocks[symbol] for symbol in axiom)


def is_balanced(word: str) -> bool:
    """Whether every `[` is closed by a later `]`, and no `]` is left over."""
    forks = np.frombuffer(word.encode(errors="replace"), np.uint8)
    open_branches = np.cumsum(np.append(0, (forks == ord("[")).astype(np.int8) - (forks == ord("]"))))
    return bool(open_branches.min() == open_branches[-1] == 0)
