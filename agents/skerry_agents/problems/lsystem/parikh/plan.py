"""What an island of matrices searches: its enumerations on each window, and their shares of its work."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from skerry_agents.problems.lsystem.parikh.desubstitution import Reading
from skerry_agents.problems.lsystem.parikh.priors import Family, emitting_shares
from skerry_agents.problems.lsystem.parikh.windows import Choice, Windows
from skerry_agents.problems.lsystem.scoring.axioms import LONGEST_AXIOM

FAMILIES: dict[int, dict[Family, float]] = {  # by the alphabet of the island, each with its weight
    2: {
        Family(1, (16,)): 8,
        Family(2, (3, 6, 6, 14)): 8,
        Family(2, (10,), ruleless=True): 1,
        Family(3, (12, 24), ruleless=True, mirrored=True): 3,
    },
    3: {
        Family(3, (3, 3, 6, 6, 6, 12)): 5,
        Family(3, (5, 12), ruleless=True): 2,
        Family(2, (20,), mirrored=True): 0.5,
    },
    4: {
        Family(4, (3, 3, 6)): 3,
        Family(4, (5,), ruleless=True): 0.7,
        Family(4, (6,), ruleless=True, mirrored=True): 0.7,
        Family(5, (3,)): 0.5,
    },
}
NARROW = partial(Reading, shortest_rule=2, uneven=2.0)  # which is quick
WIDE = partial(Reading, shortest_rule=1, uneven=3.0)  # which is sure, and allows long axioms too
READINGS: dict[int, dict[Reading, float]] = {
    2: {},
    3: {
        NARROW(letters=3, most_emitting=3, longest_rule=16, word_work=200_000): 3,
        WIDE(letters=3, most_emitting=3, longest_rule=40, word_work=1_000_000): 2,
    },
    4: {
        NARROW(letters=4, most_emitting=1, longest_rule=12, word_work=200_000): 12,
        WIDE(letters=4, most_emitting=4, longest_rule=16, word_work=1_000_000): 8,
        NARROW(letters=4, most_emitting=1, longest_rule=16, word_work=4_000_000, uneven=4.0): 4,
        NARROW(letters=5, most_emitting=1, longest_rule=10, word_work=1_000_000): 12,
        WIDE(letters=5, most_emitting=5, longest_rule=10, word_work=2_000_000): 3,
    },
}
LONG_AXIOMS = 0.3  # the weight of a second pass for them, unless a letter has no rule
PATIENT, PATIENT_EFFORT = 0.25, 8  # under noise, of a pass that gives each matrix so much more work
NOISY_LETTER = 0.15  # noise refutes fewer orders, so each letter more than the island's has this weight
LEAST_SLICE = 200_000


class Strand(NamedTuple):
    """One enumeration on one window."""

    weight: float
    window: Choice
    source: Family | Reading
    emitting: int = 0  # letters, of a family
    longest_axiom: int = 1
    effort: int = 1

    @property
    def least_slice(self) -> int:
        """The work that one look at it may take. A box is not left half done."""
        return self.source.word_work if isinstance(self.source, Reading) else LEAST_SLICE


def strands_of(letters: int, windows: Windows) -> Iterator[Strand]:
    for choice, likelihood in windows.choices.items():
        # The island of the smallest alphabet makes sure, and the others dare.
        trust, noise_free = likelihood ** (letters / 2), windows.is_noise_free(choice)
        for reading, weight in READINGS[letters].items() if noise_free else ():
            longest_axiom = LONGEST_AXIOM if reading.shortest_rule == 1 else 1
            yield Strand(trust * weight, choice, reading, longest_axiom=longest_axiom)
        for family, weight in FAMILIES[letters].items():
            dearth = 1 if noise_free else NOISY_LETTER ** max(family.letters - letters, 0)
            long_axioms = (1 if family.ruleless else LONG_AXIOMS) * (1 if noise_free else 0.5)
            for emitting, share in enumerate(emitting_shares(family.letters), 1):
                strand = Strand(trust * weight * dearth * share, choice, family, emitting)
                yield strand
                yield strand._replace(weight=strand.weight * long_axioms, longest_axiom=LONGEST_AXIOM)
                if not noise_free:
                    yield strand._replace(weight=strand.weight * PATIENT, effort=PATIENT_EFFORT)
