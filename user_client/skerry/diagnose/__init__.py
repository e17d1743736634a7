"""What sort of series this is, before any search: its level, seasons, chaos and noise."""
