"""The windows in which rules are sought: how many points, under what noise, less which strays."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.lsystem.parikh.common_extensions import (
    LONG_SPAN,
    MAX_WINDOW,
    SHORT_SPAN,
    Extensions,
    longest_common_extensions,
)
from skerry_agents.problems.lsystem.parikh.suspects import suspect_masks
from skerry_agents.problems.lsystem.parikh.unsigned_rules import SCREEN
from skerry_agents.problems.lsystem.series import Series
from skerry_agents.problems.lsystem.signs.solver import Target
from skerry_shared.record import Floats

STRICTNESS = 0.75  # the estimate of noise errs high, and a lower one refutes far more orders
SLOW_WINDOW = 1024  # where extensions take the long span
MASKED, STRICTLY_MASKED = 0.6, 0.2  # the shares of generations that leave out suspected strays


class Choice(NamedTuple):
    share: float  # of the longest window: a short one may end before a stray value or a change of regime
    slack: float  # times the estimated noise; above 1, even a series that looks exact is taken for rounded
    mask: int = 0


BY_EPOCH = (Choice(1, 1), Choice(1, 2), Choice(0.25, 1), Choice(1, 1), Choice(1, 1), Choice(1, 5))


class Window(NamedTuple):
    choice: Choice
    target: Target
    extensions: Extensions
    limits: Floats  # of the variance that rules may leave, on the first few points and on all


class Windows:
    """Builds each window when it is first wanted. Nothing writes to one."""

    def __init__(self, series: Series) -> None:
        self._series = series
        self._built: dict[Choice, Window] = {}

    @cached_property
    def _masks(self) -> list[NDArray[np.bool_]]:
        return suspect_masks(self._series)

    def choose(self, epoch: int, strict: bool, rng: np.random.Generator) -> Window:
        choice = BY_EPOCH[epoch % len(BY_EPOCH)]
        if self._series.moves_are_discrete:
            choice = choice._replace(slack=1)
        elif strict and not self._series.noise_free:
            choice = choice._replace(slack=STRICTNESS * choice.slack)
        if len(self._masks) > 1 and rng.random() < (STRICTLY_MASKED if strict else MASKED):
            choice = choice._replace(mask=int(rng.integers(1, len(self._masks))))
        return self[choice]

    def __getitem__(self, choice: Choice) -> Window:
        if choice not in self._built:
            self._built[choice] = self._build(choice)
        return self._built[choice]

    def _build(self, choice: Choice) -> Window:
        series = self._series
        noise_free = series.noise_free and choice.slack == 1
        plain = noise_free and series.known[:MAX_WINDOW].mean() > 0.95
        points = math.ceil(choice.share * min(MAX_WINDOW if plain else SLOW_WINDOW, series.training))
        noise = series.rounding_variance[:points]
        if not noise_free:
            rounding = np.square(series.rounding[:points]) / 6
            noise = np.maximum(np.maximum(noise, rounding), choice.slack * series.noise[:points])
        target = Target.means(series.without(np.flatnonzero(self._masks[choice.mask])), points, noise_free)
        span = SHORT_SPAN if plain else LONG_SPAN
        extensions = longest_common_extensions(target.values, noise, span, series.period)
        limits = [part.mean() * (1.5 + 8 / math.sqrt(len(part))) for part in (noise[:SCREEN], noise)]
        return Window(choice, target, extensions, np.maximum(limits, 1.1 * target.floor))
