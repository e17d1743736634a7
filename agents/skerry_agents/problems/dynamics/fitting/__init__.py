"""Fitting a system's parameters and initial state to its trajectories."""
