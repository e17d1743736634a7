"""The common ground of a job's islands: the rows that they tune on, their trials and their gene space."""

import hashlib
import math
from typing import Literal, TypeAlias

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.forecast.islands.gene_space import Range, Space
from skerry_agents.problems.forecast.tuning.cost_model import SECOND, backtest_work, work
from skerry_agents.problems.forecast.tuning.series_features import candidate_periods, with_leads_and_mirror
from skerry_agents.problems.forecast.tuning.validation import Validation
from skerry_shared.data.table import Table
from skerry_shared.evolution.population import DESCRIPTOR_LENGTH, Population
from skerry_shared.jit.simd import LANES
from skerry_shared.models.forecast.forecaster import NEVER
from skerry_shared.models.forecast.genome.genes import ANALOG_RULES, BASELINES, MAX_MEMORY, RULES, Genome
from skerry_shared.models.forecast.genome.restrictions import restrictions
from skerry_shared.models.forecast.history import spread
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.models.forecast.preprocessing.channel_screening import related
from skerry_shared.protocol.jobs import DEFAULT_SECONDS
from skerry_shared.record import Floats

Family: TypeAlias = Literal["analogs", "smoothing", "regression"]

# Budgets grow with the job's seconds, between these.
LEAST_SECONDS, MOST_SECONDS = 1.0, 30.0
ROWS_PER_SECOND, LEAST_ROWS, AMPLE_ROWS = 1_200, 4_000, 40_000  # that are tuned on
CLEAN_LEADS, NOISY_LEADS = 500, 850  # origins times span in one evaluation, for each second
FEWEST_ORIGINS, MOST_ORIGINS = 16, 256
EVALUATION_SHARE = 1 / 40  # of the budget, that one evaluation may take
FINAL_SHARE = 1 / 8  # that it may take over the whole horizon, from the fewest origins
LARGEST_SHARE = 0.5  # past it a genome is not run, even if the user's genes allow no quicker one
MOST_OUTCOMES = 4_000_000  # numbers that a polynomial is fitted to

CLEAN_SPAN, NOISY_SPAN = 48, 80  # leads that are scored, unless a season is longer
CLEAN = 0.01  # a median error one row ahead, over the deviation, below which a series follows a law
PROBE_ORIGINS = 96
STRONG = 0.1  # the share of the variance that makes a period a season
CHANNEL_PRICE = 0.01


def family_of(genome: Genome) -> Family:
    if genome.rule in ANALOG_RULES:
        return "analogs"
    return "regression" if genome.rule == "regression" else "smoothing"


