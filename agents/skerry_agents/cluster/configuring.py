"""Replaces the settings of islands that keep failing."""

from collections.abc import Iterable

from skerry_shared.protocol.messages.turns import IslandState

FRUITLESS_EPOCHS = 4


def reconfigure(islands: Iterable[IslandState], peers: list[IslandState]) -> None:
    """Offer each failing island the settings that have paid best in its role, for it to vary."""
    leaders: dict[int, IslandState] = {}
    for peer in sorted(peers, key=lambda peer: -peer.payoff):
        leaders.setdefault(peer.history.role, peer)
    for island in islands:
        if island.fruitless >= FRUITLESS_EPOCHS and island.next_settings is None:
            island.next_settings = leaders[island.history.role].history.settings
