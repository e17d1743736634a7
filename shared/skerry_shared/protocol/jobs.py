"""What every job has, and what each kind of job must say about itself."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, Self

from pydantic import AliasChoices, Field, ValidationError
from typing_extensions import TypeVar

from skerry_shared.data.reading import Reading, comma_separated
from skerry_shared.data.table import Table
from skerry_shared.data.timeline import Timeline
from skerry_shared.errors import InputError, OptionError, suggestion
from skerry_shared.evolution.island_settings import Cooperation
from skerry_shared.limits import MAX_GENERATIONS, MAX_SECONDS
from skerry_shared.protocol.findings import Findings

DEFAULT_SECONDS = 10.0

# The fields, of whichever kind has them, that name columns.
_MEASUREMENTS = (
    "target",
    "features",
    "weights",
    "sigma",
    "column",
    "columns",
    "channels",
    "known",
    "inputs",
    "path",
)
_LABELS = ("group", "id")

Found = TypeVar("Found", bound=Findings, default=Any)


class Job(Reading, Generic[Found]):
    """A search and its budget. Its fields travel as JSON; its data travels apart, by hash.

    Attributes:
        data: A path, a frame, an array or a dict of columns.
        time_limit: The seconds to search for: 10, unless `generations` is given.
        generations: A budget that does not depend on the clock. With a `seed`, it makes a run repeatable.
        tolerance: The error that ends the job as solved, as a share of the target's standard deviation.
        seed: Of the random numbers. Without one, the job draws its own and the result records it.
        cooperation: How the islands of the search work together.
    """

    kind: ClassVar[str]

    data: Any = Field(default=None, exclude=True, repr=False)  # a path, frame, array, dict or Table
    time_limit: float | None = Field(default=None, gt=0, le=MAX_SECONDS)
    generations: int | None = Field(default=None, ge=1, le=MAX_GENERATIONS)
    tolerance: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    seed: int | None = Field(
        default=None, ge=0, lt=2**63, validation_alias=AliasChoices("seed", "random_state")
    )
    cooperation: Cooperation = Cooperation()

    def __init__(self, /, **options: Any) -> None:
        known = [*type(self).model_fields, "random_state"]
        for name in options:
            if name not in known:
                raise InputError(f"a {self.kind} job has no option {name[:50]!r}; {suggestion(name, known)}")
        try:
            super().__init__(**options)
        except ValidationError as error:
            raise OptionError.of(error) from None

    @property
    def seconds(self) -> float:
        """The time allowed. A budget of generations alone leaves the clock out of it."""
        return self.time_limit or (math.inf if self.generations else DEFAULT_SECONDS)

    @property
    def has_islands(self) -> bool:
        """If not, it is a plain computation, or concludes from parts."""
        return True

    @property
    def closing_share(self) -> float:
        """The share of the time that is kept back for turning the champions into findings."""
        return 0.04

    @property
    def named_columns(self) -> list[str]:
        return self._columns_in(_MEASUREMENTS)

    @property
    def label_columns(self) -> list[str]:
        return self._columns_in(_LABELS)

    @property
    def time_columns(self) -> list[str]:
        return self._columns_in(["time"])

    def _columns_in(self, fields: Sequence[str]) -> list[str]:
        values = [getattr(self, field, None) or () for field in fields]
        names = [[value, *comma_separated(value)] if isinstance(value, str) else value for value in values]
        return [name for some in names for name in some if isinstance(name, str)]

    def text_table(self, read: Callable[[], str]) -> Table | None:
        """The table of a job whose data is plain text, which `read` gives. None if its data is a table."""
        return None

    @abstractmethod
    def prepared(self, table: Table) -> Self:
        """This job with exact column names, and as its `data` just the part of `table` that it needs.

        It runs in the client, and raises InputError for whatever the user can put right. It must be
        quick, load no Numba, and give the same job when it is repeated on its own outcome.
        """

    def continuing(self, findings: Found) -> Self:
        """This job, set to start from what an earlier run found and never to end with anything worse."""
        raise InputError(f"a {self.kind} job cannot be continued; run it again with more seconds")


class SeriesJob(Job[Found], Generic[Found]):
    """A job on rows in time order. The client sorts them and marks the gaps before `prepared`.

    If the job has an `id`, that column labels many series, and `Table.panel` says where each lies.
    """

    even_steps: ClassVar[bool] = True  # or else `time` stays a column of numbers, and no gaps are marked

    time: str | None = None  # the column of stamps, or "A,B" for the parts of a date
    timeline: Timeline | None = None  # set by the client
