"""Scoring a model on the whole series by its description length, and the verdict on the best."""
