"""Deterministic, context-free L-systems (D0L), read as a series, a word or a drawing."""
