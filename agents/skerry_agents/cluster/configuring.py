"""Gives each island its configuration, and replaces those that keep failing."""

from collections.abc import Iterable

import numpy as np

from skerry_shared.evolution.island_settings import Role, Setting
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.messages.turns import Checkpoint, IslandState
from skerry_shared.protocol.results import IslandHistory

FRUITLESS_EPOCHS = 4


def new_archipelago(job: Job, number: int) -> Checkpoint:
    """One island of each role. The first archipelago takes the usual settings, and later ones vary them."""
    roles = job.roles()
    rng = np.random.default_rng([job.seed or 0, number])
    islands = []
    for place in range(len(roles)):
        role = place if job.cooperation.variety else 0
        settings = {name: choices[0] for name, choices in roles[role].items()}
        if number and job.cooperation.variety:
            settings = _varied(settings, roles[role], rng)
        history = IslandHistory(number=number * len(roles) + place, role=role, settings=settings)
        islands.append(IslandState(history=history, recruiting=number > 0))
    return Checkpoint(islands=islands)


def reconfigure(job: Job, islands: Iterable[IslandState], peers: list[IslandState]) -> None:
    """Offer each failing island a variation of the configuration that has paid best in its role."""
    if not job.cooperation.variety:
        return
    for island in islands:
        if island.fruitless >= FRUITLESS_EPOCHS and island.next_settings is None:
            role, history = island.history.role, island.history
            model = max((peer for peer in peers if peer.history.role == role), key=lambda peer: peer.payoff)
            rng = np.random.default_rng([job.seed or 0, history.number, history.regenerations])
            settings = _varied(model.history.settings, job.roles()[role], rng)
            island.next_settings = settings if settings != history.settings else None


def _varied(settings: dict[str, Setting], role: Role, rng: np.random.Generator) -> dict[str, Setting]:
    """`settings` with one changed for certain, and each of the others drawn again one time in three."""
    open_settings = [name for name, choices in role.items() if len(set(choices)) > 1]
    varied = dict(settings)
    for place, index in enumerate(rng.permutation(len(open_settings))):
        name = open_settings[index]
        choices = [choice for choice in role[name] if place or choice != settings[name]]
        if not place or rng.random() < 1 / 3:
            varied[name] = choices[rng.integers(len(choices))]
    return varied
