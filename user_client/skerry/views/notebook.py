"""A result as a fragment of HTML for a notebook: its answer, its tables and its remarks."""

from collections.abc import Iterable
from html import escape

from skerry.views import brief
from skerry.views.blocks import Block, Cell, Grid, Headline, Remark, written
from skerry_shared.protocol.results import Result


def fragment(result: Result) -> str:
    # Both classes keep MathJax from reading a column's name as LaTeX.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_html, brief(result)))}</div>'


def _html(block: Block) -> str:
    match block:
        case Headline(text):
            return f'<pre style="white-space: pre-wrap"><b>{escape(text)}</b></pre>'
        case Remark(text):
            return f"<p>{escape(text)}</p>"
        case Grid(title, header, rows, marked):
            body = "".join(_row(row, "th" if place == marked else "td") for place, row in enumerate(rows))
            head = f"<caption>{escape(title)}</caption><thead>{_row(header, 'th')}</thead>"
            return f"<table>{head}<tbody>{body}</tbody></table>"
    return ""


def _row(cells: Iterable[Cell], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(written(cell))}</{tag}>' for cell in cells)}</tr>"
