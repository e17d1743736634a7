"""The search for a panel's genes, on forecasts from earlier origins."""

import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.contract import IslandContext, Searcher, SearchOutcome, SearchProblem
from skerry_agents.problems.panel.examples import example_options
from skerry_agents.problems.panel.searcher import (
    HIGHEST,
    LOWEST,
    PanelConfig,
    PanelSearcher,
    decoded,
    encoded,
)
from skerry_agents.problems.panel.validation import Validation
from skerry_shared.data.table import Table
from skerry_shared.evolution.population import DESCRIPTOR_LENGTH, Population
from skerry_shared.evolution.roles import Role
from skerry_shared.models.panel.ensemble.members import Networks
from skerry_shared.models.panel.ensemble.precedents import Genes
from skerry_shared.models.panel.findings import TuningFindings
from skerry_shared.models.panel.forecasting import training_steps
from skerry_shared.models.panel.job import TuningJob
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.results import Highlight
from skerry_shared.record import Floats

# The price of moving a gene by a factor of e: a part for chance, and a part because the times change.
CHANCE_PRICE, LEAST_PRICE = 1.0, 0.008
QUIET_GENERATIONS = 16


class TuningProblem(SearchProblem[TuningJob, PanelConfig]):
    def __init__(self, job: TuningJob, table: Table) -> None:
        super().__init__(job, table)
        self._sample = job.histories(table).sample()
        self._steps = training_steps(job.seconds)
        self._validation = Validation(self._sample, self._steps // 2)

    @classmethod
    def warm_up_jobs(cls) -> Iterator[Job]:
        yield TuningJob(**example_options())

    def roles(self) -> Sequence[Role[PanelConfig]]:
        usual = PanelConfig(
            capacity=6,
            founders=2,
            brood=2,
            stride=1,
            patience=12,
            progress=5e-4,
            carried_over=2,
            restart_immigrants=2,
            immigrants=1,
        )
        return [Role(usual, reach=[0.3, 1.0])]

    def initial_solutions(self) -> Population:
        return self._scored(np.array([encoded(genes) for genes in dict.fromkeys([self.job.start, Genes()])]))

    def searcher(self, view: IslandContext[PanelConfig]) -> Searcher:
        return PanelSearcher(self._scored, encoded(self.job.start), view.config.reach)

    def _scored(self, rows: Floats) -> Population:
        folds = self._validation.folds
        errors = np.array([self._validation.error(decoded(row)) if folds else 1.0 for row in rows])
        moves = rows - encoded(Genes())
        price = LEAST_PRICE + CHANCE_PRICE / (1 + (folds[0].independent if folds else 0))
        keys = np.array([zlib.crc32(row.tobytes()) for row in rows])
        return Population.of(
            rows,
            {"error": errors},
            cost=np.log(errors + 1e-12) + price * np.square(moves).sum(axis=1),
            key=keys,
            niche=keys % 1009,
            descriptor=moves[:, :DESCRIPTOR_LENGTH],
        )

    def well_formed(self, genomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        rows = genomes.view(float)
        return np.asarray(((rows >= LOWEST) & (rows <= HIGHEST)).all(axis=1))

    def solved(self, champions: Population, quiet: int) -> bool:
        return quiet >= QUIET_GENERATIONS or not self._validation.folds

    def highlight(self, champions: Population) -> Highlight:
        genes = decoded(champions.genes(float)[0])
        return Highlight(text=f"{genes.precedents} precedents", error=champions.metric("error")[0])

    @cached_property
    def _networks(self) -> Networks:
        return Networks.trained(self._sample.batch(explain=False), self._steps)

    def conclude(self, outcome: SearchOutcome) -> TuningFindings:
        if not self._validation.folds:
            return TuningFindings()
        model, accuracy = self._validation.model(decoded(outcome.champions.genes(float)[0]))
        networks = Networks() if outcome.stop[0] else self._networks
        return TuningFindings(model=model, accuracy=accuracy, networks=networks)
