"""How archipelagos divide work that gains nothing from migration."""

from typing import NamedTuple


class Share(NamedTuple):
    """An archipelago's place among those of its job. Under a time limit, `among` may change between turns."""

    number: int = 0
    among: int = 1
