"""A package, so that the benchmarks import this one and no other that is called `tests`."""
