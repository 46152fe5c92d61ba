"""A real or simulated FPGA board: its description, its bitstream and its link."""
