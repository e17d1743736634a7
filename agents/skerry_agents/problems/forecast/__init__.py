"""The search for a forecaster."""
