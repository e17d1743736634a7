"""The report: one HTML file with no script, and nothing to fetch."""

from collections.abc import Iterable
from importlib.metadata import version
from itertools import takewhile
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from skerry.report.charts import svg
from skerry.views import full
from skerry.views.blocks import Block, Chart, Grid, Heading, Headline, Remark, written
from skerry.views.terminal import plain
from skerry_shared.protocol.results import Result


def report(result: Result) -> str:
    command = "forecast" if result.kind == "panel" else result.kind
    return page(f"skerry {command}", f"job {result.id}, {result.status}", full(result))


class _Figure(NamedTuple):
    title: str
    wide: bool
    picture: str


class _Section(NamedTuple):
    heading: str
    figures: list[_Figure]
    details: list[Block]


def page(title: str, subtitle: str, blocks: Iterable[Block]) -> str:
    """The answer comes first. Then each section has its charts, and its tables and remarks in order."""
    blocks = list(blocks)
    answer = list(takewhile(_leads, blocks))
    sections: list[tuple[str, list[Block]]] = [("", [])]
    for block in blocks[len(answer) :]:
        if isinstance(block, Heading):
            sections.append((block.text, []))
        else:
            sections[-1][1].append(block)
    templates = Environment(
        loader=PackageLoader("skerry.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(plain=plain, written=written, typeset=_typeset)
    templates.tests["a"] = lambda block, kind: type(block).__name__ == kind
    return templates.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        answer=answer,
        sections=[_section(*section) for section in sections],
        version=version("skerry"),
    )


def _leads(block: Block) -> bool:
    return isinstance(block, Headline | Remark) or (isinstance(block, Grid) and block.leads)


def _section(heading: str, blocks: list[Block]) -> _Section:
    charts = [block for block in blocks if isinstance(block, Chart)]
    # The page's first chart is wide, and so is any that the rest need in order to pair up.
    wide = len(charts) % 2 or (0 if heading else 2)
    figures = [
        _Figure(chart.title, place < wide, svg(chart, place < wide)) for place, chart in enumerate(charts)
    ]
    return _Section(heading, figures, [block for block in blocks if not isinstance(block, Chart)])


def _typeset(latex: str | None) -> str | None:
    if not latex:
        return None
    from skerry.report.typeset import typeset  # it takes a quarter of a second to load its font

    return typeset(latex)
