"""From a float network to a fixed-point one."""
