"""The migration agent, which serves the migration policy to the islands of all workers."""
