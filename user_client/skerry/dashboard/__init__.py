"""A live page and Prometheus metrics for a cluster."""
