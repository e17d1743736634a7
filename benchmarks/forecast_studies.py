"""The studies of "Evolutionary Optimization of Case-Based Forecasting Algorithms in Chaotic Environments".

    python -m benchmarks.forecast_studies studies.png

The paper's own method (centred windows, one match, aftereffects as they were) runs on the noisy chaotic
cases, since its turbulence records are not public. Errors are root mean squares over the standard deviation.
"""

import argparse
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.forecast_cases import ORIGINS, cases
from skerry_shared.models.forecast.forecaster import Forecaster, forecasts
from skerry_shared.models.forecast.genome.genes import Distance, Genome
from skerry_shared.models.forecast.history import Channel, History
from skerry_shared.record import Floats
from skerry_shared.series.rolling_origins import outcomes, rolling_origins

HORIZON, TRIALS, RANKS = 30, 40, 10
PAPER = Genome(rule="mean", analogs=3, window=30, centre=True, step=HORIZON)
DISTANCES: tuple[Distance, ...] = ("rms", "absolute", "standardised")
SWEEPS: dict[str, Sequence[float]] = {
    "window": (5, 10, 20, 30, 50, 100, 200, 400),
    "smoothing": (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 1.0),
    "analogs": (1, 2, 3, 4, 6, 10, 20, 40),
}


def _error(history: History, origins: np.ndarray, paths: Floats) -> float:
    return float(
        np.sqrt(np.nanmean((paths - outcomes(history.target, origins, HORIZON)) ** 2)) / history.target.std()
    )


def _origins(history: History) -> np.ndarray:
    return rolling_origins(history.target, 2 * len(history) // 3, HORIZON, TRIALS)


def by_gene(gene: str) -> Callable[[History, Genome], list[float]]:
    def errors(history: History, genome: Genome) -> list[float]:
        origins = _origins(history)
        genomes = [genome.model_copy(update={gene: value}) for value in SWEEPS[gene]]
        return [_error(history, origins, forecasts(history, (one,), origins, HORIZON)) for one in genomes]

    return errors


def by_rank(history: History, genome: Genome) -> list[float]:
    """The error of copying the closest analog's aftereffect, the second closest's, and so on."""
    origins = _origins(history)
    forecaster = Forecaster(history, (genome.model_copy(update={"analogs": RANKS}),), origins, HORIZON)
    library, match = forecaster.first_match()
    ranked = np.take_along_axis(match.rows, match.distances.argsort(axis=1), axis=1)
    ends = library.starts[ranked].astype(int) + genome.window
    return [_error(history, origins, outcomes(history.target, end, HORIZON)) for end in ends.T]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("plot", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="K", help="take every K-th system")
    arguments = parser.parse_args()
    chosen = islice(cases("noisy"), 0, None, len(ORIGINS) * arguments.every)
    histories = [History.of([Channel(name=case.system)], [case.history[:, 0]]) for case in chosen]
    studies = {"analog rank": (range(1, RANKS + 1), by_rank)} | {
        gene: (values, by_gene(gene)) for gene, values in SWEEPS.items()
    }
    figure = Figure(figsize=(10, 7), layout="constrained")
    for axes, (name, (values, study)) in zip(figure.subplots(2, 2).flat, studies.items(), strict=True):
        print(f"{name:14}", *(f"{value:6g}" for value in values))
        for distance in DISTANCES:
            genome = PAPER.model_copy(update={"distance": distance})
            errors = np.mean([study(history, genome) for history in histories], axis=0)
            print(f"  {distance:12}", *(f"{error:6.3f}" for error in errors), flush=True)
            axes.plot(values, errors, "o-", label=distance)
        axes.set(xlabel=name, ylabel="error", xscale="log" if name in SWEEPS else "linear")
        axes.legend()
    figure.savefig(arguments.plot)


if __name__ == "__main__":
    main()
