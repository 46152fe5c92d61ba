"""Faults: their names, what they do to a register, their lists, and the golden model under them."""
