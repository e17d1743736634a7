"""What the form of a model says before any fit: its linear parameters, their scales, and its waves."""
