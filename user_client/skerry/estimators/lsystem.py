"""The search for an L-system, in the manner of scikit-learn."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from skerry.estimators.base import SearchEstimator
from skerry.tables import as_table
from skerry_shared.data.reading import Reading
from skerry_shared.errors import InputError
from skerry_shared.models.lsystem.findings import LSystemFindings
from skerry_shared.models.lsystem.job import Fitness, LSystemJob, Method
from skerry_shared.record import Floats


class LSystemReconstructor(SearchEstimator):
    """Find the shortest L-system behind a series, a drawing (`path`) or `words`.

    The parameters are those of `LSystemJob` and `SearchEstimator`.

    Attributes:
        model_: The L-system.
        verdict_: Whether it explains the data: "exact", "holds", "periodic" or "none".
        held_out_: How it did on points that it was not made from.
        strays_: The points or symbols that it takes to be wrong in the data.
        drawing_: For a drawing, the step and the angle.
    """

    def __init__(
        self,
        *,
        words: bool = False,
        path: bool | str | list[str] = False,
        columns: list[str] | None = None,
        time: str | None = None,
        wrap: float | None = None,
        fitness: Fitness = "likelihood",
        method: Method = "auto",
        separator: str | None = None,
        decimal: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
        date_format: str | None = None,
        missing: str | Sequence[str] | None = None,
        time_limit: float | None = None,
        generations: int | None = None,
        tolerance: float | None = None,
        workers: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        url: str | None = None,
    ) -> None:
        self.words = words
        self.path = path
        self.columns = columns
        self.time = time
        self.wrap = wrap
        self.fitness = fitness
        self.method = method
        self.separator, self.decimal, self.header_row, self.sheet = separator, decimal, header_row, sheet
        self.encoding, self.date_format, self.missing = encoding, date_format, missing
        self.time_limit = time_limit
        self.generations = generations
        self.tolerance = tolerance
        self.workers = workers
        self.random_state = random_state
        self.url = url

    def fit(self, series: Any, y: None = None) -> Self:
        """`series` has a row for each point, and a column for each realisation. NaN is a missing value.

        With `path`, its rows are corners: `path` names the columns of x and y, or is True if there are no
        others. With `words`, it is a word, a list of successive ones, or the `Path` of a text file.
        """
        path = self.path or None
        if path is True:
            series = as_table(series, Reading(**self._reading()))
            if len(path := list(series.columns)) != 2:
                raise InputError(f"the corners have {len(path)} columns; give two, or name them: path='x,y'")
        job = LSystemJob(
            data=[series] if self.words and isinstance(series, str) else series,
            words=self.words,
            path=path,
            columns=self.columns,
            time=self.time,
            wrap=self.wrap,
            fitness=self.fitness,
            method=self.method,
            **self._reading(),
            **self._budget(),
        )
        self._search(job)
        findings = self.result_.found(LSystemFindings)
        self.model_, self.verdict_, self.held_out_ = findings.model, findings.verdict, findings.held_out
        self.strays_, self.drawing_ = findings.strays, findings.drawing
        return self

    def predict(self, horizon: int) -> NDArray[Any]:
        """The means of the next `horizon` points, the next corners as rows of x and y, or the next words."""
        check_is_fitted(self)
        columns = self.result_.found().predictions(horizon=horizon)
        if "x" in columns:
            return np.column_stack([columns["x"], columns["y"]])
        return columns["word" if self.words else "forecast"]

    def sample(self, n: int, realisations: int | None = None, random_state: int | None = None) -> Floats:
        """A new series of `n` points from its start, or a column for each of `realisations`."""
        check_is_fitted(self)
        values = self.model_.sample(n, 1 if realisations is None else realisations, random_state)
        return values[:, 0] if realisations is None else values
