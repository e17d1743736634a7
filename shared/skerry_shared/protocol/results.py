"""A job's result: how it ended, how the search went, and what was found."""

import json
import re
from typing import Any, Final, Literal, Self, TypeAlias, TypeVar, overload

from pydantic import ConfigDict, Field, JsonValue, ValidationError

from skerry_shared.errors import InputError, JobFailedError, first_fault
from skerry_shared.evolution.island_settings import Setting
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import Job
from skerry_shared.protocol.kinds import findings_class, job_class
from skerry_shared.record import Record

FORMAT: Final = 2
HISTORY_LENGTH = 200

Entry = TypeVar("Entry")
AnyFindings = TypeVar("AnyFindings", bound=Findings)
AnyJob = TypeVar("AnyJob", bound=Job)

Outcome: TypeAlias = Literal["solved", "finished", "cancelled", "failed"]


def thinned(history: list[Entry]) -> list[Entry]:
    """`history`, or every second entry of it once it is too long. The last always stays."""
    return history if len(history) <= HISTORY_LENGTH else history[::-2][::-1]


def _whole(digits: str) -> int | float:
    """Past 64 bits, which NumPy cannot hold, it is a float: no count or size then accepts it."""
    return int(digits) if abs(int(digits)) < 2**63 else float(digits)


class Highlight(Record):
    """A chromosome as users read it."""

    text: str = Field(max_length=10_000)
    error: float


class Improvement(Highlight):
    """A new best of the whole job."""

    cost: float
    seconds: float
    evaluations: int
    island: int


class IslandHistory(Record):
    model_config = ConfigDict(frozen=False)

    number: int
    role: int
    settings: dict[str, Setting] = {}
    generations: int = 0
    evaluations: int = 0
    regenerations: int = 0
    reconfigurations: int = 0
    emigrants: int = 0
    immigrants: int = 0
    settled: int = 0  # immigrants that survived their arrival
    sources: dict[int, int] = {}  # how many immigrants came from each of the first islands that sent any
    authority: float = 1.0
    convergence: list[tuple[int, float]] = []  # (generation, cost) at each new best that it sent out


class Summary(Record):
    """All of a result but its findings."""

    format: Literal[1, 2] = FORMAT
    id: str
    kind: str
    status: Outcome | Literal["running"]  # the latter in the best so far of a job that had not ended
    seconds: float
    evaluations: int
    workers: int
    failure: str | None = None
    bad_input: bool = False  # the failure lies in the job's data or options
    notes: list[str] = []
    job: dict[str, JsonValue] = {}
    improvements: list[Improvement] = []
    islands: list[IslandHistory] = []
    winner: int | None = None  # the island on which the best chromosome arose, unless it was an initial one


class Result(Summary):
    """A summary and its findings, whose fields read as its own: `result.formula`, `result.forecast`."""

    findings: Findings | None = Field(default=None, exclude=True)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or self.findings is None:
            raise AttributeError(f"this result has no {name!r}")
        return getattr(self.findings, name)

    def __getitem__(self, key: str) -> Any:
        """A key of result.json, as plain JSON values."""
        return self.to_dict()[key]

    @overload
    def found(self) -> Findings: ...

    @overload
    def found(self, expected: type[AnyFindings]) -> AnyFindings: ...

    def found(self, expected: type[Findings] = Findings) -> Findings:
        """The findings, or an error that says why there are none of the `expected` class."""
        if self.findings is None:
            self.raise_if_failed()
            raise JobFailedError(f"job {self.id} was {self.status} before it had a model")
        if not isinstance(self.findings, expected):
            raise InputError(f"this is the result of a {self.kind} job; give one of the right kind")
        return self.findings

    def raise_if_failed(self) -> None:
        """A failed job may still hold the best model that it had found, so `found` alone does not tell."""
        if self.status == "failed":
            raise (
                InputError(self.failure)
                if self.bad_input
                else JobFailedError(f"the job failed: {self.failure}")
            )

    @overload
    def asked(self) -> Job: ...

    @overload
    def asked(self, expected: type[AnyJob]) -> AnyJob: ...

    def asked(self, expected: type[Job] = Job) -> Job:
        """The job that gave this result, without its data."""
        job = job_class(self.kind)(**self.job)
        if not isinstance(job, expected):
            raise InputError(f"this is the result of a {self.kind} job; give one of the right kind")
        return job

    def continued(self, **changes: Any) -> Job:
        """A job that starts from these findings, with a new budget and seed."""
        fresh: dict[str, Any] = {"time_limit": None, "generations": None, "seed": None}
        return job_class(self.kind)(**self.job | fresh | changes).continuing(self.found())

    def to_dict(self) -> dict[str, Any]:
        """The flat object that result.json holds."""
        fields: dict[str, Any] = json.loads(self.to_json())
        return fields

    def to_json(self) -> str:
        """In ASCII. The two objects are joined as text, since findings may hold millions of numbers."""
        summary = json.dumps(json.loads(self.model_dump_json()))
        found = self.findings.model_dump_json()[1:-1] if self.findings else ""
        if not found.isascii():
            found = re.sub(r"[^\x00-\x7f]+", lambda run: json.dumps(run[0])[1:-1], found)
        return f"{summary[:-1]}, {found}}}" if found else summary

    @classmethod
    def from_json(cls, text: str | bytes | bytearray, source: str = "the result") -> Self:
        try:
            fields = json.loads(text, parse_int=_whole)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{source} is not JSON ({error}); give a result.json that skerry wrote"
            ) from None
        if not isinstance(fields, dict) or not isinstance(fields.get("format"), int):
            raise InputError(f"{source} is not a result; give a result.json that skerry wrote")
        if fields["format"] > FORMAT:
            raise InputError(f"{source} has the newer format {fields['format']}; upgrade skerry to read it")
        try:
            summary = Summary.model_validate(
                {key: fields.pop(key) for key in Summary.model_fields & fields.keys()}
            )
            return cls.of(summary, json.dumps(fields) if fields else None)
        except ValidationError as error:
            raise InputError(f"{source} is damaged ({first_fault(error)}); save the result again") from None
        except (LookupError, TypeError, AttributeError):  # a migration reads fields that nothing has checked
            raise InputError(f"{source} is damaged; save the result again") from None

    @classmethod
    def of(cls, summary: Summary, findings: str | bytes | bytearray | None) -> Self:
        """A result of any format so far, in the newest."""
        reader = findings_class(summary.kind)
        if summary.format == 1:
            if findings:
                findings = json.dumps(reader.from_format_1(json.loads(findings), summary.job))
            summary = summary.model_copy(update={"format": FORMAT})
        return cls(**dict(summary), findings=reader.model_validate_json(findings) if findings else None)
