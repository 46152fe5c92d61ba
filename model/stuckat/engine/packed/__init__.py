"""A faster `Propagator` for networks of up to 16 bits. Start at `forward`."""
