"""Faults: their names and kinds, the sources that yield sets of them, and the targets that run and score them."""
