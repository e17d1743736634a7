"""Write three of the generated tables again: `python examples/generate.py`."""

from pathlib import Path

import numpy as np
from scipy.integrate import odeint, solve_ivp
from scipy.signal import lfilter

HERE = Path(__file__).parent


def convection() -> None:
    """Lorenz's equations of 1963, with their usual constants."""

    def flow(_: float, state: np.ndarray) -> list[float]:
        x, y, z = state
        return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]

    times = 20 + 0.03 * np.arange(2_000)
    states = solve_ivp(flow, (0, times[-1]), [1, 1, 1], "DOP853", times, rtol=1e-11, atol=1e-11).y
    np.savetxt(HERE / "convection.csv", states.T, "%.6f", ",", header="x,y,z", comments="")


def kiosk() -> None:
    """Daily sales that grow with the heat, at weekends and with an offer. The last week is still to come."""
    rng = np.random.default_rng(3)
    days, ahead = np.arange(np.datetime64("2024-03-04"), np.datetime64("2024-09-09")), 7
    heat = (
        12
        + 11 * np.sin(np.linspace(0, 2.2, len(days)))
        + lfilter([2.5], [1, -0.6], rng.standard_normal(len(days)))
    )
    offer = rng.random(len(days)) < 0.2
    sold = rng.poisson(
        20 * np.exp(0.07 * heat) * np.where(np.is_busday(days), 1, 1.6) * np.where(offer, 1.3, 1)
    )
    rows = zip(days, [*sold[:-ahead], *[""] * ahead], heat, np.where(offer, "yes", "no"), strict=True)
    lines = [f"{day},{count},{degrees:.1f},{word}\n" for day, count, degrees, word in rows]
    (HERE / "kiosk.csv").write_text("".join(["date,sold,temperature,offer\n", *lines]))


def pond() -> None:
    """Algae and the grazers that eat them, counted on most days with an error of 3%."""
    rng = np.random.default_rng(1)
    days = np.sort(rng.choice(100, 80, replace=False))
    states = odeint(
        lambda s, _: [0.4 * s[0] - 0.02 * s[0] * s[1], 0.005 * s[0] * s[1] - 0.2 * s[1]], [70, 12], days
    )
    rows = np.column_stack([days, states * (1 + 0.03 * rng.standard_normal(states.shape))])
    np.savetxt(HERE / "pond.csv", rows, ["%d", "%.1f", "%.1f"], ",", header="day,algae,grazers", comments="")


if __name__ == "__main__":
    convection()
    kiosk()
    pond()
