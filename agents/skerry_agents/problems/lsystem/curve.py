"""Procrustes alignment of a model's curve to the corners that were given."""

import numpy as np

from skerry_agents.problems.lsystem.scoring.fit import STRAY_DISTANCE, STRAY_SHARE, TRIMMINGS
from skerry_shared.data.norms import root_mean_square
from skerry_shared.models.lsystem.findings import Drawing, Stray
from skerry_shared.models.lsystem.model import LSystem
from skerry_shared.models.lsystem.turtle import FULL_TURN, Points, Strokes, corners_along, wrapped

PLOTTED = 10_000
ROUND_ANGLE = 1.05  # a round angle is taken unless it fits worse by this factor


def aligned(model: LSystem, corners: Points, strokes: Strokes) -> tuple[LSystem, Drawing, list[Stray]]:
    """The model with the angle and first heading that suit the corners, where it lies, and the strays."""
    ups = model.path(len(strokes.headings)).ups
    turns = round(FULL_TURN / model.step) if model.step > 1 else 0  # in a full one
    angles = [FULL_TURN / turns, round(model.step), model.step] if turns else [model.step]
    fits = {angle: _similarity(corners_along(angle * ups)[strokes.before], corners) for angle in angles}
    least = min(error for _, _, error in fits.values())
    angle = next(
        angle
        for angle, (_, stroke, error) in fits.items()
        if error <= ROUND_ANGLE * least + 1e-9 * abs(stroke)
    )
    start, stroke, error = fits[angle]

    drawn = start + stroke * corners_along(angle * ups)[strokes.before]
    distances = np.abs(corners - drawn)
    far = distances > STRAY_DISTANCE * error + 1e-2 * abs(stroke)
    strays = [
        Stray(point=row + 1, value=_pair(corners[row]), expected=_pair(drawn[row]))
        for row in np.flatnonzero(far).tolist()
    ]
    drawing = Drawing(
        step=abs(stroke),
        angle=angle,
        start=_pair(start),
        error=root_mean_square(distances[~far], skip_nan=True),
        x=corners[:PLOTTED].real,
        y=corners[:PLOTTED].imag,
    )
    level = float(wrapped(np.degrees(np.angle(stroke)), FULL_TURN))
    return model.model_copy(update={"level": level, "step": float(angle)}), drawing, strays


def _similarity(drawn: Points, corners: Points) -> tuple[complex, complex, float]:
    """The shift and the complex factor of least trimmed squares, and the error of the corners kept."""
    known = np.isfinite(corners)
    drawn, corners = drawn[known], corners[known]
    kept = np.arange(len(corners))
    for _ in range(1 + TRIMMINGS):
        shift, factor = np.linalg.lstsq(np.vander(drawn[kept], 2, increasing=True), corners[kept])[0]
        distances = np.abs(corners - shift - factor * drawn)
        kept = distances.argsort()[: len(corners) - int(STRAY_SHARE * len(corners))]
    return complex(shift), complex(factor), root_mean_square(distances[kept])


def _pair(point: complex) -> tuple[float, float]:
    return float(point.real), float(point.imag)
