"""Training float networks."""
