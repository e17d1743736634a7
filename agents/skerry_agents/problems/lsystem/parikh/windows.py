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

SLOW_WINDOW = 1024  # where extensions take the long span

# How likely a window is to be the one that serves, against the usual one.
SLACKS = {1.0: 1.0, 2.0: 0.15, 5.0: 0.07}
GUESSED_SLACKS = {
    0.75: 1.0,
    1.0: 0.6,
    1.75: 0.2,
    4.5: 0.07,
}  # noise that is guessed from one series errs high
SHORT, SHORT_SHARE = 0.15, 0.25
MASKED = 0.3  # for each guess at the strays


class Choice(NamedTuple):
    share: float  # of the longest window: a short one may end before a stray value or a change of regime
    slack: float  # times the estimated noise; above 1, even a series that looks exact is taken for rounded
    mask: int = 0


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

    @cached_property
    def choices(self) -> dict[Choice, float]:
        """Each with how likely it is to serve."""
        series = self._series
        slacks = SLACKS if series.noise_free or series.replicated else GUESSED_SLACKS
        if series.moves_are_discrete:
            slacks = {1.0: 1.0}
        whole = {Choice(1, slack): chance for slack, chance in slacks.items()} | {
            Choice(SHORT_SHARE, 1): SHORT
        }
        return {
            choice._replace(mask=mask): chance * (MASKED if mask else 1)
            for choice, chance in whole.items()
            for mask in range(len(self._masks))
        }

    def is_noise_free(self, choice: Choice) -> bool:
        return self._series.noise_free and choice.slack == 1

    def __getitem__(self, choice: Choice) -> Window:
        if choice not in self._built:
            self._built[choice] = self._build(choice)
        return self._built[choice]

    def _build(self, choice: Choice) -> Window:
        series, noise_free = self._series, self.is_noise_free(choice)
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
