"""The part of a result that is particular to a kind of model."""

from abc import abstractmethod
from typing import Any

from numpy.typing import NDArray

from skerry_shared.data.table import Table
from skerry_shared.record import Record


class Findings(Record):
    """A model with its evidence. Its fields stand at the top level of result.json."""

    @classmethod
    def from_format_1(cls, fields: dict[str, Any], job: dict[str, Any]) -> dict[str, Any]:
        """The JSON of findings that format 1 stored, as this class reads it. `job` has the job's options."""
        return fields

    @property
    def holds(self) -> bool:
        """Whether the model may be called a solution. If not, a search that ended early only `finished`."""
        return True

    @abstractmethod
    def predictions(self, table: Table | None = None, horizon: int | None = None) -> dict[str, NDArray[Any]]:
        """Named columns of predictions, for the rows of `table` or for `horizon` steps past a series.

        Given neither, these are the predictions that `--out` saves.
        """
