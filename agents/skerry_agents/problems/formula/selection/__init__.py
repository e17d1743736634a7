"""Model selection: from the champions to a Pareto front, and one formula from it."""
