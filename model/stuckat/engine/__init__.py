"""The fast engine: the golden model's per-fault results, without its cost."""
