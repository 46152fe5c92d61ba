"""What goes round a device in a bulk run: the Verilog player, and its feeders for cocotb and for Verilator."""
