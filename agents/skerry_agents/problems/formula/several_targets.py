"""Multi-output regression: one independent search for each target, side by side on the same inputs."""

from collections.abc import Iterator, Mapping

from skerry_agents.problems.contract import CompositeProblem, SearchOutcome
from skerry_agents.problems.formula.selection.conclusion import PLOTTED_ROWS
from skerry_shared.errors import JobFailedError, listed
from skerry_shared.models.formula.findings import FormulaFindings
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.protocol.parts import Part, Stage
from skerry_shared.protocol.results import Result
from skerry_shared.regression.findings import sampled


class SeveralTargets(CompositeProblem[FormulaJob]):
    @classmethod
    def warm_up_jobs(cls) -> Iterator[FormulaJob]:
        yield from ()

    def plan(self, stage: int, earlier: Mapping[str, Result]) -> Stage | None:
        return None if stage else Stage([Part(name, self.job.for_target(name)) for name in self.job.targets])

    def conclude(self, outcome: SearchOutcome, /) -> FormulaFindings:
        for result in outcome.parts.values():
            result.raise_if_failed()
        parts = {name: outcome.parts[name] for name in self.job.targets if name in outcome.parts}
        found = {name: part.found(FormulaFindings) for name, part in parts.items() if part.findings}
        if not found:
            raise JobFailedError("the job ended before any target had a formula")
        first, missing = next(iter(found.values())), [name for name in self.job.targets if name not in found]
        if missing:
            remarks = [
                *first.remarks,
                f"The job ended before these targets were searched: {listed(missing)}.",
            ]
            found[first.target] = first = first.model_copy(update={"remarks": remarks, "exact": False})
        numbers = {name: None for one in found.values() for name in one.sample or one.spans}
        words = {name: None for one in found.values() for name in one.sample_labels or one.levels}
        rows = self.table.take(slice(None, None, self.table.rows // PLOTTED_ROWS + 1))
        sample = rows.only([name for name in numbers if name in rows.columns], words)
        return first.model_copy(
            update={"targets": found, **(sampled(sample, True) if self.job.keep_rows else {})}
        )
