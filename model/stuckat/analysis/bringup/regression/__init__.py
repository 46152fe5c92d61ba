"""The cocotb regression that an export gets, and that the demo runs."""
