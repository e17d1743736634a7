"""What is done to a history before a rule sees it."""
