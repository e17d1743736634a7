"""Backtracking over all ways to write a sequence as a row of a few different blocks, of any lengths."""

from typing import Annotated

import numpy as np

from skerry_agents.problems.lsystem.genome import LETTERS, Counts
from skerry_agents.problems.lsystem.parikh.common_extensions import MAX_WINDOW, Extensions
from skerry_shared.jit.decorators import subroutine
from skerry_shared.jit.structs import Int, Struct


class Tiling(Struct):
    """Blocks are numbered as they first stand. The last tile may be cut short by the end of the sequence."""

    points: Int  # in the sequence
    most: Int  # different blocks
    work: Int
    tiles: Int
    blocks: Int
    contexts: Int  # each set of blocks has a number
    shortest: Annotated[Counts, np.int64, (LETTERS,)]  # that each block may be
    longest: Annotated[Counts, np.int64, (LETTERS,)]
    first: Annotated[Counts, np.int64, (LETTERS,)]  # where each block first stands
    lengths: Annotated[Counts, np.int64, (LETTERS,)]
    context: Annotated[Counts, np.int64, (LETTERS + 1,)]  # by how many blocks there are
    block: Annotated[Counts, np.int64, (MAX_WINDOW,)]  # of each tile
    start: Annotated[Counts, np.int64, (MAX_WINDOW + 1,)]
    visited: Annotated[Counts, np.int64, (LETTERS + 1, MAX_WINDOW + 1)]  # by which context


@subroutine
def start_tiling(tiling: Tiling, points: int, most: int) -> None:
    tiling.points, tiling.most = points, most
    tiling.tiles = tiling.blocks = 0


@subroutine
def next_tiling(tiling: Tiling, extensions: Extensions, work_limit: int) -> bool:
    """Move on to the next set of blocks that tiles the sequence."""
    # A choice below `blocks` is that block; and from there on, a new one of each length in turn.
    choice = _take_back(tiling) + 1 if tiling.tiles else 0
    while tiling.work < work_limit:
        if _lay(tiling, extensions, choice):
            if tiling.start[tiling.tiles] == tiling.points:
                return True
            choice = 0
        elif tiling.tiles:
            choice = _take_back(tiling) + 1
        else:
            break
    return False


@subroutine
def _lay(tiling: Tiling, extensions: Extensions, choice: int) -> bool:
    """Lay one more tile by the first choice from `choice` on that fits, if any does."""
    place, blocks = tiling.start[tiling.tiles], tiling.blocks
    tiling.work += 1
    for block in range(choice, blocks):
        end = min(place + tiling.lengths[block], tiling.points)
        fits = extensions[tiling.first[block], place] >= end - place
        if fits and tiling.visited[blocks, end] != tiling.context[blocks]:
            _advance(tiling, block, end)
            return True
    if blocks == tiling.most:
        return False
    shortest = tiling.shortest[blocks] + max(choice - blocks, 0)
    for length in range(shortest, min(tiling.longest[blocks], tiling.points - place) + 1):
        tiling.first[blocks], tiling.lengths[blocks] = place, length
        if blocks + 1 < tiling.most or _goes_on(tiling, extensions, place + length):
            tiling.blocks += 1
            tiling.contexts += 1
            tiling.context[blocks + 1] = tiling.contexts
            _advance(tiling, blocks, place + length)
            return True
    return False


@subroutine
def _goes_on(tiling: Tiling, extensions: Extensions, place: int) -> bool:
    """A look ahead, once all the blocks are chosen: most lengths for the last one fail at the next tile."""
    tiling.work += 1
    if place == tiling.points:
        return True
    fits = False
    for block in range(tiling.most):
        fits |= extensions[tiling.first[block], place] >= min(tiling.lengths[block], tiling.points - place)
    return fits


@subroutine
def _advance(tiling: Tiling, block: int, end: int) -> None:
    tiling.visited[tiling.blocks, end] = tiling.context[tiling.blocks]
    tiling.block[tiling.tiles] = block
    tiling.tiles += 1
    tiling.start[tiling.tiles] = end


@subroutine
def _take_back(tiling: Tiling) -> int:
    """Remove the last tile, and return the choice by which it was laid."""
    tiling.tiles -= 1
    block = int(tiling.block[tiling.tiles])
    if tiling.first[block] < tiling.start[tiling.tiles]:
        return block
    tiling.blocks -= 1
    return block + int(tiling.lengths[block] - tiling.shortest[block])
