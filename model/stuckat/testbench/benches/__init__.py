"""The cocotb tests of `cosim`'s drill, a module for each bench. They are built of the public pieces."""
