"""From a design to configured Verilog: parameters, memory images, timing, commands, beats and export."""
