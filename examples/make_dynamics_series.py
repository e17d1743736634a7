"""Write the two made-up tables of docs/dynamics.md: `python examples/make_dynamics_series.py`."""

from pathlib import Path

import numpy as np
from scipy.integrate import odeint

HERE = Path(__file__).parent


def pond() -> None:
    """Algae and the grazers that eat them, counted on most days with an error of 3%."""
    rng = np.random.default_rng(1)
    days = np.sort(rng.choice(100, 80, replace=False))
    states = odeint(
        lambda s, _: [0.4 * s[0] - 0.02 * s[0] * s[1], 0.005 * s[0] * s[1] - 0.2 * s[1]], [70, 12], days
    )
    rows = np.column_stack([days, states * (1 + 0.03 * rng.standard_normal(states.shape))])
    np.savetxt(HERE / "pond.csv", rows, ["%d", "%.1f", "%.1f"], ",", header="day,algae,grazers", comments="")


def outbreak() -> None:
    """The daily number of ill people in a town, in an epidemic of the SIR kind."""
    days = np.arange(45)
    states = odeint(
        lambda s, _: [-0.5 * s[0] * s[1] / 5000, (0.5 * s[0] / 5000 - 0.2) * s[1]], [4995, 5], days
    )
    rows = np.column_stack([days, np.random.default_rng(2).poisson(states[:, 1])])
    np.savetxt(HERE / "outbreak.csv", rows, "%d", ",", header="day,ill", comments="")


if __name__ == "__main__":
    pond()
    outbreak()
