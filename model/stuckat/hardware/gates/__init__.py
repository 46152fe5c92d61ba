"""A design as gates, flip-flops and memories, and a simulator of their faults."""
