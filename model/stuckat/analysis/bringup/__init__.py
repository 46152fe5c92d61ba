"""FPGA bring-up: test vectors, the exported folder, and explaining what a board gave."""
