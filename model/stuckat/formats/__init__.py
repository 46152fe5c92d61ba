"""Reading users' networks and data."""
