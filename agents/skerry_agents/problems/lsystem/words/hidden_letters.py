"""Factoring rules and axioms: shorter models of one word, with letters that the word does not show."""

import string
from collections.abc import Iterator
from operator import itemgetter

from skerry_agents.problems.lsystem.words.derivation import Derivation, pruned
from skerry_shared.models.lsystem.expansion import derive, is_balanced
from skerry_shared.models.lsystem.model import MAX_DEPTH, LSystem

LEAST_SAVING = 3  # symbols, for which a letter is made up
FACTORINGS = 2  # that are tried on the whole word
LONGEST_AXIOM, LONGEST_SIDE = 40, 200  # that are factored


def with_hidden_letters(model: LSystem, derivation: Derivation) -> LSystem:
    symbols = {*derivation.alphabet, *model.axiom, *model.rules}.union(*model.rules.values())
    hidden = next((letter for letter in string.ascii_uppercase if letter not in symbols), None)
    if not (hidden and model.rules):
        return model
    rivals = [*_earlier_axioms(model, hidden), *_half_steps(model, hidden, derivation)]
    best = min(rivals, key=lambda rival: rival.size, default=model)
    return with_hidden_letters(best, derivation) if best.size <= model.size - LEAST_SAVING else model


def _earlier_axioms(model: LSystem, hidden: str) -> Iterator[LSystem]:
    """Models one rewriting deeper, whose axiom holds a letter that no rule does."""
    if len(model.axiom) > LONGEST_AXIOM or model.depth == MAX_DEPTH:
        return
    derivation = Derivation([model.axiom])
    blocks = {symbol: symbol for symbol in derivation.alphabet} | model.rules
    for side in _factors(model.axiom):
        rules = model.rules | {hidden: side}
        axiom = derivation.tile(blocks | rules, len(model.axiom) - len(side) - LEAST_SAVING).axiom
        if axiom and derive(axiom, rules, 1) == model.axiom:
            yield pruned(axiom, rules, model.depth + 1)


def _half_steps(model: LSystem, hidden: str, derivation: Derivation) -> Iterator[LSystem]:
    """Models that take two rewritings for each of this one, if its letters all lie in one hidden side."""
    factorings = []
    for side in _factors(max(model.rules.values(), key=len)[:LONGEST_SIDE]):
        rules = {head: right.replace(side, hidden) for head, right in model.rules.items()}
        if not model.rules.keys() & set().union(*rules.values()):
            size = len("".join([model.axiom.replace(side, hidden), side, *rules.values()]))
            factorings.append((size, rules | {hidden: side}))
    for _, rules in sorted(factorings, key=itemgetter(0))[:FACTORINGS]:
        halved = derivation.shortest_model(rules)
        if halved and not derivation.excess(halved) and halved.word() == model.word():
            yield halved


def _factors(word: str) -> list[str]:
    """Those that close their branches, if the word does."""
    factors = sorted({word[start:end] for end in range(len(word) + 1) for start in range(end)})
    return list(filter(is_balanced, factors)) if "[" in word and is_balanced(word) else factors
