"""Running a network in which many stored words are faulty at once. Start at `evaluator`."""
