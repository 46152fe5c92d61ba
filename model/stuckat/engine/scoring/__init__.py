"""From the last accumulators of each case to the counts of each fault. Start at `scorer`."""
