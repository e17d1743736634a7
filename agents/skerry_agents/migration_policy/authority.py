"""An island's standing: how well its emigrants have done elsewhere."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

MEMORY = 0.98  # the weight of an island's record after each further emigrant is placed
PRIOR = 4.0  # emigrants of average worth that every record starts with
LOWEST, HIGHEST = 0.25, 4.0


class Authority:
    def __init__(self, placed: Mapping[int, float], credit: Mapping[int, float]) -> None:
        self._placed = defaultdict(float, placed)
        self._credit = defaultdict(float, credit)

    def records(self) -> tuple[dict[int, float], dict[int, float]]:
        return dict(self._placed), dict(self._credit)

    def placed(self, origins: Iterable[int]) -> None:
        for origin in origins:
            self._placed[origin] = MEMORY * self._placed[origin] + 1
            self._credit[origin] *= MEMORY

    def credit(self, earned: Mapping[int, float]) -> None:
        for origin, amount in earned.items():
            self._credit[origin] += amount

    def standings(self, islands: Iterable[int]) -> list[float]:
        """Each island's credit for an emigrant, over the average of all islands."""
        average = (sum(self._credit.values()) + 1e-9) / (sum(self._placed.values()) + 1e-9)
        ratios = (
            (self._credit.get(island, 0.0) / average + PRIOR) / (self._placed.get(island, 0.0) + PRIOR)
            for island in islands
        )
        return [min(max(ratio, LOWEST), HIGHEST) for ratio in ratios]
