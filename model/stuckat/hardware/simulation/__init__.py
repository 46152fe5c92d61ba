"""A device under Icarus or Verilator, as a target."""
