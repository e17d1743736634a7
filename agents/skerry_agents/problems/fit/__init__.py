"""Global nonlinear regression: a memetic search on islands, with variable projection as its local step."""
