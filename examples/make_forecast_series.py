"""Write the three made-up series of docs/forecast.md: `python examples/make_forecast_series.py`."""

from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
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


def canal() -> None:
    """An hourly level that follows the flow upstream nine hours later, and a daily draw. Wind has no part."""
    rng = np.random.default_rng(7)
    hours, delay = 24 * 50, 9
    upstream = 40 + lfilter([1], [1, -0.95], rng.standard_normal(hours + delay))
    draw = 0.15 * np.sin(2 * np.pi * np.arange(hours) / 24)
    level = 0.06 * upstream[:hours] + draw + 0.01 * rng.standard_normal(hours)
    wind = np.abs(lfilter([1], [1, -0.8], 3 * rng.standard_normal(hours)))
    stamps = np.datetime64("2024-03-01T00:00") + np.arange(hours) * np.timedelta64(1, "h")
    rows = zip(stamps, level, upstream[delay:], wind, strict=True)
    lines = [f"{stamp},{height:.3f},{flow:.2f},{speed:.1f}\n" for stamp, height, flow, speed in rows]
    (HERE / "canal.csv").write_text("".join(["time,level,upstream,wind\n", *lines]))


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


if __name__ == "__main__":
    convection()
    canal()
    kiosk()
