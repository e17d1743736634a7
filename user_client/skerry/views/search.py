"""How a search went, whatever its kind."""

from collections.abc import Iterator

from skerry.views.blocks import Block, Chart, Grid, Heading, Remark, Trace
from skerry_shared.protocol.results import Result

MOST_TRACES = 12
ISLANDS = (
    "The search is a genetic algorithm. Small populations of candidate models, called islands, evolve apart "
    "and send each other their best. You need none of this to use the result."
)
# The heading of each count in the table of islands.
COUNTS = {
    "generations": "generations",
    "evaluations": "candidates tried",
    "regenerations": "restarts",
    "emigrants": "models sent",
    "immigrants": "received",
    "settled": "of those, kept",
}


def ending(result: Result) -> Remark:
    workers = "1 worker" if result.workers == 1 else f"{result.workers} workers"
    effort = f"{result.seconds:.2f} s and {result.evaluations:,} candidates on {workers}"
    status = "The best so far," if result.status == "running" else result.status.capitalize()
    return Remark(f"{status} after {effort}.")


def course(result: Result) -> Iterator[Block]:
    if not result.islands:
        return
    yield Heading("The search")
    yield Remark(ISLANDS)
    found = result.improvements
    if len(found) > 1:
        errors = [step.error for step in found]
        trace = Trace("best so far", [step.seconds for step in found], errors, "steps")
        yield Chart(
            "The best model so far", "seconds", "error during the search", [trace], log_y=min(errors) > 0
        )
    contenders = sorted(
        (one for one in result.islands if one.convergence), key=lambda one: one.convergence[-1][1]
    )
    traces = [
        Trace(
            f"island {island.number}",
            [generation for generation, _ in island.convergence] + [island.generations],
            [round(cost, 3) for _, cost in (*island.convergence, island.convergence[-1])],
            "steps",
        )
        for island in contenders[:MOST_TRACES]
    ]
    if traces:
        yield Chart(
            "The best on each island", "generation", "log of the error, plus a price for size", traces
        )
    rows = [(island.number, *(getattr(island, name) for name in COUNTS)) for island in result.islands]
    numbers = [island.number for island in result.islands]
    winner = numbers.index(result.winner) if result.winner in numbers else None
    yield Grid("Islands and migration", ("island", *COUNTS.values()), rows, marked=winner)
    if winner is not None:
        yield Remark(f"The best model arose on island {result.winner}.")
