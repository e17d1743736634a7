"""What the jobs and findings of every regression have in common."""
