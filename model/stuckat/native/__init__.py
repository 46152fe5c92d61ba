"""Kernels: Python that Numba compiles to machine code, and vectors for it."""
