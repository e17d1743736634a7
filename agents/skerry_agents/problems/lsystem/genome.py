"""An L-system of up to five letters as a row of bytes, with its Parikh matrix and block lengths."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_shared.evolution.population import Population
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Int, Real, Struct
from skerry_shared.models.lsystem.model import MAX_DEPTH, LSystem

LETTERS = 5
AXIOM = LETTERS  # the axiom is the word after the rules
WORDS = LETTERS + 1
WIDTH = 128  # symbols in a word
SIGNS = "+-*/"
UP, DOWN, WIDER, NARROWER = range(LETTERS, LETTERS + len(SIGNS))  # the codes after the letters'
LEVELS = MAX_DEPTH + 1
DEEPEST = 32  # of the levels that a search looks at
COUNTLESS = 1 << 40  # counts of points stop here
PRICE = 1.8  # of a symbol, in nats: the log of a typical alphabet's size
STRAY_SYMBOLS = 8  # the price of a stray, in symbols: it takes a place and a value to describe
NUMBERS = ("level", "step", "spread", "spread_step")

Counts: TypeAlias = NDArray[np.int64]
Genomes: TypeAlias = NDArray[Any]


class Genome(Struct):
    letters: Int
    emitting: Int  # the first letters emit, and the rest are silent
    depth: Int
    level: Real
    step: Real
    spread: Real
    spread_step: Real
    lengths: Annotated[Counts, np.int64, (WORDS,)]
    words: Annotated[NDArray[np.uint8], np.uint8, (WORDS, WIDTH)]


def blanks(count: int) -> Genomes:
    return np.zeros(count, Genome.dtype)


def genomes_of(population: Population) -> Genomes:
    return population.genes(Genome.dtype).reshape(-1) if len(population) else blanks(0)


def alphabet(genome: Genome) -> str:
    """The symbol of each code."""
    return "fghkm"[: genome.emitting] + "XYZWV"[: LETTERS - genome.emitting] + SIGNS


def words_of(genome: Genome) -> list[str]:
    """The right side of each letter's rule, and then the axiom."""
    symbols = alphabet(genome).encode().ljust(256)
    rows = [*range(genome.letters), AXIOM]
    return [genome.words[row, : genome.lengths[row]].tobytes().translate(symbols).decode() for row in rows]


def model_of(genome: Genome, words: Sequence[str]) -> LSystem:
    """The model with these words and the genome's numbers, less the rules that change or reach nothing."""
    *rights, axiom = words
    rules = dict(zip(alphabet(genome), rights, strict=False))
    reached = set(axiom)
    for _ in rules:
        reached.update(*(rules[head] for head in reached & rules.keys()))
    return LSystem.model_construct(
        axiom=axiom,
        rules={head: right for head, right in rules.items() if head in reached and right != head},
        depth=int(genome.depth),
        **{name: getattr(genome, name).item() for name in NUMBERS},
    )


def decode(genome: Genome) -> LSystem:
    return model_of(genome, words_of(genome))


def best_model(population: Population) -> LSystem:
    """That of the first chromosome."""
    return decode(genomes_of(population)[0])


def encode(model: LSystem) -> Genomes:
    """One genome, or none if the model is too large for one or has symbols that the search does not use."""
    symbols = dict.fromkeys("".join([model.axiom, *model.rules, *model.rules.values()]))
    letters = sorted((symbol for symbol in symbols if symbol not in SIGNS), key=lambda s: not s.islower())
    words = [model.rules.get(letter, letter) for letter in letters] + [model.axiom]
    emitting = sum(map(str.islower, letters))
    if len(letters) > LETTERS or not emitting or max(map(len, words)) > WIDTH or model.rules.keys() & SIGNS:
        return blanks(0)
    codes = {letter: code for code, letter in enumerate(letters)} | dict(
        zip(SIGNS, range(UP, 99), strict=False)
    )
    genomes = blanks(1)
    genome = genomes[0]
    genome.letters, genome.emitting, genome.depth = len(letters), emitting, model.depth
    for name in NUMBERS:
        genome[name] = getattr(model, name)
    for row, word in zip([*range(len(letters)), AXIOM], words, strict=True):
        genome.lengths[row] = len(word)
        genome.words[row, : len(word)] = [codes[symbol] for symbol in word]
    return genomes


def are_sound(genomes: Genomes) -> NDArray[np.bool_]:
    """Which genomes no kernel would index out of bounds with."""
    letters, lengths, words = genomes["letters"], genomes["lengths"], genomes["words"]
    unused = np.arange(WIDTH) >= lengths[:, :, None]
    known = (words < letters[:, None, None]) | ((words >= UP) & (words <= NARROWER))
    sound: NDArray[np.bool_] = (
        (genomes["emitting"] >= 1)
        & (genomes["emitting"] <= letters)
        & (letters <= LETTERS)
        & (genomes["depth"] >= 0)
        & (genomes["depth"] <= MAX_DEPTH)
        & ((lengths >= 0) & (lengths <= WIDTH)).all(axis=1)
        & (lengths[:, AXIOM] > 0)
        & (known | unused).all(axis=(1, 2))
        & np.all([np.abs(genomes[name]) <= 1e300 for name in NUMBERS], axis=0)
    )
    return sound


@subroutine
def count_letters(genome: Genome, counts: Counts) -> None:
    """The Parikh matrix: set `counts[word, letter]` to how often the letter stands in the word."""
    for word in range(WORDS):
        for letter in range(LETTERS):
            counts[word, letter] = 0
        if word < genome.letters or word == AXIOM:
            for place in range(genome.lengths[word]):
                if genome.words[word, place] < LETTERS:
                    counts[word, genome.words[word, place]] += 1


@subroutine
def measure_blocks(counts: Counts, emitting: int, level: int, blocks: Counts) -> int:
    """Set `blocks[level, letter]` to its points after `level` rewritings, and return the most of any.

    The level below must be measured already.
    """
    longest = 0
    for letter in range(LETTERS):
        points = points_of(counts, letter, level - 1, blocks) if level else int(letter < emitting)
        blocks[level, letter] = points
        longest = max(longest, points)
    return longest


@subroutine
def points_of(counts: Counts, word: int, level: int, blocks: Counts) -> int:
    points = 0
    for letter in range(LETTERS):
        points += counts[word, letter] * blocks[level, letter]
    return min(points, COUNTLESS)


@subroutine
def has_rule(genome: Genome, letter: int) -> bool:
    return bool(genome.lengths[letter] != 1 or genome.words[letter, 0] != letter)


@subroutine
def size_of(genome: Genome) -> int:
    size = int(genome.lengths[AXIOM])
    for letter in range(genome.letters):
        size += genome.lengths[letter] * has_rule(genome, letter)
    return size
