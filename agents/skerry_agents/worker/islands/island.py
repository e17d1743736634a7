"""The island loop, for every kind of model: selection, survival, age, regeneration and immigration."""

import math
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from skerry_agents.problems.contract import Flag, IslandContext, Searcher
from skerry_agents.worker.islands.selection import select
from skerry_agents.worker.job_cache import LoadedJob
from skerry_shared.evolution.island_settings import Setting
from skerry_shared.evolution.population import DESCRIPTOR_LENGTH, NOBODY, Population
from skerry_shared.evolution.searcher_state import SearcherState
from skerry_shared.evolution.share import Share
from skerry_shared.evolution.survival import fittest, on_front
from skerry_shared.protocol.messages.migration import GenePool
from skerry_shared.protocol.messages.turns import IslandState
from skerry_shared.protocol.results import IslandHistory

BREAKTHROUGH = 3.0  # a fall in cost that is sent out at once, since it may have solved the job
PATIENCE_PER_EPOCH = 1 / 8  # what short epochs have not found may need longer ones
ALIKE = 0.9  # of the epoch's opening diversity
LONGEST_REPRIEVE = 1.5  # times its patience, for a stale island that is still diverse
COOLING = 4.0  # the fall in cost over which mutation narrows by a factor of e
OUTDATING = 0.3  # the mean fall in the job's best cost that ends an epoch built on an older elite
COLDEST = 0.1
MAX_SOURCES = 32
SURVIVAL_CREDIT = 0.1  # to the home of an immigrant that survives; a child that makes progress earns 1


def new_archipelago(loaded: LoadedJob, number: int) -> list[IslandState]:
    """One island of each role. The first archipelago takes the usual settings, and later ones vary them."""
    roles, variety = loaded.roles, loaded.job.cooperation.variety
    rng = np.random.default_rng([loaded.job.seed or 0, number])
    islands = []
    for place in range(len(roles)):
        role = place if variety else 0
        settings = roles[role].settings
        if number and variety:
            settings = roles[role].varied(settings, rng)
        history = IslandHistory(number=number * len(roles) + place, role=role, settings=settings)
        islands.append(IslandState(history=history, recruiting=number > 0))
    return islands


