"""Taking single faults through the steps of the engine. Start at `evaluator`."""
