"""The part of a result that is particular to a kind of model."""

from abc import abstractmethod

from skerry_shared.data.table import Table
from skerry_shared.record import Floats, Record


class Findings(Record):
    """A model with its evidence. Its fields stand at the top level of result.json."""

    @abstractmethod
    def predictions(self, table: Table | None = None, horizon: int | None = None) -> dict[str, Floats]:
        """Named columns of predictions, for the rows of `table` or for `horizon` steps past a series.

        Given neither, these are the predictions that `--out` saves.
        """
