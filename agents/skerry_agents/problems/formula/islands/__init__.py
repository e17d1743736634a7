"""What each island searches: its subproblem and its initial solutions."""
