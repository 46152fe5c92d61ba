"""A placed design: the flips of its configuration bits, and a check of its bitstream."""
