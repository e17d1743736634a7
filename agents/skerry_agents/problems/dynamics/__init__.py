"""Finding and fitting differential equations."""
