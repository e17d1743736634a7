"""What genomes are tuned on, and what each costs in error and in time."""
