"""From the champions to the result: the ensemble, its band and its scores."""
