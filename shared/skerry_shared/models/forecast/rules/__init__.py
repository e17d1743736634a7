"""The estimators that turn windows, or the series itself, into its next rows."""
