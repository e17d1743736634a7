"""Greedy tiling: the axiom of a long series, whose rules are known from its first points."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skerry_agents.problems.lsystem.scoring.fit import STRAY_SHARE, Fit
from skerry_shared.models.lsystem.expansion import expand
from skerry_shared.models.lsystem.model import EXTRA_DEPTHS, LSystem
from skerry_shared.models.lsystem.turtle import wrapped
from skerry_shared.record import Floats

LONGEST_AXIOM = 12  # in letters
MOST_SIGNS = 12  # between two of them
MARKER = "z"  # an emitting letter that no genome has, which shows where a block ends


class _Block(NamedTuple):
    letter: str
    ups: Floats
    rise: float


def with_other_axioms(fit: Fit, points: int) -> Iterator[LSystem]:
    """The rules of `fit`, with an axiom for each depth at which their blocks make up the first `points`."""
    model = fit.model
    if not model.step:
        return
    letters = sorted({*filter(str.isalpha, model.axiom + "".join(model.rules.values()))})
    ups = fit.given.observed[:points] / model.step
    tolerance = (fit.misfit + 10 * fit.series.resolution) / abs(model.step)
    period = fit.series.period / abs(model.step)
    for depth in range(max(model.depth - 1, 1), model.depth + EXTRA_DEPTHS):
        paths = {letter: expand(letter + MARKER, model.rules, depth, points + 1).ups for letter in letters}
        blocks = [_Block(letter, path[:-1], path[-1]) for letter, path in paths.items() if len(path) > 1]
        blocks.sort(key=lambda block: -len(block.ups))
        if blocks and LONGEST_AXIOM * len(blocks[0].ups) >= points:
            if axiom := _spell(blocks, ups, tolerance, period):
                yield model.model_copy(update={"axiom": axiom, "depth": depth})
            if all(len(block.ups) in (1, points) for block in blocks):
                return


def _spell(blocks: list[_Block], ups: Floats, tolerance: float, period: float) -> str:
    """Lay the longest block that fits, again and again. The axiom is empty if that comes to a halt."""
    axiom, start, end_height = "", 0, None
    for _ in range(LONGEST_AXIOM):
        fitting = ((block, _height(block, ups[start:], tolerance, period)) for block in blocks)
        block, height = next(((b, h) for b, h in fitting if h is not None), (None, 0.0))
        if block is None:
            return ""
        signs = 0 if end_height is None else round(float(wrapped(np.array(height - end_height), period)))
        if abs(signs) > MOST_SIGNS:
            return ""
        axiom += "+" * signs + "-" * -signs + block.letter
        start, end_height = start + len(block.ups), height + block.rise
        if start >= len(ups):
            return axiom
    return ""


def _height(block: _Block, ups: Floats, tolerance: float, period: float) -> float | None:
    """How far the series lies above the block, if the two run parallel."""
    gaps = ups[: len(block.ups)] - block.ups[: len(ups)]
    gaps = gaps[~np.isnan(gaps)]
    if not len(gaps):
        return None
    middle = np.quantile(gaps, 0.5, method="lower")
    gaps = wrapped(gaps - middle, period)
    gaps = gaps[np.abs(gaps).argsort()[: len(gaps) - int(STRAY_SHARE * len(gaps))]]
    return float(middle + gaps.mean()) if gaps.std() <= tolerance * (1.1 + 3 / np.sqrt(len(gaps))) else None
