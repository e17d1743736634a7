"""Roles: the sorts of island that search a problem, and the settings among which each may vary."""

from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

import numpy as np

from skerry_shared.evolution.island_settings import IslandConfig, Setting
from skerry_shared.evolution.share import Share

Config = TypeVar("Config", bound=IslandConfig, covariant=True)


class Role(Generic[Config]):
    """An island's `usual` settings, and for some of them the `alternatives` that later islands may try.

    `threads` is its part of a team: see `roles_run`.
    """

    def __init__(self, usual: Config, threads: int = 0, /, **alternatives: Sequence[Setting]) -> None:
        self.usual = usual
        self.threads = threads
        self.settings: dict[str, Setting] = usual.model_dump(include=usual.model_fields_set | {*alternatives})
        for name, values in alternatives.items():
            for value in values:
                self.config({**self.settings, name: value})  # refuses a misspelt name or a wrong value
        self._choices = {
            name: list(dict.fromkeys([self.settings[name], *values])) for name, values in alternatives.items()
        }

    def config(self, settings: Mapping[str, Setting]) -> Config:
        return type(self.usual).model_validate(settings)

    def varied(self, settings: Mapping[str, Setting], rng: np.random.Generator) -> dict[str, Setting]:
        """`settings` with one changed for certain, and each of the others drawn again one time in three."""
        open_settings = [name for name, choices in self._choices.items() if len(choices) > 1]
        varied = dict(settings)
        for place, index in enumerate(rng.permutation(len(open_settings))):
            name = open_settings[index]
            choices = [choice for choice in self._choices[name] if place or choice != settings[name]]
            if not place or rng.random() < 1 / 3:
                varied[name] = choices[rng.integers(len(choices))]
        return varied


def roles_run(roles: Sequence[Role[IslandConfig]], share: Share) -> Sequence[int]:
    """The places of the roles that an archipelago gives its time to.

    Islands that take turns on a core each finish an epoch that many times later, and those that build on
    them wait as long. So where threads make up a whole team, each runs one role. The rest run all.
    """
    team = [place for place, role in enumerate(roles) for _ in range(role.threads)]
    if team and share.number < share.among // len(team) * len(team):
        return [team[share.number % len(team)]]
    return range(len(roles))
