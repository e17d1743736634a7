"""Nonlinear regression of a model that the user gives: the job and its findings."""
