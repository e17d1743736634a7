"""The work budget of a search: how many origins a validation gets, and which genomes can be afforded."""

from skerry_agents.problems.forecast.islands.gene_space import GeneSpace
from skerry_agents.problems.forecast.tuning.cost_model import SECOND, backtest_work, work
from skerry_agents.problems.forecast.tuning.tuning_set import TuningSet
from skerry_agents.problems.forecast.tuning.validation import Validation
from skerry_shared.jit.simd import LANES
from skerry_shared.models.forecast.genome.genes import UNTUNED_RULES, Genome
from skerry_shared.models.forecast.job import ForecastJob
from skerry_shared.protocol.jobs import DEFAULT_SECONDS
from skerry_shared.record import Floats

LEAST_SECONDS, MOST_SECONDS = 1.0, 30.0  # budgets grow with the job's seconds, between these
CLEAN_SPAN, NOISY_SPAN = 48, 80  # leads that are scored, unless a season is longer
CLEAN_LEADS, NOISY_LEADS = 500, 850  # origins times span in one evaluation, for each second
FEWEST_ORIGINS, MOST_ORIGINS = 16, 256
EVALUATION_SHARE = 1 / 40  # of the budget, that one evaluation may take
FINAL_SHARE = 1 / 8  # that it may take over the whole horizon, from the fewest origins
LARGEST_SHARE = 0.5  # past it a genome is not run, even if the user's genes allow no quicker one
MOST_OUTCOMES = 4_000_000  # numbers that a polynomial is fitted to


def planned_seconds(job: ForecastJob) -> float:
    return min(max(job.time_limit or DEFAULT_SECONDS, LEAST_SECONDS), MOST_SECONDS)


class Budget:
    def __init__(self, job: ForecastJob, data: TuningSet, space: GeneSpace, seconds: float) -> None:
        self._data, self._space, self._backtest, self.seconds = data, space, job.backtest, seconds
        span = min(CLEAN_SPAN if data.is_clean else max(NOISY_SPAN, data.season), data.span)
        self.leads = seconds * (CLEAN_LEADS if data.is_clean else NOISY_LEADS)
        self.validation = self.validation_over(span, self.leads, EVALUATION_SHARE)
        # A shorter search must still afford the genomes that it goes on from.
        earlier = [self._dearness(genome) for member in job.start for genome in member.committee]
        self._dearest = max([seconds * SECOND, *earlier])
        self._most_work = LARGEST_SHARE * SECOND * max(job.time_limit or MOST_SECONDS, LEAST_SECONDS)

    def validation_over(self, span: int, leads: float, share: float) -> Validation:
        """With about so many `leads` in all, or fewer if the genes that the user fixed are slow."""
        data = self._data
        count = min(max(LANES * round(leads / span / LANES), FEWEST_ORIGINS), MOST_ORIGINS)
        plain = self._space.decoded(self._space.encoded(Genome(rule="mean", step=span)))
        while (
            count > FEWEST_ORIGINS
            and work(plain, len(data.history), count, span) > share * self.seconds * SECOND
        ):
            count -= LANES
        return Validation(data.history, data.first, span, count, data.noise, squared=data.is_intermittent)

    def affordable(self, row: Floats) -> Floats:
        """The row changed, as far as the user allows, to fit the history and the budget."""
        data, space, row = self._data, self._space, row.copy()
        genome = space.decoded(row)
        longest = max(min(data.horizon, data.first // 3), 1)
        if genome.rule == "regression" or genome.degree:
            longest = min(longest, MOST_OUTCOMES // (len(data.history) * (1 + len(genome.channels))) + 1)
        for name, most in (("window", data.first // 2), ("step", longest)):
            space.move(row, name, min(row[space.places[name]], most))
        if "shift" not in data.fixed:
            space.move(row, "shift", 1)
        while self._dearness(genome := space.decoded(row)) > self._dearest:
            longer = max(min(2 * genome.step, longest), genome.step)
            sparser = min(2 * genome.shift, max(data.first // (8 * genome.analogs), genome.shift))
            changes = (("step", longer), ("shift", sparser))
            if not any(name in genome.active and space.move(row, name, value) for name, value in changes):
                break
        return row

    def is_runnable(self, genome: Genome) -> bool:
        if genome.rows_needed > self._data.first or (genome.rule == "seasonal-naive" and not genome.periods):
            return False
        return genome.rule in UNTUNED_RULES or self._final_work(genome) <= self._most_work

    def upkeep(self, genome: Genome, rows: int) -> float:
        """The work of its forecast, of the search for its analogs, and of its backtest."""
        horizon = self._data.horizon
        return 2 * work(genome, rows, 1, horizon) + backtest_work(genome, rows, self._backtest, horizon)

    def _dearness(self, genome: Genome) -> float:
        """The least budget, as work, in which a search can afford this genome."""
        return max(self.validation.work(genome) / EVALUATION_SHARE, self._final_work(genome) / FINAL_SHARE)

    def _final_work(self, genome: Genome) -> float:
        rows, horizon = len(self._data.history), self._data.horizon
        return work(genome, rows, FEWEST_ORIGINS, horizon) + backtest_work(
            genome, rows, self._backtest, horizon
        )