class Ground:
    """It holds no row from a backtest's first origin on."""

    def __init__(self, job: ForecastJob, table: Table) -> None:
        self.seconds = min(max(job.time_limit or DEFAULT_SECONDS, LEAST_SECONDS), MOST_SECONDS)
        self.backtest = job.backtest
        fixed = restrictions(job.genes)
        self.longest_memory: int = fixed["memory"].values[0] if "memory" in fixed else MAX_MEMORY
        target, *others = table.columns
        known = np.flatnonzero(np.isfinite(table.columns[target][: job.tuning_rows(table.rows)]))
        self.horizon = job.horizon + job.tuning_rows(table.rows) - 1 - int(known[-1])
        needed = job.rows_needed(self.horizon)
        wanted = max(int(ROWS_PER_SECOND * self.seconds), LEAST_ROWS, needed, min(4 * needed, AMPLE_ROWS))
        rows = slice(known[-min(wanted, self.longest_memory, len(known))], known[-1] + 1)
        self.history, self.is_symmetric = with_leads_and_mirror(
            {name: values[rows] for name, values in table.columns.items()}
        )
        self.related = related(self.history.target, dict(zip(others, self.history.columns[1:], strict=True)))
        self.first = len(self.history) // 2
        periods = candidate_periods(self.history.target, self.first / 1.3)
        self.periods = [period.length for period in periods]
        self.season = round(max((period.length for period in periods if period.share > STRONG), default=0))
        self.picks_channels = job.channels == "auto"
        self.space = Space(fixed, self.periods, others, self.picks_channels)
        self.noise, self.is_clean = self._probe()
        span = CLEAN_SPAN if self.is_clean else max(NOISY_SPAN, self.season)
        span = min(span, self.horizon)
        self.leads = self.seconds * (CLEAN_LEADS if self.is_clean else NOISY_LEADS)
        self.trials = self.trials_over(span, self.leads, EVALUATION_SHARE)
        # A shorter search must still afford the genomes that it goes on from.
        earlier = [self._dearness(genome) for member in job.start for genome in member.committee]
        self._dearest = max([self.seconds * SECOND, *earlier])
        self._most_work = LARGEST_SHARE * SECOND * max(job.time_limit or MOST_SECONDS, LEAST_SECONDS)

    def trials_over(self, span: int, leads: float, share: float) -> Validation:
        """With about so many `leads` in all, or fewer if the genes that the user fixed are slow."""
        count = min(max(LANES * round(leads / span / LANES), FEWEST_ORIGINS), MOST_ORIGINS)
        plain = self.space.decoded(self.space.encoded(Genome(rule="mean", step=span)))
        while (
            count > FEWEST_ORIGINS
            and work(plain, len(self.history), count, span) > share * self.seconds * SECOND
        ):
            count -= LANES
        return Validation(self.history, self.first, span, count, self.noise)

    def _probe(self) -> tuple[float, bool]:
        """The least error one row ahead among a few plain forecasters, and whether it is next to none."""
        recent = self.history.since(max(len(self.history) - LEAST_ROWS, 0))
        recent = recent if recent.known[:, 0].mean() > 0.9 else self.history
        trials = Validation(recent, len(recent) // 2, 1, PROBE_ORIGINS)
        longest = max(len(recent) // 8, 1)
        probes = [Genome(rule="naive")]
        for window, channels in ((2, self.related), (10, ())):
            window = min(window, longest)
            probes.append(Genome(window=window, channels=channels, ridge=1e-12, anchor="last", analogs=32))
        probes.append(Genome(rule="regression", window=min(24, longest), rank=24, ridge=1e-12))
        probes.append(Genome(window=min(24, longest), decay=2.0, length=0.35, ridge=1e-3))
        errors = np.abs([trials.paths((probe,)) - trials.outcomes for probe in probes]) / (
            spread(self.history.target) or 1.0
        )
        errors = np.nan_to_num(errors, nan=np.inf)
        best = int(errors.mean(axis=(1, 2)).argmin())
        return float(errors[best].mean()), bool(best and np.median(errors[best]) < CLEAN)

    def affordable(self, row: Floats) -> Floats:
        """The row changed, as far as the user allows, to fit the history and the budget."""
        row = row.copy()
        genome = self.space.decoded(row)
        longest = max(min(self.horizon, self.first // 3), 1)
        if genome.rule == "regression" or genome.degree:
            longest = min(longest, MOST_OUTCOMES // (len(self.history) * (1 + len(genome.channels))) + 1)
        for name, most in (("window", self.first // 2), ("step", longest)):
            self._move(row, name, min(row[self.space.places[name]], most))
        if "shift" not in self.space.fixed:
            self._move(row, "shift", 1)
        while self._dearness(genome := self.space.decoded(row)) > self._dearest:
            longer = max(min(2 * genome.step, longest), genome.step)
            sparser = min(2 * genome.shift, max(self.first // (8 * genome.analogs), genome.shift))
            changes = (("step", longer), ("shift", sparser))
            if not any(name in genome.active and self._move(row, name, value) for name, value in changes):
                break
        return row

    def _move(self, row: Floats, name: str, value: float) -> bool:
        """Set a gene that has a range, and say whether that changed it."""
        gene, place = self.space.genes[name], self.space.places[name]
        if not isinstance(gene, Range) or gene.code(value) == row[place]:
            return False
        row[place] = gene.code(value)
        return True

    def _dearness(self, genome: Genome) -> float:
        """The least budget, as work, in which a search can afford this genome."""
        return max(self.trials.work(genome) / EVALUATION_SHARE, self._final_work(genome) / FINAL_SHARE)

    def _final_work(self, genome: Genome) -> float:
        rows = len(self.history)
        tested = backtest_work(genome, rows, self.backtest, self.horizon)
        return work(genome, rows, FEWEST_ORIGINS, self.horizon) + tested

    def is_runnable(self, genome: Genome) -> bool:
        if genome.rows_needed > self.first or (genome.rule == "seasonal-naive" and not genome.periods):
            return False
        return genome.rule in BASELINES or self._final_work(genome) <= self._most_work

    def scored(self, rows: list[Floats], stop: Flag = NEVER) -> Population:
        """The rows as chromosomes. One that cannot run, or that `stop` cuts short, costs NaN."""
        population = Population.of(
            np.array(rows, float).reshape(len(rows), len(self.space.genes)), cost=np.nan
        )
        marks = np.linspace(0, self.trials.span - 1, DESCRIPTOR_LENGTH - 2).astype(int)
        for traits, row in zip(population.traits, rows, strict=True):
            genome = self.space.decoded(row)
            if stop[0] or not self.is_runnable(genome):
                continue
            paths = self.trials.paths((genome,), stop)
            costs = self.trials.costs(paths)
            traits["cost"] = costs.mean() + CHANNEL_PRICE * len(genome.channels)
            traits["key"] = int.from_bytes(hashlib.blake2b(repr(genome).encode(), digest_size=8).digest())
            traits["niche"] = _niche(genome)
            errors = np.array([self.trials.error(paths), self.trials.error(paths, 1)]) / self.trials.scale
            traits["descriptor"] = [*np.log(errors + 1e-30), *costs[marks]]
        return population


def relative_errors(champions: Population) -> tuple[float, float]:
    """The first's mean absolute error in its trials, and that one row ahead, over the standard deviation."""
    whole, first = np.exp(np.minimum(champions.traits["descriptor"][0, :2], 80.0)).tolist()
    return whole, first


def _niche(genome: Genome) -> int:
    """Rivals for one place are alike in what matters to a blend: the rule, and how far back it looks."""
    if family_of(genome) == "smoothing":
        shape = 4 * len(genome.periods) + 2 * genome.log + (genome.trend_life > 5)
    else:
        fineness = 2 if genome.rule == "kernel" else 1
        shape = 4 * int(fineness * math.log2(genome.window)) + 2 * bool(genome.periods) + (genome.degree > 1)
    return len(RULES) * shape + RULES.index(genome.rule)
