"""Mathematical expressions: their operators, grammar, tree and printed forms."""
