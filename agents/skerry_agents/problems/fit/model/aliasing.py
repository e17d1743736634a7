"""Aliasing: evenly spaced rows fit a wave and all its faster aliases alike. Users mean the slowest."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.fit.model.structure import Structure
from skerry_agents.problems.fit.sample import Sample
from skerry_shared.expression.evaluation import values_of
from skerry_shared.expression.tree import Expression
from skerry_shared.models.fit.job import FitJob
from skerry_shared.record import Floats

SLACK = 1.001


class Aliases:
    def __init__(self, job: FitJob, structure: Structure, whole: Sample) -> None:
        self._parameters = structure.parameters
        self._angles: dict[str, list[Expression]] = defaultdict(list)
        self._closest: dict[str, Floats] = {}  # the two distinct values of an input that lie closest
        for angle, frequency in structure.waves:
            inputs = [name for name in angle.names() if name in structure.inputs]
            if len(inputs) > 1 or frequency in job.guess or job.limits(frequency)[0] > 0:
                continue
            if inputs[0] not in self._closest:
                self._closest[inputs[0]] = _closest_pair(whole.inputs[inputs[0]])[:, None]
            self._angles[frequency].append(angle)

    def among(self, genes: Floats) -> NDArray[np.bool_]:
        """Which have a frequency whose every wave makes over half a turn between the closest rows."""
        aliased = np.zeros(len(genes), bool)
        point = dict(zip(self._parameters, genes.T, strict=True)) | self._closest
        with np.errstate(all="ignore"):
            for angles in self._angles.values():
                turns = [np.ptp(values_of(angle, point), axis=0) for angle in angles]
                aliased |= np.min(turns, axis=0) > SLACK * np.pi
        return aliased


def _closest_pair(column: Floats) -> Floats:
    distinct = np.unique(column)
    gaps = np.diff(distinct, append=np.inf)
    first = np.argmax(gaps <= gaps.min() * SLACK)
    return distinct[first : first + 2]
