"""Time-series tools that forecast, discover and diagnose share."""
