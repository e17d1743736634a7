"""What the agents say to each other. Every request may be repeated, and only its reply acknowledges it."""
