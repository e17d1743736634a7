"""Random bracketed L-systems, and their words."""

import random

from benchmarks.lsystem_cases import Model

LETTERS = "FXYZABCDEGHK"
SHORTEST_WORD, LONGEST_WORD = 1_000, 20_000
ERASING = 0.15  # the chance that a system of several rules has one that erases its letter


def word_case(rules: int, seed: int) -> tuple[Model, str]:
    """A system whose rules all take part, at the least depth from 3 on that gives a thousand symbols.

    Systems differ in the lengths of their rules, their share of letters, and having a letter with no rule.
    """
    rng = random.Random(f"words:{rules}:{seed}")
    heads = LETTERS[:rules]
    letters = heads + "f" * (rng.random() < 0.3)
    longest, letter_share = rng.choice([6, 10, 14, 20]), rng.uniform(0.45, 0.8)
    while True:
        system = {head: _right_side(rng, letters, rng.randint(2, longest), letter_share) for head in heads}
        if rules > 2 and rng.random() < ERASING:
            system[heads[-1]] = ""
        axiom = word = heads[0] if rng.random() < 0.6 else _right_side(rng, heads, rng.randint(2, 7), 0.6)
        rewritten: set[str] = set()
        for depth in range(1, 16):
            rewritten |= set(word)
            word = word.translate(str.maketrans(system))
            if depth >= 3 and len(word) >= SHORTEST_WORD:
                break
        if SHORTEST_WORD <= len(word) <= LONGEST_WORD and rewritten >= {*heads} and "[" in word:
            return Model(axiom, system, depth, 0, 1), word


def _right_side(rng: random.Random, letters: str, length: int, letter_share: float) -> str:
    """So many symbols, with a branch or two in some."""
    if length >= 4 and rng.random() < 0.6:
        inside = rng.randint(1, min(length - 3, 5))
        before = rng.randint(0, length - 2 - inside)
        parts = (
            _right_side(rng, letters, n, letter_share) for n in (before, inside, length - 2 - inside - before)
        )
        return "{}[{}]{}".format(*parts)
    return "".join(rng.choice(letters if rng.random() < letter_share else "+-") for _ in range(length))


def with_wrong_symbols(word: str, share: float, seed: int) -> str:
    rng, symbols = random.Random(seed), list(word)
    for place in rng.sample(range(len(word)), int(share * len(word))):
        symbols[place] = rng.choice(sorted(set(word) - {word[place]}))
    return "".join(symbols)
