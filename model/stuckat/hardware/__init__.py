"""HDL tools, users' designs, netlists, simulators and boards."""
