"""The report: one HTML file with no script, and nothing to fetch."""

from collections.abc import Iterable
from importlib.metadata import version
from itertools import takewhile

from jinja2 import Environment, PackageLoader, StrictUndefined

from skerry.report.charts import svg
from skerry.views import full
from skerry.views.blocks import Block, Chart, Headline, Remark, written
from skerry.views.terminal import plain
from skerry_shared.protocol.results import Result


def report(result: Result) -> str:
    return page(f"skerry {result.kind}", f"job {result.id}, {result.status}", full(result))


def page(title: str, subtitle: str, blocks: Iterable[Block]) -> str:
    """The answer comes first, then the charts, then the tables and remarks in their own order."""
    blocks = list(blocks)
    answer = list(takewhile(lambda block: isinstance(block, Headline | Remark), blocks))
    charts = [block for block in blocks if isinstance(block, Chart)]
    # The first chart is wide, and so is the second if the rest would not otherwise pair up.
    wide = 2 - len(charts) % 2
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
        figures=[
            (chart, place < wide, svg(chart, place < wide, str(place))) for place, chart in enumerate(charts)
        ],
        details=[block for block in blocks[len(answer) :] if not isinstance(block, Chart)],
        version=version("skerry"),
    )


def _typeset(latex: str | None) -> str | None:
    if not latex:
        return None
    from skerry.report.typeset import typeset  # it takes a quarter of a second to load its font

    return typeset(latex)
