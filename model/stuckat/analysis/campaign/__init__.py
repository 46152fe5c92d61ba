"""Running many faults, and what comes of it."""
