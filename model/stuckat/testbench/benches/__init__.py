"""The cocotb tests of `cosim`'s drill, with one module for each bench."""
