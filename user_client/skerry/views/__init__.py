"""How results are shown. The module named after a kind gives its `blocks` and its `charts`."""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from skerry.views.blocks import Block, Remark

if TYPE_CHECKING:
    from skerry_shared.protocol.results import Result


def brief(result: "Result") -> Iterator[Block]:
    """The answer and its evidence in words and tables, for a terminal."""
    from skerry.views.search import ending

    if result.findings:
        yield from import_module(f"{__name__}.{result.kind}").blocks(result)
    elif result.improvements:
        yield Remark(
            f"No worker was left to write up the best model, which was {result.improvements[-1].text}"
        )
    yield from map(Remark, result.notes)
    yield ending(result)


def full(result: "Result") -> Iterator[Block]:
    """The same with charts and the course of the search, for a report."""
    from skerry.views.search import course

    yield from brief(result)
    if result.findings:
        yield from import_module(f"{__name__}.{result.kind}").charts(result)
    yield from course(result)
