"""What a formula says in the terms that the user gave: the template's functions, and the constants' units."""

from collections.abc import Iterator

from skerry.views.blocks import Block, Grid, Remark
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import number_text, to_text
from skerry_shared.models.formula.knowledge.options import KnowledgeFindings


def knowledge_blocks(found: KnowledgeFindings, digits: int) -> Iterator[Block]:
    if found.with_definitions:
        yield Remark(f"In your own functions: {found.with_definitions}")
    if found.functions:
        rows = [(head, to_text(parse(body), digits)) for head, body in found.functions.items()]
        yield Grid("The template's unknowns", ("unknown", "formula"), rows)
    if found.quantities:
        units = [
            (
                number_text(one.value, digits),
                one.unit if one.number is None else f"{one.unit}, which is {number_text(one.number, digits)}",
            )
            for one in found.quantities
        ]
        yield Grid("Constants with units", ("constant", "unit"), units)
