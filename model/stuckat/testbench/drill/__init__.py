"""What a fault list never does to the RTL: stalls, gaps, resets, writes, corners, full saboteurs and bit pairs."""
