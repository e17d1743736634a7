"""Fitting a genome's constants, and scoring it."""
