"""The island model: the loop of one island, and the turn in which several share a core."""
