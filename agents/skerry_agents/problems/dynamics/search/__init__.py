"""What the islands and the pick share, and the descent over whole systems on their trajectories."""
