"""Faults: their names, their kinds, and the sources that yield sets of them."""
