"""What the estimators share: the search options, and the way to the one code path."""

import re
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from skerry.client import run
from skerry.views.notebook import fragment
from skerry_shared.data.reading import Reading
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.results import Result


class _DiscreetUrl(str):
    """scikit-learn prints its parameters in logs and notebooks, which get saved and shared."""

    def __repr__(self) -> str:
        return repr(re.sub(r"^(\w+://)?.*@", r"\1***@", self))


class SearchEstimator(BaseEstimator):  # type: ignore[misc]
    """What all the estimators share. Each takes these in its own `__init__`, as scikit-learn requires.

    Attributes:
        time_limit: The seconds to search for: 10, unless `generations` is given.
        generations: A budget that does not depend on the clock. With `random_state`, it makes a run
            repeatable.
        tolerance: The error that ends the search, as a share of the target's standard deviation.
        workers: The threads to search with; by default, one for each core.
        random_state: The seed of the random numbers.
        url: A cluster to send the job to.
        result_: After `fit`, the whole `Result`.
    """

    time_limit: float | None
    generations: int | None
    tolerance: float | None
    workers: int | None
    random_state: int | np.random.RandomState | None
    url: str | None

    result_: Result

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        if type(self.url) is str and "@" in self.url:
            params["url"] = _DiscreetUrl(self.url)
        return params

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": fragment(self.result_)} if hasattr(self, "result_") else bundle

    def _budget(self) -> dict[str, Any]:
        """The fields that every job has."""
        seed = self.random_state
        return {
            "time_limit": self.time_limit,
            "generations": self.generations,
            "tolerance": self.tolerance,
            "seed": int(seed.randint(2**31 - 1)) if isinstance(seed, np.random.RandomState) else seed,
        }

    def _reading(self) -> dict[str, Any]:
        """The options for reading a file, of an estimator that takes files and so has them as arguments."""
        return {name: getattr(self, name) for name in Reading.model_fields}

    def _search(self, job: Job) -> Findings:
        """Run `job` and keep its result. Ctrl-C ends the search early, with the best model so far."""
        result = run(job, url=self.url, workers=self.workers)
        result.raise_if_failed()
        self.result_ = result
        return result.found()
