"""The golden model's arithmetic as kernels, on long arrays."""
