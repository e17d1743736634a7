"""Symbolic regression: the job and its findings."""
