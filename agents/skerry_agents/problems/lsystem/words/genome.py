"""A model of words as a chromosome: its JSON, with its description length as its cost."""

import math
import zlib

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from skerry_agents.problems.lsystem.genome import STRAY_SYMBOLS
from skerry_agents.problems.lsystem.words.derivation import CUT_SYMBOLS
from skerry_shared.evolution.population import Population
from skerry_shared.models.lsystem.model import MAX_SYMBOLS, LSystem

WIDTH = 8 * MAX_SYMBOLS  # bytes: a symbol takes up to six, and a rule a few more
NICHES = 4  # of partial solutions of one size


def chromosome(
    model: LSystem, strays: int = 0, unexplained: float = 0, cut: bool = False, partial: bool = False
) -> Population:
    """One chromosome, or none if the model is too large. Each `unexplained` symbol costs one."""
    text = model.model_dump_json(include={"axiom", "rules", "depth"}).encode()
    if len(text) > WIDTH:
        return Population.empty()
    key = zlib.crc32(text)
    return Population.of(
        np.frombuffer(bytearray(text.ljust(WIDTH)), np.uint8)[None],
        {"strays": strays + unexplained},
        cost=math.log(model.size + STRAY_SYMBOLS * strays + CUT_SYMBOLS * cut + unexplained),
        key=key,
        size=model.size,
        niche=key % NICHES if partial else 0,
        partial=partial,
    )


def decode(genome: NDArray[np.uint8]) -> LSystem:
    return LSystem.model_validate_json(genome.tobytes())


def is_sound(genome: NDArray[np.uint8]) -> bool:
    try:
        decode(genome)
    except ValidationError:
        return False
    return True
