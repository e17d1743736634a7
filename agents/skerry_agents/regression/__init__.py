"""Compiled evaluation, derivatives and optimisers for any formula with free constants."""
