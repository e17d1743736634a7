"""Plainer trees for the same function: simplification, textbook forms and rounded constants."""
