"""FPGA families, boards and synthesis."""
