"""The paper's two strategies of mutation, and its crossover."""

import random

from skerry_agents.problems.lsystem.genome import AXIOM, LETTERS, UP, WIDER, WIDTH, WORDS, Genome, Genomes
from skerry_shared.jit.decorators import lean_kernel, subroutine

CROSSOVER = 0.3  # the share of children that have two parents
SUITORS = 3  # of which the least similar becomes the mate
AGAIN = 0.5  # the chance of one more mutation, at full mutation_scale
AXIOM_SHARE = 0.05
SPREAD_SHARE = 0.12  # of new symbols, where the series is noisy
SHORTEST, LONGEST = 3, 10  # a new rule, in symbols
NEW_RULE, LOST_RULE = 0.06, 0.06  # among the mutations that change sizes


@lean_kernel
def invent(genomes: Genomes, noisy: bool, seed: int) -> None:
    """Make each genome the axiom f, with one random rule or more."""
    random.seed(seed)
    for genome in genomes:
        genome.letters = genome.emitting = genome.lengths[AXIOM] = 1
        _invent_rule(genome, 0, noisy)
        while genome.letters < LETTERS and random.random() < 0.3:
            _add_rule(genome, noisy)


@lean_kernel
def vary(
    children: Genomes, mates: Genomes, resizing: float, mutation_scale: float, noisy: bool, seed: int
) -> None:
    """Turn copies of the parents into their children."""
    random.seed(seed)
    for child in children:
        crossed = random.random() < CROSSOVER
        if crossed:
            cross(child, mates[least_similar(child, mates)])
        chance = AGAIN * mutation_scale if crossed else 1.0
        while random.random() < chance:
            if random.random() < resizing:
                change_sizes(child, noisy)
            else:
                keep_sizes(child, noisy)
            chance = AGAIN * mutation_scale


@subroutine
def keep_sizes(genome: Genome, noisy: bool) -> None:
    """Replace a symbol or swap two, so that the number and the lengths of the rules stay."""
    word = _any_word(genome)
    if not genome.lengths[word]:
        return
    symbols, place = genome.words[word], _below(genome.lengths[word])
    if random.random() < 0.5:
        symbols[place] = _any_symbol(genome, noisy)
    else:
        other = _below(genome.lengths[word])
        symbols[place], symbols[other] = symbols[other], symbols[place]


@subroutine
def change_sizes(genome: Genome, noisy: bool) -> None:
    """Add or drop a rule, or add or cut a symbol."""
    choice, word = random.random(), _any_word(genome)
    if choice < NEW_RULE:
        if genome.letters < LETTERS:
            _add_rule(genome, noisy)
    elif choice < NEW_RULE + LOST_RULE:
        if genome.letters > 1:
            _drop_rule(genome)
    elif random.random() < 0.5:
        _insert(genome, word, _any_symbol(genome, noisy))
    elif genome.lengths[word] > 1:
        genome.lengths[word] -= 1
        for place in range(_below(genome.lengths[word] + 1), genome.lengths[word]):
            genome.words[word, place] = genome.words[word, place + 1]


@subroutine
def cross(child: Genome, mate: Genome) -> None:
    """Take from the mate the tail of each rule that both have, and each number with an even chance."""
    for word in range(min(child.letters, mate.letters)):
        cut = _below(min(child.lengths[word], mate.lengths[word]) + 1)
        child.lengths[word] = mate.lengths[word]
        for place in range(cut, mate.lengths[word]):
            symbol = mate.words[word, place]
            child.words[word, place] = symbol % child.letters if symbol < LETTERS else symbol
    child.level = mate.level if random.random() < 0.5 else child.level
    child.step = mate.step if random.random() < 0.5 else child.step
    child.spread = mate.spread if random.random() < 0.5 else child.spread
    child.spread_step = mate.spread_step if random.random() < 0.5 else child.spread_step


@subroutine
def least_similar(genome: Genome, mates: Genomes) -> int:
    chosen, greatest = 0, -1
    for _ in range(SUITORS):
        row = _below(len(mates))
        difference = 0
        for word in range(WORDS):
            shared = min(genome.lengths[word], mates[row].lengths[word])
            difference += genome.lengths[word] + mates[row].lengths[word] - 2 * shared
            for place in range(shared):
                difference += genome.words[word, place] != mates[row].words[word, place]
        if difference > greatest:
            chosen, greatest = row, difference
    return chosen


@subroutine
def _add_rule(genome: Genome, noisy: bool) -> None:
    letter = genome.letters
    genome.letters += 1
    genome.emitting += genome.emitting == letter and random.random() < 0.3
    _invent_rule(genome, letter, noisy)
    _insert(genome, _below(letter), letter)


@subroutine
def _drop_rule(genome: Genome) -> None:
    """Drop the last letter. Where it stood, the first takes its place."""
    genome.letters -= 1
    genome.emitting = min(genome.emitting, genome.letters)
    genome.lengths[genome.letters] = 0
    for word in range(WORDS):
        for place in range(genome.lengths[word]):
            if genome.words[word, place] == genome.letters:
                genome.words[word, place] = 0


@subroutine
def _invent_rule(genome: Genome, letter: int, noisy: bool) -> None:
    genome.lengths[letter] = SHORTEST + _below(LONGEST - SHORTEST + 1)
    for place in range(genome.lengths[letter]):
        genome.words[letter, place] = _any_symbol(genome, noisy)


@subroutine
def _insert(genome: Genome, word: int, symbol: int) -> None:
    if genome.lengths[word] < WIDTH:
        gap = _below(genome.lengths[word] + 1)
        for place in range(genome.lengths[word], gap, -1):
            genome.words[word, place] = genome.words[word, place - 1]
        genome.words[word, gap] = symbol
        genome.lengths[word] += 1


@subroutine
def _any_word(genome: Genome) -> int:
    return AXIOM if random.random() < AXIOM_SHARE else _below(genome.letters)


@subroutine
def _any_symbol(genome: Genome, noisy: bool) -> int:
    if noisy and random.random() < SPREAD_SHARE:
        return WIDER + _below(2)
    choice = _below(genome.letters + 2)
    return choice if choice < genome.letters else UP + choice - genome.letters


@subroutine
def _below(limit: int) -> int:
    return int(random.random() * limit)
