"""Inference of L-systems from a series, a drawing or words."""
