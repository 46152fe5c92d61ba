"""From a design to configured Verilog: parameters, memory images and commands."""
