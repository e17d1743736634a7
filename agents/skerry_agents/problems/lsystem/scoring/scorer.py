"""The common view: scores a model by description length, and mends one that holds only at the start."""

import math
import zlib
from functools import cached_property

import numpy as np

from skerry_agents.problems.lsystem.genome import NUMBERS, PRICE, STRAY_SYMBOLS, encode
from skerry_agents.problems.lsystem.scoring.axioms import with_other_axioms
from skerry_agents.problems.lsystem.scoring.fit import Fit
from skerry_agents.problems.lsystem.scoring.fitness import MOST_GENERATED, Numbers, equation4_cost
from skerry_agents.problems.lsystem.series import Series
from skerry_agents.problems.lsystem.signs.solver import SignSolver, Target
from skerry_shared.data.norms import root_mean_square
from skerry_shared.evolution.population import DESCRIPTOR_LENGTH, Population
from skerry_shared.models.lsystem.job import Fitness
from skerry_shared.models.lsystem.model import LSystem
from skerry_shared.record import Floats

DEAD_END = 6  # symbols that a model is charged if it cannot continue the series by as much again,
AHEAD = 1000  # or by this many points if that is less
SILENT_START, OVERGROWN = 2.5, 0.5
WINDING = 2.5  # for turns of more than a full circle, which save a few signs and mean nothing
RULE_PRICE = 1  # for its head
DEPTH_PRICE = 0.01  # of two equal models the shallower wins
WORSE = 1.05  # the growth of the misfit at which a model needs mending
COMPARED = 1024  # points on which equation 4 is taken


class Scorer:
    def __init__(self, series: Series, fitness: Fitness) -> None:
        self.series = series
        self.fitness = fitness
        self.solver = SignSolver()

    @cached_property
    def draws(self) -> Floats:
        """The noise of the series that equation 4 generates. All share it, so that costs compare."""
        shape = min(self.series.realisations, MOST_GENERATED), min(self.series.points, COMPARED)
        return np.random.default_rng(0).standard_normal(shape)

    def scored(self, model: LSystem, window: int, own_numbers: bool = False) -> Population:
        """The chromosome of a model that was made from the first `window` points, if it has enough."""
        series = self.series
        fit = self._extended(Fit.of(series, model, window, window), series.training)
        misses = fit.residuals
        fit = self._extended(fit, series.points)
        held_out_error = root_mean_square(misses[series.training :][fit.series.known[series.training :]])
        if len(fit.strays) and fit.exact:  # they may lie where the search had masked the series
            fit = self._best(fit, self.solver.resigned(fit.rules, Target.means(series, series.points, True)))
        if fit.cost < math.inf and fit.plausible and not (fit.exact or series.moves_are_discrete):
            spreads = Target.noisy(fit.deviations, series.resolution)
            fit = self._best(fit, self.solver.resigned(fit.rules, spreads, "*/"))
        untouched = (fit.rules.axiom, fit.rules.rules) == (model.axiom, model.rules)
        model = fit.rules if own_numbers and untouched else fit.model
        genomes = encode(_upright(model))
        if fit.cost == math.inf or not len(genomes):
            return Population.empty()
        extras = DEAD_END * (not self._goes_on(fit)) + preference_price(model, series.points)
        if series.period and np.abs(model.step * np.diff(fit.path.ups)).max() > series.period:
            extras += WINDING
        metrics = {
            "misfit": fit.misfit,
            "exact": fit.exact,
            "held_out_error": held_out_error,  # before the model was mended with the help of those points
            "symbols": model.size + extras + STRAY_SYMBOLS * min(len(fit.strays), 2),  # for a rival to beat
        }
        return Population.of(
            genomes,
            metrics,
            cost=self._cost(fit, model) + PRICE * extras / series.counts.sum(),
            key=zlib.crc32(genomes["words"].tobytes(), model.depth),
            size=model.size,
            niche=len(model.rules),
            descriptor=describe(series, fit.numbers.means(fit.path)),
        )

    def _extended(self, fit: Fit, seen: int) -> Fit:
        """The fit on more points. If it breaks down there, other signs or another axiom may hold."""
        longer = fit.on(seen)
        intact = longer.cost < math.inf and (longer.exact or longer.misfit <= WORSE * fit.misfit)
        if intact or seen == fit.seen or not fit.plausible:
            return longer
        means = Target.means(self.series.without(fit.strays), seen, self.series.noise_free)
        longer = self._best(longer, self.solver.resigned(fit.rules, means))
        return longer if longer.exact else self._best(longer, list(with_other_axioms(fit, seen)))

    def _best(self, fit: Fit, rivals: list[LSystem]) -> Fit:
        fits = [Fit.of(self.series, rival, fit.seen, fit.seen) for rival in rivals if rival != fit.rules]
        return min([fit, *fits], key=lambda fit: fit.cost)

    def _goes_on(self, fit: Fit) -> bool:
        wanted = fit.seen + min(fit.seen, AHEAD)
        return fit.plausible and fit.rules.deepened(fit.seen, wanted)[1].points == wanted

    def _cost(self, fit: Fit, model: LSystem) -> float:
        if self.fitness == "likelihood":
            return fit.cost
        numbers = Numbers(*(np.array([getattr(model, name)]) for name in NUMBERS))
        distance = equation4_cost(self.series, fit.path.first(COMPARED), numbers, self.draws)
        return float(distance + PRICE * model.size / self.series.counts.sum())


def preference_price(model: LSystem, points: int) -> float:
    """In symbols: what decides between models of about one size.

    Different letters can begin alike and go on differently, so the paper's start is preferred: an emitting
    letter, rewritten until it has enough points.
    """
    overgrown = model.least_depth(points + 1) in range(model.depth)
    start = SILENT_START * model.axiom.isupper() + OVERGROWN * overgrown
    return start + DEPTH_PRICE * model.depth + RULE_PRICE * len(model.rules)


def describe(series: Series, means: Floats) -> Floats:
    """A few of the first means, in standard deviations of the series."""
    places = np.linspace(0, min(means.shape[-1], 64) - 1, DESCRIPTOR_LENGTH).astype(int)
    return ((means[..., places] - means[..., :1]) / (series.deviation + series.resolution)).clip(-1e3, 1e3)


def _upright(model: LSystem) -> LSystem:
    """The same series with steps that are not negative, so that `+` goes up and `*` widens."""
    mirrored = "+-" * (model.step < 0) + "*/" * (model.spread_step < 0)
    swap = {ord(sign): mirrored[place ^ 1] for place, sign in enumerate(mirrored)}
    return model.model_copy(
        update={
            "axiom": model.axiom.translate(swap),
            "rules": {head: right.translate(swap) for head, right in model.rules.items()},
            "step": abs(model.step),
            "spread_step": abs(model.spread_step),
        }
    )
