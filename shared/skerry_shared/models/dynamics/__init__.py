"""Systems of ordinary differential equations."""
