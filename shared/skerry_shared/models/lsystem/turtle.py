"""Turtle graphics, from a word to its drawing and back from corners to headings. Points are complex."""

import cmath
import math
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.record import Floats

Points: TypeAlias = NDArray[np.complex128]

MAX_DRAWN = 2_000_000  # symbols
MAX_STROKES = 1_000_000
FULL_TURN = 360.0
SHORTEST_SEGMENT = 4  # strokes, at most
REGULAR = 0.95  # of the segments must be whole numbers of strokes,
LOOSEST = 0.2  # to within this share of one
LIKE_TURNS = 4.0  # degrees
LEAST_ERROR = 1e-7  # of a length, in strokes


def drawing_letters(word: str) -> str:
    """The letters that draw by custom: F and G, or else those in lower case, or else all."""
    letters = sorted(filter(str.isalpha, set(word)))
    usual = [letter for letter in letters if letter in "FG"]
    return "".join(usual or filter(str.islower, letters)) or "".join(letters)


def draw(word: str, angle: float, drawing: str) -> Points:
    """The corners that a turtle passes, with NaN where it lifts its pen. It heads up if the word branches.

    The `drawing` letters make a stroke, and `f` otherwise moves without one. `+` and `-` turn left and right
    by `angle` degrees, and `|` turns round. `[` starts a branch, and `]` returns to where it started.
    """
    if len(word) > MAX_DRAWN:
        raise InputError(f"a drawing takes {MAX_DRAWN:,} symbols at most; ask for a lesser depth")
    if not abs(angle) <= FULL_TURN:
        raise InputError(f"the angle is {angle:g}; give one in degrees, up to {FULL_TURN:g}")
    turns = {"+": math.radians(angle), "-": -math.radians(angle), "|": math.pi}
    place, heading = 0j, math.pi / 2 * ("[" in word)
    corners: list[complex] = []
    forks = []
    for symbol in word:
        if symbol in drawing:
            if not corners or corners[-1] != place:
                corners += [complex(math.nan, math.nan), place]
            place += cmath.rect(1, heading)
            corners.append(place)
        elif symbol == "f":
            place += cmath.rect(1, heading)
        elif symbol in turns:
            heading += turns[symbol]
        elif symbol == "[":
            forks.append((place, heading))
        elif symbol == "]" and forks:
            place, heading = forks.pop()
    return np.array(corners[1:], np.complex128)


def svg(corners: Points) -> str:
    """A drawing as one path, a thousand units across."""
    if not len(corners):
        raise InputError("the word has no letter that draws; name those that do with --draw")
    low, high = (complex(end(corners.real), end(-corners.imag)) for end in (np.nanmin, np.nanmax))
    scale = 1000 / max((high - low).real, (high - low).imag)
    size, placed = scale * (high - low) + 20 + 20j, scale * (corners.conj() - low) + 10 + 10j
    path = "".join(
        "M" if cmath.isnan(point) else f"{point.real:.2f},{point.imag:.2f} " for point in placed.tolist()
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size.real:.0f} {size.imag:.0f}">\n'
        f'<path fill="none" stroke="black" stroke-width="{min(max(scale / 4, 0.2), 2):.2f}" '
        f'stroke-linecap="round" stroke-linejoin="round" d="M{path}"/>\n</svg>'
    )


def corners_in(table: Table) -> Points:
    """The rows of a table of x and y."""
    return np.column_stack(list(table.columns.values())).view(np.complex128)[:, 0]


def corners_along(headings: Floats) -> Points:
    """Where strokes of length 1 with these headings, in degrees, lead from the origin."""
    return np.cumsum(np.append(0, np.exp(1j * np.radians(headings))))


def wrapped(angles: Floats, period: float) -> Floats:
    """The angles that point the same way and are nearest to 0. A period of 0 leaves them as they are."""
    return angles - period * np.round(angles / period) if period else angles


class Strokes(NamedTuple):
    """A drawn curve, cut into strokes of one length."""

    headings: Floats  # in degrees; NaN beside a corner that is missing or out of place
    before: NDArray[np.int64]  # for each corner, the strokes that lead up to it
    noise: float  # the standard deviation of a heading; infinite if no one length suits the curve

    @classmethod
    def of(cls, corners: Points) -> Self:
        """A segment from corner to corner may hold several strokes, or none if its corner is repeated."""
        segments = np.diff(corners)
        headings, lengths = np.degrees(np.angle(segments)), np.abs(segments)
        lengths, error = _in_strokes(lengths)
        if error > LOOSEST:
            return cls(headings, np.arange(len(corners)), math.inf)
        counts = np.rint(lengths)
        sound = np.abs(lengths - counts) <= max(2.5 * error, LOOSEST / 10)
        if np.mean(counts == 1) >= 2 * REGULAR - 1:  # a stray corner spoils the segments on both its sides
            sound &= (counts == 1) | (np.convolve(~sound, [1, 1, 1])[1:-1] == 0)
            counts[~sound] = 1
        counts = np.nan_to_num(counts, nan=1)
        if counts.sum() > MAX_STROKES:
            raise InputError(f"the curve is over the limit of {MAX_STROKES:,} strokes; keep its first rows")
        repeats = counts.astype(np.int64)
        noise = max(math.degrees(max(error, LEAST_ERROR) / 2), _turn_noise(headings[sound & (counts > 0)]))
        return cls(np.where(sound, headings, np.nan).repeat(repeats), np.cumsum(np.append(0, repeats)), noise)


def _turn_noise(headings: Floats) -> float:
    """The noise of a heading by the scatter of like turns, as rounding may spare the lengths."""
    turns = np.sort(np.abs(wrapped(np.diff(headings), FULL_TURN)))
    if not len(turns):
        return 0.0
    clusters = np.split(turns, np.flatnonzero(np.diff(turns) > LIKE_TURNS) + 1)
    scatter = np.quantile(
        np.concatenate([np.abs(cluster - np.median(cluster)) for cluster in clusters]), 0.98
    )
    return float(scatter) / 3 if scatter < LIKE_TURNS else 0.0


def _in_strokes(lengths: Floats) -> tuple[Floats, float]:
    """The lengths in units of their approximate greatest common divisor, and how far most are from whole."""
    known = lengths[lengths > 0]
    if not len(known):
        return lengths, math.inf
    short = np.quantile(known, 0.1, method="lower")
    short = np.median(known[(known > 0.7 * short) & (known < 1.4 * short)])
    for parts in range(1, SHORTEST_SEGMENT + 1):
        step = short / parts
        for longest in (4 * parts, 64, math.inf):  # a long segment is counted once the step is known well
            counts = np.rint(known / step)
            near = (counts > 0) & (counts <= longest) & (np.abs(known / step - counts) < LOOSEST)
            step = known[near].sum() / counts[near].sum() if near.any() else step
        error = float(np.quantile(np.abs(wrapped(known / step, 1)), REGULAR))
        if error <= LOOSEST:
            break
    return lengths / step, error
