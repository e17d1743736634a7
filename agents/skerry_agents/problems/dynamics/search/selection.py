"""The pick among systems by description length, and whether the data supports it at all."""

import math
from dataclasses import replace

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.dynamics.fitting.shooting import NEVER
from skerry_agents.problems.dynamics.search.archive import Archive, Candidate
from skerry_agents.regression.inference.linearisation import Mask

EVIDENCE = 5.0  # nats by which equations must beat a random walk or a constant
LEAST_SAVING, PLAIN_SAVING = 0.02, 0.35  # nats for each row
FITTED_SHARE = 2 / 3
LEAST_TEMPER = 0.1
TRACE_GAIN = 3.0  # by which tiny terms must divide the error


def drop_traces(archive: Archive, stop: Flag) -> None:
    """On smooth rows, forget the systems whose tiny terms only chip at the misses: an integrator's error.

    A tiny term that is really there takes away most of what is left, and stays.
    """
    best, shooting = archive.best, archive.sample.shooting
    lean = replace(best, rates=tuple(rate.without_traces(archive.sample.columns) for rate in best.rates))
    if archive.sample.noisy or lean.size == best.size:
        return
    fits = [archive.fit([lean], gain, 8, stop)[0] for gain in {best.gain, archive.most_gain}]
    if min(one.cost for one in fits) < best.cost + 2 * shooting.counts.sum() * math.log(TRACE_GAIN):
        archive.tried = {key: one for key, one in archive.tried.items() if one.size <= lean.size}


def picked(archive: Archive) -> tuple[Candidate, bool]:
    """The shortest description, and whether the data supports it over a trivial system.

    One that leaves a pattern may lose to a random walk, which the best that is held as firmly still beats.
    """
    pick, supported = _pick_among(archive, 0.0)
    if not supported and pick.gain and (firmer := _pick_among(archive, pick.gain))[1]:
        return firmer
    return pick, supported


def _pick_among(archive: Archive, least_gain: float) -> tuple[Candidate, bool]:
    """Residuals that follow each other count as fewer rows, or any further term would seem to pay."""
    systems, archive.temper = [one for one in archive.tried.values() if one.gain >= least_gain], 1.0
    residuals = archive.residuals(min(systems, key=archive.nats))
    squares = archive.sample.shooting.correlations(residuals).clip(0) ** 2
    archive.temper = max(float(np.mean((1 - squares) / (1 + squares))), LEAST_TEMPER)
    best = min(systems, key=archive.nats)
    trivial = min(
        (one for one in systems if one.is_trivial and not _is_its_line(best, one)), key=archive.nats
    )
    supported = archive.nats(best) < archive.nats(trivial) - EVIDENCE and (
        archive.most_gain < 1 or _foretells(archive, best, trivial)
    )
    return (best, True) if supported else (trivial, False)


def _is_its_line(best: Candidate, trivial: Candidate) -> bool:
    """A straight line is no less of a system because a walk with its drift comes close."""
    return not best.is_trivial and best.key == trivial.key


def _foretells(archive: Archive, system: Candidate, trivial: Candidate) -> bool:
    """Whether it beats a walk whose steps follow each other, which some rates fit by chance.

    Unless it does so by far, it must also beat it on the last rows when it is fitted to those before.
    """
    sample, shooting = archive.sample, archive.sample.shooting
    walk = archive.residuals(trivial)

    def saving(candidate: Candidate, rows: Mask | bool) -> float:
        """In nats for each row."""
        if not np.isfinite(misses := archive.residuals(candidate)).all():
            return -math.inf
        ours, theirs = (shooting.variances(shooting.innovations(own) * rows) for own in (misses, walk))
        return float(np.average(np.log(theirs / ours), weights=shooting.counts)) / 2

    overall = saving(system, rows=True)
    if not system.gain or overall > PLAIN_SAVING:
        return overall > 0
    earlier, program = shooting.shortened(FITTED_SHARE), archive.program(system.rates, system.gain)
    ((point, cost),) = earlier.fitted([program], [system.point], sample.scales, system.gain, 10, NEVER)
    later = np.concatenate([np.nonzero(run.seen)[0] >= FITTED_SHARE * len(run) for run in sample.runs])
    return overall > LEAST_SAVING and saving(system.at(point, system.gain, cost), later) > 0


def front(archive: Archive, pick: Candidate) -> list[Candidate]:
    """By size, each likelier than the last, and the pick among them."""
    bests = {one.size: one for one in sorted(archive.tried.values(), key=archive.nats, reverse=True)} | {
        pick.size: pick
    }
    members: list[Candidate] = []
    for _, one in sorted(bests.items()):
        if one is pick or (one.cost < min((other.cost for other in members), default=math.inf) - 1):
            members.append(one)
    return members
