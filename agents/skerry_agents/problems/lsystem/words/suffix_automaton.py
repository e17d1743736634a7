"""The suffix automaton of a word, which accepts just its factors."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_shared.jit.decorators import lean_kernel

Codes: TypeAlias = NDArray[np.uint8]
Indices: TypeAlias = NDArray[np.int32]

ROOT, NOWHERE = 0, -1


Automaton: TypeAlias = NDArray[np.int32]
"""The next state, by state and symbol. A word leads somewhere from the root just if it is a factor."""


def suffix_automaton(word: Codes, symbols: int) -> Automaton:
    transitions = np.full((2 * len(word) + 1, symbols), NOWHERE, np.int32)
    links, lengths = np.zeros((2, len(transitions)), np.int32)
    return transitions[: _extend(word, transitions, links, lengths)]


@lean_kernel
def _extend(word: Codes, transitions: Automaton, links: Indices, lengths: Indices) -> int:
    """The online construction, a symbol at a time. Return the number of states."""
    links[ROOT], last, states = NOWHERE, ROOT, 1
    for symbol in word:
        state, last, states = last, states, states + 1
        lengths[last] = lengths[state] + 1
        while state != NOWHERE and transitions[state, symbol] == NOWHERE:
            transitions[state, symbol] = last
            state = links[state]
        if state == NOWHERE:
            continue
        follower = links[last] = transitions[state, symbol]
        if lengths[follower] > lengths[state] + 1:
            clone, states = states, states + 1
            for other in range(transitions.shape[1]):
                transitions[clone, other] = transitions[follower, other]
            lengths[clone], links[clone] = lengths[state] + 1, links[follower]
            links[follower] = links[last] = clone
            while state != NOWHERE and transitions[state, symbol] == follower:
                transitions[state, symbol] = clone
                state = links[state]
    return states
