"""Formats, rounding, activations, and the output stage that combines them."""
