"""A design of the user's own: its description, its ports, and where it keeps the network's parameters."""
