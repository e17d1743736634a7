"""Textbook plane-filling and fractal curves, as the series of their headings in degrees."""

from dataclasses import replace

import numpy as np

from benchmarks.lsystem_cases import GIVEN, Model, counts

_DEFINITIONS = {  # name: angle, axiom, rules
    "koch": (60, "f", {"f": "f+f--f+f"}),
    "koch-snowflake": (60, "f--f--f", {"f": "f+f--f+f"}),
    "koch-quadratic": (90, "f", {"f": "f+f-f-f+f"}),
    "minkowski": (90, "f+f+f+f", {"f": "f+f-f-ff+f+f-f"}),
    "koch-island": (90, "f-f-f-f", {"f": "f+ff-ff-f-f+f+ff-f-f+f+ff+ff-f"}),
    "cesaro": (85, "f", {"f": "f+f--f+f"}),
    "levy": (45, "f", {"f": "+f--f+"}),
    "dragon": (90, "fX", {"X": "X+Yf+", "Y": "-fX-Y"}),
    "twindragon": (90, "fX+fX+", {"X": "X+Yf", "Y": "fX-Y"}),
    "terdragon": (120, "f", {"f": "f+f-f"}),
    "hilbert": (90, "X", {"X": "+Yf-XfX-fY+", "Y": "-Xf+YfY+fX-"}),
    "moore": (90, "XfX+f+XfX", {"X": "-Yf+XfX+fY-", "Y": "+Xf-YfY-fX+"}),
    "peano": (90, "X", {"X": "XfYfX+f+YfXfY-f-XfYfX", "Y": "YfXfY-f-XfYfX+f+YfXfY"}),
    "peano-diagonal": (90, "f", {"f": "f+f-f-f-f+f+f+f-f"}),
    "gosper": (60, "f", {"f": "f-g--g+f++ff+g-", "g": "+f-gg--g-f++f+g"}),
    "gosper-silent": (60, "Xf", {"X": "X+Yf++Yf-fX--fXfX-Yf+", "Y": "-fX+YfYf++Yf+fX--fX-Y"}),
    "gosper-quadratic": (
        90,
        "g",
        {
            "f": "ff-g-g+f+f-g-gf+g+ffg-f+g+ff+g-fg-g-f+f+gg-",
            "g": "+ff-g-g+f+fg+f-gg-f-g+fgg-f-gf+f+g-g-f+f+gg",
        },
    ),
    "arrowhead": (60, "f", {"f": "g-f-g", "g": "f+g+f"}),
    "arrowhead-silent": (60, "Xf", {"X": "Yf+Xf+Y", "Y": "Xf-Yf-X"}),
    "sierpinski-triangle": (120, "f-g-g", {"f": "f-g+f+g-f", "g": "gg"}),
    "sierpinski-square": (90, "f+Xf+f+Xf", {"X": "Xf-f+f-Xf+f+Xf-f+f-X"}),
    "sierpinski-curve": (45, "f--Xf--f--Xf", {"X": "Xf+g+Xf--f--Xf+g+X"}),
    "anklets": (45, "-X--X", {"X": "XfX--XfX"}),
    "fass-3x3": (90, "-X", {"X": "Xf+YfY+fX-f-XfXfX-fYfY+", "Y": "-XfXf+YfYfY+f+Yf-XfX-fY"}),
    "fass-4x4": (
        90,
        "-X",
        {"X": "XfXf+YfY+fXfX-fYf-XfX-fY+f+Yf-XfX-fYfYfY+", "Y": "-XfXfXf+YfY+fX-f-Xf+YfY+fXf+YfYf-XfX-fYfY"},
    ),
    "pentaplexity": (36, "f++f++f++f++f", {"f": "f++f++f+++++f-f++f"}),
    "pentadendrite": (72, "f", {"f": "f+f-f--f+f+f"}),
    "crystal": (90, "f+f+f+f", {"f": "ff+f++f+f"}),
    "cross": (90, "f+f+f+f", {"f": "f+ff++f+f"}),
    "rings": (90, "f+f+f+f", {"f": "ff+f+f+f+f+f-f"}),
}

CURVES = list(_DEFINITIONS)

# The first 1,000 headings do not show a part of the axiom, or of a rule, that the next 1,000 need.
UNDETERMINED = {
    "koch-snowflake",
    "minkowski",
    "twindragon",
    "moore",
    "gosper-quadratic",
    "crystal",
    "cross",
    "rings",
}


def curve(name: str, points: int = 2 * GIVEN) -> Model:
    """The curve at the least depth at which it has so many points."""
    angle, axiom, rules = _DEFINITIONS[name]
    shallow = Model(axiom, rules, 0, level=0.0, step=angle)
    return replace(
        shallow, depth=next(d for d in range(30) if len(counts(axiom, rules, d, points)) == points)
    )


def corners_of(model: Model, straight: bool = True) -> np.ndarray:
    """The whole curve as complex points, a stroke apart; or without those where it goes `straight` on."""
    headings = model.step * np.array([up for up, _ in counts(model.axiom, model.rules, model.depth, 10**5)])
    corners = np.cumsum(np.append(0, np.exp(1j * np.radians(headings))))
    return corners if straight else corners[np.r_[True, np.diff(headings) % 360 != 0, True]]