class Island:
    def __init__(self, state: IslandState, loaded: LoadedJob, stop: Flag, share: Share) -> None:
        self.state = state
        self.history = state.history
        self._role = loaded.roles[state.history.role]
        self.config = self._role.config(state.history.settings)
        self.population = loaded.validated(state.population)
        self.credit: defaultdict[int, float] = defaultdict(float)  # owed to other islands
        self._loaded = loaded
        self._cooperation = loaded.job.cooperation
        self._stop = stop
        self._share = share
        self._elite = loaded.validated(state.elite)
        self._searcher_state = SearcherState(state.searcher)
        self._built: Searcher | None = None

    @property
    def searcher(self) -> Searcher:
        if self._built is None:
            epoch = self.history.regenerations
            rng = self.stream("view", epoch)
            view = IslandContext(
                self.config, epoch, rng, self._stop, self._elite, self._searcher_state, self._share
            )
            self._built = self._loaded.search.searcher(view)
        return self._built

    def stream(self, purpose: str, count: int) -> np.random.Generator:
        """Random numbers that follow from the job's seed, so that a checkpoint need not hold any."""
        return np.random.default_rng(
            [self._loaded.job.seed or 0, self.history.number, count, *purpose.encode()]
        )

    def step(self, interrupted: Callable[[], bool]) -> Population:
        """Run some generations, and return the emigrants, scored on the common view."""
        rng = self.stream("step", self.state.steps)
        if self._spent():
            self._regenerate(rng)
        elif not len(self.population):
            self._found(
                self._loaded.initial_solutions if self.config.restart_immigrants else Population.empty(), rng
            )
        self.state.steps += 1
        before = self._best_cost()
        for _ in range(min(self.config.stride, self.generations_left)):
            self._generation(rng)
            if not len(self.population) or before - self._best_cost() >= BREAKTHROUGH or interrupted():
                break
        emigrants = self._emigrants()
        self._tally()
        return emigrants

    def receive(self, immigrants: Population) -> None:
        self.state.recruiting = False
        sources = self.history.sources
        for origin in immigrants.traits["origin"].tolist():
            if origin != NOBODY and (origin in sources or len(sources) < MAX_SOURCES):
                sources[origin] = sources.get(origin, 0) + 1
        if len(immigrants) and self.config.elite_candidates:
            chosen = self.stream("patron", self.state.steps).integers(len(immigrants), size=1)
            self.state.next_elite = immigrants[chosen].pack()
            self.history.immigrants += len(immigrants)
        elif len(immigrants):
            settled = self._adopt(immigrants)
            self.history.immigrants += len(immigrants)
            self.history.settled += len(settled)
            for origin in settled.traits["origin"].tolist():
                self._thank(origin, SURVIVAL_CREDIT)
            self._tally()

    def hear(self, news: Population, gain: float) -> None:
        """Of the job's new best. The greater its `gain`, the likelier an epoch on an older elite ends."""
        tolerated = self.stream("news", self.state.steps).exponential(OUTDATING)
        if self.config.elite_candidates and gain > tolerated:
            self.state.next_elite = news[:1].pack()
            self.state.stale = math.ceil(LONGEST_REPRIEVE * self._patience())

    @property
    def generations_left(self) -> int:
        budget = self._loaded.job.generations
        return self.config.stride if budget is None else budget - self.history.generations

    @property
    def wanted(self) -> int:
        config = self.config
        return config.elite_candidates or (
            config.restart_immigrants if self.state.recruiting else config.immigrants
        )

    def gene_pool(self) -> GenePool:
        centre, diversity = self._spread()
        return GenePool(
            epoch=self.history.regenerations,
            recruiting=self.state.recruiting or self.config.elite_candidates > 0,
            staleness=self.state.stale / self._patience(),
            diversity=diversity / self.state.opening_diversity if self.state.opening_diversity else 1.0,
            centre=centre,
        )

    def checkpoint(self, most_bytes: int) -> IslandState:
        """Its state, less its worst members if they would not fit in a message."""
        self.state.searcher = self._searcher_state.pack()
        kept = self.population
        while len(packed := kept.pack()) > most_bytes or kept.genomes.nbytes > 16 * most_bytes:
            kept = kept[: len(kept) // 2]
        self.state.population = packed
        return self.state

    def _generation(self, rng: np.random.Generator) -> None:
        self.history.generations += 1
        self.state.stale += 1
        if not len(self.population):
            return
        parent_rows, mate_rows = select(self.population, self.config, rng)
        parents = self.population[parent_rows]
        children = self.searcher.breed(parents, self.population[mate_rows], self._heat(), rng)
        children.traits["origin"] = NOBODY
        self._admit(children, Population.empty() if self.config.generational else self._young())
        if self._best_cost() < self.state.mark - self.config.progress:
            best = self.population.traits[0]
            if (
                best["origin"] == NOBODY
                and best["born"] == self.history.generations
                and 0 <= best["parent"] < len(parents)
            ):
                self._thank(int(parents.traits["origin"][best["parent"]]), 1.0)
            self.state.mark, self.state.stale = self._best_cost(), 0
        if self.state.opening_cost == math.inf:
            self.state.opening_cost, self.state.opening_diversity = self._best_cost(), self._spread()[1]

    def _admit(self, arrivals: Population, residents: Population) -> None:
        arrivals.traits["born"] = self.history.generations
        self.population = fittest(residents + arrivals, self.config.capacity)

    def _adopt(self, immigrants: Population) -> Population:
        """Let in chromosomes of the common view, and return those that survive."""
        origins = immigrants.traits["origin"].copy()
        adopted = self.searcher.adopt(immigrants[np.arange(len(immigrants))])
        adopted.traits["origin"] = origins[adopted.traits["parent"]]
        self._admit(adopted, self.population)
        survivors = set(self.population.traits[["key", "cost"]].tolist())
        return adopted[
            np.array([pair in survivors for pair in adopted.traits[["key", "cost"]].tolist()], bool)
        ]

    def _young(self) -> Population:
        """The population less those that have outlived their lifespan. The front does not age."""
        traits = self.population.traits
        young = traits["born"] >= self.history.generations - self.config.lifespan
        if not self._cooperation.ageing or young.all():
            return self.population
        return self.population[young | on_front(traits)]

    def _emigrants(self) -> Population:
        traits = self.population.traits
        rows = np.flatnonzero(on_front(traits) & (traits["origin"] == NOBODY))[: self.config.emigrants]
        traits["origin"][rows] = self.history.number
        emigrants = self._export(self.population[rows])
        self.history.emigrants += len(emigrants)
        if len(emigrants) and len(self._elite) and emigrants.cost[0] < self._elite.cost[0]:
            self._thank(int(self._elite.traits["origin"][0]), 1.0)
        return emigrants

    def _export(self, natives: Population) -> Population:
        natives = natives.answers()
        exported = self.searcher.export(natives) if len(natives) else natives
        exported.traits["origin"] = self.history.number
        return fittest(exported, len(exported))

    def _spent(self) -> bool:
        if not len(self.population):
            return self.state.steps > 0
        staleness = self.state.stale / self._patience()
        if not self._cooperation.regeneration or staleness < 1:
            return False
        return staleness >= LONGEST_REPRIEVE or self._spread()[1] <= ALIKE * self.state.opening_diversity

    def _regenerate(self, rng: np.random.Generator) -> None:
        """Begin an epoch with a new view of the data, newcomers, its own best and a call for immigrants."""
        best = self._export(self.population[np.arange(min(self.config.carried_over, len(self.population)))])
        self._tally()
        state, history = self.state, self.history
        history.regenerations += 1
        state.fruitless += 1
        if state.next_settings is not None:
            self._reconfigure(self._role.varied(state.next_settings, self.stream("settings", state.steps)))
            state.next_settings = None
        state.stale, state.mark, state.opening_cost, state.recruiting = 0, math.inf, math.inf, True
        state.elite = state.next_elite
        self._elite, self._built = self._loaded.validated(state.elite), None
        self._found(best, rng)

    def _reconfigure(self, settings: dict[str, Setting]) -> None:
        if settings != self.history.settings:
            self.config = self._role.config(settings)
            self.history.settings = settings
            self.history.reconfigurations += 1
            self.state.fruitless = self.state.payoff = 0

    def _found(self, settlers: Population, rng: np.random.Generator) -> None:
        self._admit(self.searcher.initialise(self.config.founders, rng), Population.empty())
        if len(settlers):
            self._adopt(settlers)

    def _tally(self) -> None:
        if self._built:
            self.history.evaluations += int(self._built.evaluations)
            self._built.evaluations = 0

    def _thank(self, origin: int, amount: float) -> None:
        if origin >= 0 and origin != self.history.number:
            self.credit[origin] += amount

    def _best_cost(self) -> float:
        has_answer = len(self.population) and not self.population.traits["partial"][0]
        return float(self.population.cost[0]) if has_answer else math.inf

    def _patience(self) -> float:
        return self.config.patience * (1 + PATIENCE_PER_EPOCH * self.history.regenerations)

    def _heat(self) -> float:
        gain = self.state.opening_cost - self._best_cost()
        if not self._cooperation.narrowing or not 0 < gain < math.inf:
            return 1.0
        return max(math.exp(-gain / COOLING), COLDEST)

    def _spread(self) -> tuple[list[float], float]:
        """The centre of the members' descriptors, and their root mean square distance from it."""
        if not len(self.population):
            return [0.0] * DESCRIPTOR_LENGTH, 0.0
        points = self.population.descriptors()
        centre = points.mean(axis=0)
        return centre.tolist(), math.sqrt(np.square(points - centre).sum() / len(points))
