"""The sorts of island: explorers restart, exploiters refine, and two regrow a part of an elite."""

from typing import Any

from skerry_shared.evolution.island_settings import IslandConfig
from skerry_shared.evolution.roles import Role


class FormulaConfig(IslandConfig):
    rows: int = 64  # drawn anew in each epoch
    largest: int = 22  # complexity
    palette: int | None = None  # the first of the families of functions that it keeps to in turn
    transforms: bool = False  # it fits a power or the logarithm of the target
    reduces: bool = False  # it takes a change of variables whenever there is one


_EXPLORER: dict[str, list[Any]] = {
    "rows": [64, 96],
    "largest": [22, 28],
    "capacity": [300],
    "founders": [128],
    "brood": [256],
    "tournament": [4, 3, 6],
    "parsimony": [0.12, 0.06, 0.2],
    "patience": [4, 8],
    "progress": [0.1],
    "stride": [2],
    "emigrants": [6],
}
_EXPLOITER = _EXPLORER | {
    "founders": [32],
    "patience": [16, 32],
    "restart_immigrants": [16],
    "immigrants": [2],
}


def _role(base: dict[str, list[Any]], threads: int, **changes: list[Any]) -> Role[FormulaConfig]:
    """From the choices for each setting, the usual one first."""
    choices = base | changes
    return Role(
        FormulaConfig.model_validate({name: values[0] for name, values in choices.items()}),
        threads,
        **choices,
    )


# Each has about as many threads in a team of 16 as it takes of one core.
ROLES = (
    _role(_EXPLORER, 2, patience=[8, 16], progress=[0.05], stride=[3]),
    _role(_EXPLORER, 2, palette=[0, 2, 4, 6], stride=[5], rows=[48, 64]),
    _role(_EXPLORER, 1, palette=[3, 5, 7, 1], transforms=[True], largest=[26, 20]),
    _role(_EXPLOITER, 1, rows=[128], largest=[32], brood=[112], parsimony=[0.08], progress=[0.03]),
    _role(
        _EXPLOITER,
        1,
        rows=[1024],
        largest=[56],
        brood=[64],
        parsimony=[0.03],
        progress=[0.002],
        carried_over=[8],
        stride=[1],
    ),
    _role(_EXPLORER, 4, elite_candidates=[3], stride=[6]),
    _role(
        _EXPLORER,
        3,
        elite_candidates=[4],
        stride=[12],
        palette=[0, 3],
        largest=[18, 24],
        founders=[64],
        brood=[128],
    ),
    _role(_EXPLORER, 2, reduces=[True], transforms=[True], patience=[3], progress=[0.7], stride=[3]),
)

# A template splits the search, so most islands seek one of its unknowns.
TEMPLATE_ROLES = (
    ROLES[0],
    *ROLES[3:7],
    _role(_EXPLORER, 4, elite_candidates=[1], palette=[0, 2, 4, 6], stride=[8], rows=[48, 64]),
)
