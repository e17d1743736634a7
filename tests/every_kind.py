"""A quick command of each kind, on one small table whose two columns may have any names."""

import csv

import numpy as np

from skerry_shared.expression.printing import quoted

KINDS = ("formula", "fit", "forecast", "lsystem", "dynamics", "discover")
QUICK = ("--generations", "2", "--workers", "1", "--seed", "1")
HORIZON = 5


def write_table(path, columns):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def wave(x="x", y="y", rows=120):
    """A wave with a little noise, on days that end with February of a leap year."""
    steps = np.arange(rows)
    values = 3 * np.sin(steps / 2) + 0.05 * np.random.default_rng(0).normal(size=rows)
    days = np.datetime64("2024-02-29") + (steps - (rows - 1)).astype("m8[D]")
    return {"day": days, x: np.sin(steps / 2).round(6), y: values.round(4)}


def command(kind, path, x="x", y="y"):
    series, listed = ["--horizon", str(HORIZON)], '"' + y.replace('"', '""') + '"'
    options = {
        "formula": ["--target", y],
        "fit": ["--target", y, "--model", f"slope * {quoted(x)} + offset"],
        "forecast": ["--column", y, *series],
        "lsystem": ["--columns", listed, *series],
        "dynamics": ["--columns", listed, *series],
        "discover": ["--column", y, *series],
    }
    return [kind, str(path), *options[kind]]


def forecast(result, y="y"):
    """The name of the predicted column that holds a result's forecast, and the forecast."""
    return (y, result["forecast"][y]) if result["kind"] == "dynamics" else ("forecast", result["forecast"])
