"""The training data of a search: the rows that genomes are tuned on, and what is known of them beforehand."""

import numpy as np

from skerry_agents.problems.forecast.tuning.series_features import (
    candidate_periods,
    irreducible_error,
    nested_seasons,
    with_leads_and_mirror,
)
from skerry_shared.data.table import Table
from skerry_shared.models.forecast.findings import FEWEST_SEARCHED
from skerry_shared.models.forecast.genome.genes import MAX_MEMORY
from skerry_shared.models.forecast.genome.restrictions import restrictions
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.models.forecast.preprocessing.channel_screening import likeliest, related
from skerry_shared.models.forecast.preprocessing.cleaning import cleaned
from skerry_shared.record import Floats
from skerry_shared.series.floor import natural_floor
from skerry_shared.series.local.methods import is_intermittent
from skerry_shared.series.options import LONGEST_PERIOD

ROWS_PER_SECOND, LEAST_ROWS, AMPLE_ROWS = 1_200, 4_000, 40_000  # that are tuned on
YEAR = 366  # rows by which a season of the stamps may be longer than the history, and still bear on it
STRONG = 0.1  # the share of the variance that makes a period a season


class TuningSet:
    """It holds no value of the target or of a channel from row `end` on."""

    def __init__(self, job: ForecastJob, table: Table, end: int, horizon: int, seconds: float) -> None:
        self.column, *others = (name for name in table.columns if name not in job.known)
        suggested = job.timeline.seasons() if job.timeline else []
        self.calendar = sorted(
            job.periods
            if job.season
            else (one for one in suggested if one <= min(end + YEAR, LONGEST_PERIOD))
        )
        if job.known and not (self.calendar or job.season):  # their regression needs the seasons first
            found = candidate_periods(table.columns[self.column][:end][-AMPLE_ROWS:], end / 2.6)
            self.calendar = nested_seasons([period.length for period in found])
        self.cleaned = cleaned(
            table,
            table.columns[self.column][:end],
            job.known,
            self.calendar,
            horizon,
            job.keep_spikes,
            job.seconds,
        )
        target, effect = self.cleaned.target, self.cleaned.effect
        self.floor = (
            _floor(target, f"{self.column} {table.units.get(self.column, '')}")
            if job.floor == "auto"
            else job.floor
        )
        if job.channels == "auto":
            others = likeliest(target, {name: table.columns[name][:end] for name in others})

        known = np.flatnonzero(np.isfinite(target))
        self.first_known, self.blank_end = int(known[0]), end - 1 - int(known[-1])
        self.horizon = horizon + self.blank_end
        self.is_searched = len(known) >= FEWEST_SEARCHED
        self.fixed = restrictions(job.genes)
        self.longest_memory: int = self.fixed["memory"].values[0] if "memory" in self.fixed else MAX_MEMORY
        ample = job.ample_rows(horizon) + 2 * self.blank_end
        wanted = max(int(ROWS_PER_SECOND * seconds), LEAST_ROWS, ample, min(4 * ample, AMPLE_ROWS))
        self.rows = slice(int(known[-min(wanted, self.longest_memory, len(known))]), int(known[-1]) + 1)
        columns = {self.column: effect.removed(target) if effect else target}
        columns |= {name: table.columns[name] for name in others}
        self.history, self.is_symmetric = with_leads_and_mirror(
            {name: values[self.rows] for name, values in columns.items()}
        )
        self.related = related(self.history.target, dict(zip(others, self.history.columns[1:], strict=True)))

        # The first origin leaves half of the rows, and two values at the least, to learn from.
        self.first = max(len(self.history) // 2, int(np.flatnonzero(self.history.known[:, 0])[1]) + 1)
        self.span = min(self.horizon, len(self.history) - self.first)  # the leads that can be validated
        self._find_seasons(bool(job.season))
        self.is_intermittent = bool(
            is_intermittent(target[None, self.rows], [round(one) for one in self.seasons])[0]
        )
        self.noise, self.is_clean = (
            irreducible_error(self.history, self.related) if self.is_searched else (0.0, False)
        )
        self.is_clean &= not self.is_intermittent

    def _find_seasons(self, is_given: bool) -> None:
        """The `periods` for the search to try, the `seasons` of a calendar or like one, and the main one."""
        periods = candidate_periods(self.history.target, self.first / 1.3, self.calendar, only_these=is_given)
        self.periods = [period.length for period in periods]
        self.seasons = [season for season in self.calendar if 2 * season <= len(self.history)]
        if not self.calendar:
            self.seasons = nested_seasons(self.periods)
        self.season = round(max((period.length for period in periods if period.share > STRONG), default=0))


def _floor(target: Floats, name: str) -> float | None:
    return 0.0 if natural_floor(target[None], name)[0] == 0 else None
