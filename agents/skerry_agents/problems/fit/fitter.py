"""A model, a sample and the memory in which to fit the one to the other. Each thread needs its own."""

from typing import NamedTuple

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.fit.lowering import differentiate, fit_each
from skerry_agents.problems.fit.sample import Sample
from skerry_agents.problems.fit.setup import Setup
from skerry_agents.regression.tape import GIVEN_WEIGHT, METHODS, WEIGHT, Tape, data_of
from skerry_shared.record import Floats


class Effort(NamedTuple):
    iterations: int
    gain: float  # the share of the loss that an iteration must take off


NONE = Effort(0, 1.0)  # only the linear parameters are solved for
ROUGH = Effort(12, 1e-3)
FINE = Effort(100, 1e-9)
UTMOST = Effort(500, 1e-15)


class Fitter:
    def __init__(self, setup: Setup, sample: Sample, stop: Flag, *, squared: bool = False) -> None:
        self.sample = sample
        self._setup = setup
        self._stop = stop
        self._data = data_of(
            sample.target, np.sqrt(sample.weights) / setup.spread, list(sample.inputs.values())
        )
        anatomy = setup.anatomy
        self._tape = tape = Tape.blank()
        tape.method, tape.robust = METHODS[setup.job.optimizer], setup.robust and not squared
        tape.floor = (setup.rounding / 16) ** 2
        tape.bounded = bool(setup.job.bounds)
        tape.lower[: len(anatomy.lower)] = anatomy.lower / setup.units
        tape.upper[: len(anatomy.upper)] = anatomy.upper / setup.units

    def improve(self, genes: Floats, effort: Effort) -> Floats:
        """Fit each row of `genes` in place. Return the logs of their errors, in units of the spread."""
        setup, losses = self._setup, np.full(len(genes), np.inf)
        linear = len(setup.anatomy.linear), setup.anatomy.unbounded_linear
        fit_each(self._tape, setup.steps, linear, self._data, genes, losses, *effort, self._stop)
        with np.errstate(over="ignore"):
            genes *= setup.units
        losses[~np.isfinite(genes).all(axis=1)] = np.inf
        return np.asarray(np.log(losses + setup.rounding**2 + 1e-300) / 2)

    def derivatives(self, genes: Floats, rows: slice) -> tuple[Floats, Floats]:
        """The weighted derivatives by each parameter at these rows, and a robust fit's trust in each row."""
        setup, data = self._setup, self._data[:, rows].copy()
        trust = (data[WEIGHT] / data[GIVEN_WEIGHT]) ** 2
        data[WEIGHT] = data[GIVEN_WEIGHT]
        jacobian = np.empty((len(genes), data.shape[1]))
        differentiate(self._tape, setup.steps, data, genes / setup.units, jacobian)
        jacobian /= setup.units[:, None]
        return np.nan_to_num(jacobian, posinf=0, neginf=0), trust
