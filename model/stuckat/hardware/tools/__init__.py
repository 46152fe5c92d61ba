"""Running Icarus, Verilator and Yosys."""
