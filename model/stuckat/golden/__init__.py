"""The golden model, which is the specification, and the exact comparison with it."""
