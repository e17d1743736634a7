"""The initial population: a few forecasters of each family, set by the series' features."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from skerry_agents.problems.forecast.tuning.tuning_set import TuningSet
from skerry_shared.models.forecast.genome.genes import Genome

LEADING = 2  # rows of lead from which a channel is tried aligned


def baselines(data: TuningSet) -> list[Genome]:
    seasonal = [Genome(rule="seasonal-naive", periods=(period,)) for period in data.periods]
    return [Genome(rule="average"), Genome(rule="naive"), Genome(rule="drift"), *seasonal]


def guesses(data: TuningSet) -> Iterator[Genome]:
    """The likeliest of each family come early, since a short budget may not reach the rest."""
    others = tuple(channel.name for channel in data.history.channels[1:])
    groups = [_for_laws(data, others)] if data.is_clean else []
    groups += [_smoothers(data), _regressions(data, others), _for_noise(data, others)]
    if data.is_clean:
        groups[1:] = [islice(group, 2) for group in groups[1:]]
    while groups:
        for group in list(groups):
            if (genome := next(group, None)) is None:
                groups.remove(group)
            else:
                yield genome


def _for_laws(data: TuningSet, others: tuple[str, ...]) -> Iterator[Genome]:
    sharp: dict[str, Any] = {"anchor": "last", "ridge": 1e-13, "rank": 14, "mirror": data.is_symmetric}
    if others:
        whole = sharp | {"channels": data.related or others, "window": 1, "length": 2.0, "analogs": 64}
        for genes in ({}, {"degree": 7}, {"degree": 4}, {"channels": others}, {"window": 3}):
            yield Genome(**whole | genes)
    yield Genome(**sharp, window=14, whiten=0.15)
    yield Genome(rule="regression", window=24, rank=24, ridge=1e-16)
    if not data.related:
        yield Genome(**sharp, window=7)
        yield Genome(**sharp, window=18, smoothing=0.4, analogs=80)
        yield Genome(**sharp | {"ridge": 1e-9}, window=28)
        yield Genome(**sharp | {"mirror": not data.is_symmetric}, window=14, whiten=0.15)
    yield Genome(**sharp, window=2)


def _for_noise(data: TuningSet, others: tuple[str, ...]) -> Iterator[Genome]:
    kernel: dict[str, Any] = {"decay": 2.0, "length": 0.5, "rank": 16, "analogs": 64, "step": 3, "caution": 0}
    kernel |= {
        "ridge": min(max(0.25 * data.noise**2, 1e-8), 0.1),
        "mirror": data.is_symmetric,
        "samplings": 2,
    }
    yield Genome(**kernel, window=45)
    yield Genome(**kernel | {"step": 2}, window=22)
    if others:
        yield Genome(**kernel, window=8, channels=data.related or others, align=True)
    yield Genome(**kernel, window=90)
    yield Genome(**kernel | {"mirror": not data.is_symmetric}, window=45)
    yield Genome(**kernel | {"step": 1, "samplings": 1}, window=3)
    season = data.season or min(data.horizon, 48)
    mean: dict[str, Any] = {"rule": "weighted", "sharpness": 2.0, "analogs": 12, "step": data.horizon}
    yield Genome(**mean, window=season, decay=2.0)
    yield Genome(**mean, window=season, centre=True, anchor="mean", periods=_season_sets(data)[0], phase=1)


def _smoothers(data: TuningSet) -> Iterator[Genome]:
    for periods in _season_sets(data):
        season: dict[str, Any] = {"rule": "smoothing", "periods": periods, "harmonics": 200}
        yield Genome(**season, level_rate=0.3, season_rate=0.2, long_season_rate=0.2, trend_life=1e4)
        yield Genome(**season, level_rate=0.01, season_rate=0.2, long_season_rate=0.2, echo_life=10)
        yield Genome(**{**season, "harmonics": 4}, level_rate=0.9, season_rate=0.05, log=True, trend_life=1e4)


def _regressions(data: TuningSet, others: tuple[str, ...]) -> Iterator[Genome]:
    direct: dict[str, Any] = {"rule": "regression", "step": data.horizon, "rank": 32, "ridge": 1e-3}
    season = data.season or 16
    yield Genome(**direct, window=2 * season)
    leaders = tuple(channel.name for channel in data.history.channels if channel.lead >= LEADING)
    sets = (leaders, data.related, others, *((name,) for name in others))
    for channels in dict.fromkeys([*filter(None, sets), ()]):
        yield Genome(**{**direct, "step": 1, "ridge": 1e-5}, window=4, channels=channels, align=True)
    yield Genome(
        **{**direct, "step": 1, "ridge": 1e-5}, window=min(season + 2, 48), anchor="last", centre=True
    )
    for periods in _season_sets(data)[:2]:
        seasonal: dict[str, Any] = {**direct, "periods": periods, "harmonics": 24, "level_rate": 0.05}
        yield Genome(**seasonal, window=season, anchor="mean", centre=True)


def _season_sets(data: TuningSet) -> list[tuple[float, ...]]:
    """The first period with each other one that is not merely another reading of it, and each alone."""
    first, others = tuple(data.periods[:1]), data.periods[1:]
    pairs = [(*first, period) for period in others if abs(period / first[0] - 1) > 0.1]
    return list(dict.fromkeys([*pairs[:1], first, *pairs[1:], *((period,) for period in others), ()]))
