"""Compiled least squares on a tape: variable projection, the optimisers, and reweighting for likelihoods."""
