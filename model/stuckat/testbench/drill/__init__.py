"""The drill: directed tests of stalls, gaps, resets, writes and corner cases, which a fault list never exercises."""
